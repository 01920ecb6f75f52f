// one_launch [ANYTHING]: a healthy program. With an argument, it needs no GPU code.
#include <cstdio>

__global__ void mark(int* flag) { *flag = 1; }

int main(int argc, char**) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  std::printf("driver %d\n", driver);
  int* flag = nullptr;
  cudaMalloc(&flag, sizeof *flag);
  if (argc == 1) mark<<<1, 1>>>(flag);
  cudaFree(flag);
  return cudaGetLastError() != cudaSuccess;
}
