#include "interpose/binding/nvidia_libraries.hpp"

#include <algorithm>
#include <array>

namespace cuwhy {
namespace {

// A trailing * stands for the rest of a family's names.
constexpr auto kNvidiaLibraries = std::to_array<std::string_view>({
    "accinj64",   "cublas",     "cublasLt", "cublasmp",     "cudnn",      "cudnn_*",  "cudss",      "cufft",
    "cufftMp",    "cufftw",     "cufile",   "cufile_rdma",  "cuinj64",    "cupti",    "curand",     "cusolver",
    "cusolverMg", "cusolverMp", "cusparse", "cusparseLt",   "custatevec", "cutensor", "cutensorMg", "cutensornet",
    "nccl",       "nppc",       "nppi*",    "npps",         "nvblas",     "nvcomp",   "nvgraph",    "nvinfer",
    "nvinfer_*",  "nvjpeg",     "nvjpeg2k", "nvshmem_host",
});

}  // namespace

bool is_driver_library(std::string_view soname) {
  return soname.starts_with("libcuda.so") || soname.starts_with("libcudadebugger.so") ||
         soname.starts_with("libnvidia-");
}

bool is_nvidia_library(std::string_view soname) {
  // NVIDIA's sonames all carry a version, which a user's libcudnn_helpers.so does not.
  const auto version = soname.find(".so.");
  if (!soname.starts_with("lib") || version == std::string_view::npos) return false;
  // Python wheels rename the libraries that they bundle: libcublas-1a2b3c4d.so.12.
  const auto name = soname.substr(3, std::min(version, soname.find('-')) - 3);
  return std::any_of(kNvidiaLibraries.begin(), kNvidiaLibraries.end(), [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

}  // namespace cuwhy
