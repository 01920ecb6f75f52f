// How behaviour.cu prints what it sees.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

using Bytes = std::vector<unsigned char>;

inline void expect_success(cudaError_t error, const char* call) {
  if (error != cudaSuccess) printf("UNEXPECTED %s from %s\n", cudaGetErrorName(error), call);
}
#define OK(...) expect_success(__VA_ARGS__, #__VA_ARGS__)

template <class... Values>
void show(const char* names, Values... values) {
  printf("%s:", names);
  (printf(" %lld", static_cast<long long>(values)), ...);
  puts("");
}
#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)

// No two nearby runs of it are alike, so a byte in the wrong place changes a digest.
inline Bytes pattern(size_t size, unsigned seed = 1) {
  Bytes bytes(size);
  for (unsigned char& byte : bytes) byte = (seed = seed * 1664525 + 1013904223) >> 24;
  return bytes;
}

inline void show_host(const char* what, const void* bytes, size_t size) {
  unsigned digest = 0;
  for (size_t at = 0; at < size; ++at) digest = digest * 31 + static_cast<const unsigned char*>(bytes)[at];
  printf("%s: %08x\n", what, digest);
}

inline void show_device(const char* what, const void* bytes, size_t size) {
  Bytes host(size);
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(host.data(), bytes, size, cudaMemcpyDeviceToHost));
  show_host(what, host.data(), size);
}

// Device memory that starts with a pattern.
struct Buffer {
  explicit Buffer(size_t bytes, unsigned seed = 1) : size(bytes) {
    OK(cudaMalloc(&data, size));
    OK(cudaMemcpy(data, pattern(size, seed).data(), size, cudaMemcpyHostToDevice));
    OK(cudaDeviceSynchronize());
  }
  ~Buffer() { OK(cudaFree(data)); }
  void show(const char* what) const { show_device(what, data, size); }

  unsigned char* data = nullptr;
  size_t size;
};
