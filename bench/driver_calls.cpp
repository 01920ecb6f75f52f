// The twins of the loops in calls.cu, in a program with no runtime.
#include <cuda.h>

#include <array>

#include "loops.hpp"

namespace {

constexpr const char* kIncrement = R"(.version 7.0
.target sm_75
.address_size 64
.entry increment(.param .u64 value) {
  .reg .u64 %at;
  ld.param.u64 %at, [value];
  red.add.u32 [%at], 1;
})";

}  // namespace

int main() {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction increment = nullptr;
  CUstream stream = nullptr;
  CUdeviceptr value = 0;
  void* pinned = nullptr;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuModuleLoadData(&module, kIncrement) || cuModuleGetFunction(&increment, module, "increment") ||
      cuStreamCreate(&stream, 0) || cuMemAllocHost(&pinned, sizeof(int))) {
    return 1;
  }
  for (int live = 0; live < 100; ++live) cuMemAlloc(&value, 256);
  std::array<void*, 1> arguments{&value};
  CUdevice device = 0;
  const auto get_device = [&] { cuCtxGetDevice(&device); };
  const auto launch = [&] { cuLaunchKernel(increment, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr); };
  const auto copy = [&] { cuMemcpyHtoDAsync(value, pinned, sizeof(int), stream); };
  const auto allocate = [] {
    CUdeviceptr pointer = 0;
    cuMemAlloc(&pointer, 256);
    cuMemFree(pointer);
  };
  serve({{"get_device", [&](long count) { return timed(count, get_device); }},
         {"launch", [&](long count) { return timed(count, launch); }},
         {"copy", [&](long count) { return timed(count, copy); }},
         {"malloc_100", [&](long count) { return timed(count, allocate); }}},
        [&] { cuStreamSynchronize(stream); });
}
