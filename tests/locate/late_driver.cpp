// A libcuda whose kernels fault late, as a real one's can: each wait succeeds, and the next kernel is held up while a
// thread of the driver's ends the process. It is linked with dumping_driver.cpp.
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

bool has_faulted = false;
int context = 0;

template <class Value>
int give(Value* place, Value value) {
  *place = value;
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): NVIDIA's names, and the linker's
extern "C" {

int __wrap_cudaDeviceSynchronize();

int cuInit(unsigned) { return 0; }
int cuCtxCreate_v2(void** made, unsigned, int) { return give<void*>(made, &context); }
int cuCtxDestroy_v2(void*) { return 0; }
int cuCtxGetCurrent(void** current) { return give<void*>(current, &context); }
int cuCtxPushCurrent_v2(void*) { return 0; }
int cuCtxPopCurrent_v2(void**) { return 0; }
int cuCtxSynchronize() { return 0; }

// With FAULTS=early, calls meet the fault before the dump is written, and with FAULTS=undumped none ever is.
int cuStreamCreate(void** stream, unsigned) {
  constexpr int kIllegalAddress = 700;
  const std::string_view when = has_faulted ? std::getenv("FAULTS") : "late";
  if (when == "late") return give<void*>(stream, &context);
  if (when == "undumped") return kIllegalAddress;
  std::thread([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    __wrap_cudaDeviceSynchronize();
  }).detach();
  return kIllegalAddress;
}

int cuMemAlloc_v2(std::uint64_t* pointer, std::uint64_t) {
  constexpr int kOutOfMemory = 2;
  return std::getenv("FULL") ? kOutOfMemory : give<std::uint64_t>(pointer, 1 << 21);
}

int cuStreamQuery(void*) { return 0; }
int cuLaunchKernel() { return give(&has_faulted, std::getenv("FAULTS") != nullptr); }
int cuMemsetD8Async() { return has_faulted ? __wrap_cudaDeviceSynchronize() : 0; }

int cuModuleUnload(void* module) {
  std::free(module);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
