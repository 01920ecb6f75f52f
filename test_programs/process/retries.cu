// retries STEP...: runs out of memory, and deals with that in the way that its steps spell.
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__global__ void idle() {}

static size_t block_size = 0;  // two do not fit
static void* block = nullptr;

static void allocate(size_t size) {
  void* fresh = nullptr;
  if (cudaMalloc(&fresh, size) == cudaSuccess) block = fresh;
}

static void take(const std::string& step) {
  if (step == "allocate") {
    allocate(block_size);
  } else if (step == "larger") {
    allocate(block_size + (2 << 20));
  } else if (step == "half") {
    allocate(block_size / 2);
  } else if (step == "another") {
    void* other_buffer = nullptr;
    cudaMalloc(&other_buffer, block_size);
  } else if (step == "clear") {
    cudaGetLastError();
  } else if (step == "peek") {
    cudaPeekAtLastError();
  } else if (step == "free") {
    cudaFree(block);
  } else if (step == "wait") {
    cudaDeviceSynchronize();
  } else if (step == "launch") {
    idle<<<1, 1>>>();
  } else if (step == "elsewhere") {
    std::thread(allocate, block_size).join();
  } else if (step == "abort") {
    std::abort();
  } else {
    std::fprintf(stderr, "%s\n", step.c_str());
  }
}

int main(int argc, char** argv) {
  size_t total = 0;
  cudaMemGetInfo(&block_size, &total);
  block_size = block_size / 10 * 6;
  allocate(block_size);
  for (int index = 1; index < argc; ++index) take(argv[index]);
}
