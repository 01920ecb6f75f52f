// late_destructor REPEATS [unstarted]: calls the runtime after it has shut down, and counts the blocks that the call
// takes from the program's heap. With `unstarted`, no earlier call needs a GPU, so none fails.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

static thread_local int taken = 0;
static thread_local int taken_by_tracer = 0;
static thread_local bool counting = false;
static int repeats = 0;

#ifndef __SANITIZE_ADDRESS__
static void count_block(void* caller) {
  if (!counting) return;
  ++taken;
  Dl_info object;
  if (dladdr(caller, &object) && std::strstr(object.dli_fname, "libcuwhy")) ++taken_by_tracer;
}

extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* block, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);

#define COUNTED(block) (count_block(__builtin_return_address(0)), block)
void* malloc(size_t size) noexcept { return COUNTED(__libc_malloc(size)); }
void* calloc(size_t nmemb, size_t size) noexcept { return COUNTED(__libc_calloc(nmemb, size)); }
void* realloc(void* ptr, size_t size) noexcept { return COUNTED(__libc_realloc(ptr, size)); }
void* aligned_alloc(size_t alignment, size_t size) noexcept { return COUNTED(__libc_memalign(alignment, size)); }
}
#endif

[[gnu::destructor(101)]] static void release() {
  for (int turn = 0; turn <= repeats; ++turn) {
    const bool is_shown = turn == 0 || turn == repeats;
    int device;
    taken = taken_by_tracer = 0;
    counting = is_shown;
    const cudaError_t error = cudaGetDevice(&device);  // SITE: late
    counting = false;
    if (is_shown) std::printf("error %d, %d blocks, %d by the tracer\n", error, taken, taken_by_tracer);
  }
}

int main(int count, char** words) {
  repeats = std::atoi(words[1]);
  int version;
  count > 2 ? cudaRuntimeGetVersion(&version) : cudaFree(nullptr);
}
