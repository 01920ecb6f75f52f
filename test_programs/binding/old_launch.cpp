// Launches work.cu's kernel in the three steps that nvcc generated before 9.2.
#include <cstddef>
#include <cstdio>
#include <initializer_list>

struct Dimensions {
  unsigned x, y, z;
};

void blend(int* out);

extern "C" {
int cudaMalloc(int** pointer, std::size_t size);
int cudaConfigureCall(Dimensions grid, Dimensions block, std::size_t shared, void* stream);
int cudaSetupArgument(const void* argument, std::size_t size, std::size_t offset);
int cudaLaunch(void (*kernel)(int*));
}

int main() {
  int* out = nullptr;
  cudaMalloc(&out, 4096);
  for (const unsigned threads : {256U, 2048U}) {
    cudaConfigureCall({1, 1, 1}, {threads, 1, 1}, 0, nullptr);
    cudaSetupArgument(&out, sizeof out, 0);
    std::printf("launch %d\n", cudaLaunch(blend));
  }
}
