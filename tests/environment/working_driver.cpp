// A libcuda that starts, with one GPU of 80 GiB that is 60% full, and the NVML that goes with it. It runs nothing.
// Variables steer it: STAND_IN_CONTEXT is the error of making the first GPU's context, and STAND_IN_MISHAP is "hang",
// "crash" or "late".
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

namespace {

constexpr std::uint64_t kMemory = 80ULL << 30, kFree = 32ULL << 30;
constexpr int kBus = 0x3b;
constexpr int kOutOfMemory = 2, kNotInitialized = 3, kInvalidPtx = 218, kOutOfResources = 701;

thread_local void* current = nullptr;
int starter = 0;

std::string_view setting(const char* name) { return std::getenv(name) ? std::getenv(name) : ""; }

template <class Value>
int give(Value* place, Value value) {
  *place = value;
  return 0;
}

struct Process {
  unsigned pid;
  std::uint64_t bytes;
  unsigned gpu_instance, compute_instance;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

int cuInit(unsigned) {
  if (setting("STAND_IN_MISHAP") == "hang") pause();
  if (setting("STAND_IN_MISHAP") == "crash") std::abort();
  return give(&starter, getpid());
}

int cuDriverGetVersion(int* version) { return give(version, 12040); }
int cuDeviceGetCount(int* count) {
  return starter ? give(count, setting("STAND_IN_GPUS") == "2" ? 2 : 1) : kNotInitialized;
}

int cuDeviceGet(int* device, int ordinal) {
  if (setting("STAND_IN_MISHAP") == "late") std::abort();
  return give(device, ordinal);
}

int cuDeviceGetName(char* name, int size, int) { return std::snprintf(name, size, "Stand-in GPU") < 0; }
int cuDeviceTotalMem_v2(std::uint64_t* bytes, int) { return give(bytes, kMemory); }

int cuDeviceGetAttribute(int* value, int attribute, int) {
  const std::map<int, int> values{
      {20, setting("STAND_IN_CONTEXT") == "46" ? 3 : 0}, {33, kBus}, {50, 0}, {75, 8}, {76, 6}};
  return values.count(attribute) ? give(value, values.at(attribute)) : 1;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = &starter;
  return device > 0 ? 0 : std::atoi(setting("STAND_IN_CONTEXT").data());
}

int cuDevicePrimaryCtxRelease_v2(int) { return starter == getpid() ? 0 : kNotInitialized; }
int cuCtxSetCurrent(void* context) { return give(&current, context); }
int cuCtxGetCurrent(void** context) { return give(context, current); }
int cuCtxGetDevice(int* device) { return give(device, 0); }
int cuMemGetInfo_v2(std::uint64_t* free, std::uint64_t* total) { return give(free, kFree) + give(total, kMemory); }
int cuMemAlloc_v2(std::uint64_t* pointer, std::uint64_t bytes) {
  return bytes > kFree ? kOutOfMemory : give(pointer, kMemory);
}
int cuMemcpyDtoH_v2(void* to, std::uint64_t, std::uint64_t) { return to ? 0 : 1; }
int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned threads) {
  return threads > 512 ? kOutOfResources : 0;
}
int cuModuleUnload(void*) { return 0; }

// Like the real one, it loads its compiler, here in the shape of a library that nothing else holds.
int cuModuleLoadDataEx(void**, const void*, unsigned options, int*, char** values) {
  dlclose(dlopen("libresolv.so.2", RTLD_NOW));
  if (options > 0) std::sprintf(values[0], "ptxas application ptx input, line 4; error   : Unknown symbol 'total'");
  return kInvalidPtx;
}

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return give(count, 1U); }
int nvmlDeviceGetHandleByIndex_v2(unsigned, void** gpu) { return give<void*>(gpu, &starter); }
int nvmlDeviceGetName(void*, char* name, unsigned size) { return cuDeviceGetName(name, static_cast<int>(size), 0); }
int nvmlDeviceGetPciInfo_v3(void*, unsigned* words) { return give(&words[5], unsigned{kBus}); }
int nvmlDeviceGetMigMode(void*, unsigned* mode, unsigned*) {
  return give(mode, setting("STAND_IN_MIG").empty() ? 0U : 1U);
}
int nvmlDeviceGetMaxMigDeviceCount(void*, unsigned* count) { return give(count, 7U); }
int nvmlDeviceGetMigDeviceHandleByIndex(void*, unsigned, void**) { return 6; }

int nvmlDeviceGetComputeRunningProcesses_v2(void*, unsigned* count, Process* processes) {
  const unsigned own = setting("STAND_IN_OTHER_IDS").empty() ? getpid() : 777;
  processes[0] = {own, 500 << 20};
  processes[1] = {4242, 47ULL << 30};
  return give(count, 2U);
}
}
// NOLINTEND(readability-identifier-naming)
