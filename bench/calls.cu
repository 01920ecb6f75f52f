// Times loops of runtime calls.
#include <cuda_runtime.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "driver_patches.hpp"
#include "loops.hpp"

namespace {

__global__ void increment(int* value) { ++*value; }

__global__ void iterate(float* values) {
  const unsigned place = blockIdx.x * blockDim.x + threadIdx.x;
  float value = values[place];
  for (int step = 0; step < 256; ++step) value = value * value + 0.25F;
  values[place] = value;
}

double get_device(long count) {
  int device = 0;
  return timed(count, [&] { cudaGetDevice(&device); });
}

double median_of_threads(int count, const std::function<double(int)>& loop) {
  std::vector<double> times(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  std::atomic<int> ready{0};
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      cudaSetDevice(0);  // With no context of its own, a thread takes a lock in every call.
      for (++ready; ready < count;) std::this_thread::yield();
      times[index] = loop(index);
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::sort(times.begin(), times.end());
  return times[count / 2];
}

double launch_on_8_threads(long count, int* value) {
  constexpr int kThreads = 8;
  static std::vector<cudaStream_t> streams;
  while (streams.size() < kThreads) cudaStreamCreate(&streams.emplace_back());
  const double time = median_of_threads(
      kThreads, [&](int index) { return timed(count, [&] { increment<<<1, 1, 0, streams[index]>>>(value); }); });
  cudaDeviceSynchronize();
  return time;
}

double malloc_and_free(long count, size_t live) {
  static std::vector<void*> kept;
  while (kept.size() < live) cudaMalloc(&kept.emplace_back(), 256);
  void* pointer = nullptr;
  return timed(count, [&] {
    cudaMalloc(&pointer, 256);
    cudaFree(pointer);
  });
}

// The GPU is the limit here, so the wait is timed too.
double kernel_bound(long count) {
  constexpr int kBlocks = 1 << 16;
  constexpr int kThreads = 256;
  static float* values = nullptr;
  if (!values) cudaMalloc(&values, sizeof(float) * kBlocks * kThreads);
  long left = count;
  return timed(count, [&] {
    iterate<<<kBlocks, kThreads>>>(values);
    if (--left == 0) cudaDeviceSynchronize();
  });
}

// Anonymous memory alone: pages of files can be dropped, and are shared.
double resident_kib(long /*count*/) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (word != "RssAnon:" && status) status >> word;
  double kib = 0;
  status >> kib;
  return kib;
}

double patch_driver(long wanted) {
  static const DriverPatches patches;
  return static_cast<double>(patches.set(wanted != 0));
}

}  // namespace

int main(int argc, char** /*argv*/) {
  if (argc > 1) return 0;  // to time start-up alone
  int* value = nullptr;
  int* pinned = nullptr;
  cudaStream_t stream = nullptr;
  if (cudaMalloc(&value, sizeof *value) || cudaMallocHost(&pinned, sizeof *pinned) || cudaStreamCreate(&stream))
    return 1;
  const auto launch = [&] { increment<<<1, 1, 0, stream>>>(value); };
  const auto copy = [&] { cudaMemcpyAsync(value, pinned, sizeof *value, cudaMemcpyHostToDevice, stream); };
  const auto pooled = [&] {
    void* pointer = nullptr;
    cudaMallocAsync(&pointer, 256, stream);
    cudaFreeAsync(pointer, stream);
  };
  const Loops loops{
      {"get_device", get_device},
      {"get_device_16",
       [](long count) { return median_of_threads(16, [&](int /*index*/) { return get_device(count); }); }},
      {"launch_8", [&](long count) { return launch_on_8_threads(count, value); }},
      {"malloc_async", [&](long count) { return timed(count, pooled); }},
      {"launch", [&](long count) { return timed(count, launch); }},
      {"copy", [&](long count) { return timed(count, copy); }},
      {"malloc_100", [](long count) { return malloc_and_free(count, 100); }},
      {"malloc_100000", [](long count) { return malloc_and_free(count, 100000); }},
      {"failure", [](long count) { return timed(count, [] { cudaMalloc(static_cast<void**>(nullptr), 1); }); }},
      {"kernel", kernel_bound},
      {"patch_driver", patch_driver},
      {"resident_kib", resident_kib},
  };
  serve(loops, [&] { cudaStreamSynchronize(stream); });
}
