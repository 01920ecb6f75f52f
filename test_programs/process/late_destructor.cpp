// late_destructor [REPEATS]: calls the runtime after it has shut down, and counts the blocks that the call takes from
// the program's heap.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

static thread_local int taken = 0;
static int repeats = 0;

#ifndef __SANITIZE_ADDRESS__
extern "C" {
void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* block, size_t bytes);

void* malloc(size_t size) noexcept { return ++taken, __libc_malloc(size); }
void* calloc(size_t nmemb, size_t size) noexcept { return ++taken, __libc_calloc(nmemb, size); }
void* realloc(void* ptr, size_t size) noexcept { return ++taken, __libc_realloc(ptr, size); }
}
#endif

[[gnu::destructor(101)]] static void release() {
  for (int turn = 0; turn <= repeats; ++turn) {
    int device;
    taken = 0;
    const cudaError_t error = cudaGetDevice(&device);  // SITE: late
    if (turn == 0 || turn == repeats) std::printf("error %d, %d blocks\n", error, taken);
  }
}

int main(int count, char** words) {
  if (count > 1) repeats = std::atoi(words[1]);
  cudaFree(nullptr);
}
