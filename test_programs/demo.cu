// A video player's upload of one frame, which tries to drop every third byte of RGB in the copy itself.
#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

constexpr size_t kWidth = 1920;
constexpr size_t kHeight = 1080;

cudaError_t upload_frame(const std::vector<unsigned char>& rgb) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar2>();
  cudaArray_t frame = nullptr;
  cudaMallocArray(&frame, &format, kWidth, kHeight);
  return cudaMemcpy2DToArray(frame, 0, 0, rgb.data(), 3, 2, kWidth * kHeight, cudaMemcpyHostToDevice);
}

int main() {
  std::printf("CUDA says: %s\n", cudaGetErrorString(upload_frame(std::vector<unsigned char>(kWidth * kHeight * 3))));
}
