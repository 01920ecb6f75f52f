// structures LIBCUDART: prints the bytes that a runtime of any version writes into the structures that have changed.
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstring>

namespace {

void* runtime = nullptr;

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(runtime, name));
  return function ? function(arguments...) : -1;
}

using Words = std::array<unsigned, 300>;
constexpr unsigned kUntouched = 0xaaaaaaaa;

// The halves of `pointer` differ from run to run.
template <class... Arguments>
void show(const char* name, const void* pointer, Arguments... arguments) {
  Words words;
  words.fill(kUntouched);
  std::printf("%s %d", name, call(name, words.data(), arguments...));
  std::size_t count = words.size();
  while (count > 0 && words[count - 1] == kUntouched) --count;
  for (std::size_t at = 0; at < count; ++at) {
    const bool is_pointer = pointer && at + 1 < count && std::memcmp(&words[at], &pointer, sizeof pointer) == 0;
    std::printf(is_pointer ? " pointer" : " %x", words[at]);
    at += is_pointer;
  }
  std::puts("");
}

}  // namespace

int main(int argc, char** argv) {
  runtime = argc > 1 ? dlopen(argv[1], RTLD_NOW) : nullptr;
  if (!runtime) return 2;
  show("cudaGetDeviceProperties", nullptr, 0);
  show("cudaGetDeviceProperties_v2", nullptr, 0);
  void* device = nullptr;
  void* pinned = nullptr;
  void* managed = nullptr;
  call("cudaMalloc", &device, std::size_t{8});
  call("cudaMallocHost", &pinned, std::size_t{8});
  call("cudaMallocManaged", &managed, std::size_t{8}, 1U);
  for (const void* pointer : {device, pinned, managed}) show("cudaPointerGetAttributes", pointer, pointer);
}
