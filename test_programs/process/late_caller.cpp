// A library with a static object whose destructor calls the runtime after that has shut down, as PyTorch's do.
extern "C" int cudaGetDevice(int* device);

namespace {

struct Cache {
  ~Cache() { cudaGetDevice(&device); }

  int device = 0;
} cache;

}  // namespace

extern "C" int work() { return cudaGetDevice(&cache.device); }
