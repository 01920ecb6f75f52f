// Another tool's preloaded library, which wraps one runtime function.
#include <dlfcn.h>

#include <cstddef>
#include <cstdio>

extern "C" int cudaMalloc(void** pointer, std::size_t size) {
  std::puts("interposed");
  return reinterpret_cast<decltype(&cudaMalloc)>(dlsym(RTLD_NEXT, "cudaMalloc"))(pointer, size);
}
