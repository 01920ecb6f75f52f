#pragma once

#include <string_view>

namespace cuwhy {

// Whether this is the soname of a part of the driver, which holds no runtime.
bool is_driver_library(std::string_view soname);
// Whether it is that of cuBLAS, cuDNN, NCCL or another library of NVIDIA's with a private runtime.
bool is_nvidia_library(std::string_view soname);

}  // namespace cuwhy
