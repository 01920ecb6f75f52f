// NVIDIA's own occupancy calculator. Each line of input is a GPU's limits, then a kernel as answers.cpp takes it.
#include <cuda_occupancy.h>

#include <iostream>

namespace {

int resident_blocks(const cudaOccDeviceProp& gpu, const cudaOccFuncAttributes& kernel, const cudaOccDeviceState& state,
                    int threads, std::size_t dynamic_shared) {
  cudaOccResult result{};
  const cudaOccError error =
      cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, dynamic_shared);
  return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

}  // namespace

int main() {
  cudaOccDeviceProp gpu;
  gpu.numSms = 1;
  while (std::cin >> gpu.computeMajor >> gpu.computeMinor >> gpu.warpSize >> gpu.maxThreadsPerBlock >>
         gpu.maxThreadsPerMultiprocessor >> gpu.regsPerBlock >> gpu.regsPerMultiprocessor >> gpu.sharedMemPerBlock >>
         gpu.sharedMemPerMultiprocessor >> gpu.sharedMemPerBlockOptin >> gpu.reservedSharedMemPerBlock) {
    cudaOccFuncAttributes kernel;
    cudaOccDeviceState state;
    std::size_t dynamic_shared = 0;
    int opt_in = 0;
    int cache = 0;
    int threads = 0;
    std::cin >> kernel.numRegs >> kernel.sharedSizeBytes >> dynamic_shared >> opt_in >> state.carveoutConfig >> cache >>
        threads;
    state.cacheConfig = static_cast<cudaOccCacheConfig>(cache);
    kernel.maxThreadsPerBlock = gpu.maxThreadsPerBlock;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = opt_in >= 0 ? opt_in : gpu.sharedMemPerBlock - kernel.sharedSizeBytes;
    int largest = gpu.maxThreadsPerBlock;
    while (largest > 0 && resident_blocks(gpu, kernel, state, largest, 0) == 0) largest -= gpu.warpSize;
    std::cout << resident_blocks(gpu, kernel, state, threads, dynamic_shared) << ' ' << largest << '\n';
  }
}
