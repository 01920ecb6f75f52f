// Touches each kind of thing that a runtime registers, and makes mistakes that name them.
#include <cstdio>

__device__ int weights[4] = {1, 2, 3, 4};

#ifdef SEPARATE
__device__ int helper(int value);
#else
__device__ int helper(int value) { return value + 1; }
#endif

#if CUDART_VERSION < 12000
texture<int, 1> samples;
#define SAMPLE(index) tex1Dfetch(samples, index)
#else
#define SAMPLE(index) (index)
#endif

__global__ void blend(int* out) { out[threadIdx.x] = helper(weights[threadIdx.x % 4]) + SAMPLE(0); }

extern "C" void work() {
  int driver = 0;
  std::printf("version %d\n", cudaDriverGetVersion(&driver));
  int* out = nullptr;
  std::printf("malloc %d\n", cudaMalloc(&out, 4096));
  int read[8] = {};
  std::printf("symbol %d", cudaMemcpyFromSymbol(read, weights, sizeof weights));
  std::printf(" holds %d\n", read[3]);
  std::printf("past symbol %d\n", cudaMemcpyFromSymbol(read, weights, sizeof read));
#if CUDART_VERSION < 12000
  const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
  std::printf("bind %d\n", cudaBindTexture(nullptr, &samples, out, &floats, 4096));
#endif
  cudaGetLastError();
  blend<<<1, 2048>>>(out);
  std::printf("launch %d\n", cudaGetLastError());
  std::printf("free %d\n", cudaFree(out));
}
