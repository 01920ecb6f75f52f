#include "interpose/simulation/unsimulated.hpp"

#include <link.h>

#include <atomic>

#include "model/text.hpp"

namespace cuwhy {
namespace {

struct Library {
  std::string_view file;  // how its name starts
  std::string_view title;
};

// They open the driver themselves, and where there is none they fail with no call that we could see.
constexpr Library kLibraries[] = {{"libcuda.so", "the driver API"},
                                  {"libcublas", "cuBLAS"},
                                  {"libcudnn", "cuDNN"},
                                  {"libcufft", "cuFFT"},
                                  {"libcurand", "cuRAND"},
                                  {"libcusolver", "cuSOLVER"},
                                  {"libcusparse", "cuSPARSE"},
                                  {"libcutensor", "cuTENSOR"},
                                  {"libcudss", "cuDSS"},
                                  {"libcufile", "cuFile"},
                                  {"libcupti", "CUPTI"},
                                  {"libnccl", "NCCL"},
                                  {"libnpp", "NPP"},
                                  {"libnvjpeg", "nvJPEG"},
                                  {"libnvinfer", "TensorRT"},
                                  {"libnvshmem", "NVSHMEM"},
                                  {"libnvcuvid", "NVDEC"},
                                  {"libnvidia-encode", "NVENC"},
                                  {"libnvoptix", "OptiX"},
                                  {"libcustatevec", "cuStateVec"}};

constinit std::atomic<std::uint32_t> named_libraries = 0;
static_assert(std::size(kLibraries) <= 32);

int look_at(dl_phdr_info* object, std::size_t /*size*/, void* gaps) {
  const std::string_view file = base_name(object->dlpi_name ? object->dlpi_name : "");
  for (std::size_t index = 0; index < std::size(kLibraries); ++index) {
    if (!file.starts_with(kLibraries[index].file) || (named_libraries.fetch_or(1U << index) >> index & 1) != 0)
      continue;
    static_cast<std::vector<Gap>*>(gaps)->push_back(
        {"not-simulated",
         fmt::format("The program has loaded {}, and {} is not simulated.", file, kLibraries[index].title)});
  }
  return 0;
}

}  // namespace

std::vector<Gap> unsimulated_libraries() {
  std::vector<Gap> gaps;
  dl_iterate_phdr(look_at, &gaps);
  return gaps;
}

}  // namespace cuwhy
