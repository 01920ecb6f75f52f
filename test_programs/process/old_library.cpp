// Uses so little of libstdc++ that it runs against a very old one.
#include <cuda_runtime_api.h>

#include <cstdio>

int main() {
  try {
    throw cudaSetDevice(99);
  } catch (cudaError_t error) {
    std::printf("caught %d\n", error != cudaSuccess ? 1 : 0);
  }
}
