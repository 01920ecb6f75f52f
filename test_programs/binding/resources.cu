// Kernels that differ in what they need. It prints what the runtime says of each, to compare with the fat binary.
#include <cstdio>

__device__ int table[4] = {1, 2, 3, 4};
__constant__ float factors[2] = {1.5F, 2};

extern "C" __global__ void __launch_bounds__(128) bounded(int* data, double, char index) {
  __shared__ int tile[100];
  volatile int scratch[50];
  tile[threadIdx.x] = data[0] + table[index];
  __syncthreads();
  scratch[index] = 1;
  data[1] = tile[index] + factors[index] + scratch[data[2]];
}

extern "C" __global__ void large_tile(float* data) {
  __shared__ float tile[12288];
  tile[threadIdx.x] = data[0];
  __syncthreads();
  data[1] = tile[threadIdx.y];
}

extern "C" __global__ void dynamic_tile(int* data) {
  extern __shared__ int dynamic[];
  dynamic[*data] = 1;
  __syncthreads();
  *data = dynamic[3];
}

#if __CUDA_ARCH__ >= 900
#define IN_PAIRS __cluster_dims__(2, 1, 1)
#else
#define IN_PAIRS
#endif
extern "C" __global__ void IN_PAIRS paired() {}

template <class Kernel>
void print(const char* name, Kernel kernel) {
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, kernel) != cudaSuccess) return;
  std::printf("%s %d %zu %zu %zu\n", name, attributes.numRegs, attributes.sharedSizeBytes, attributes.localSizeBytes,
              attributes.constSizeBytes);
}

int main() {
  print("bounded", bounded);
  print("dynamic_tile", dynamic_tile);
  print("large_tile", large_tile);
  print("paired", paired);
}
