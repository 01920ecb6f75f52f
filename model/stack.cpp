#include "model/stack.hpp"

#include <algorithm>

#include "base/short_name.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

bool is_toolkit_file(std::string_view path) {
  constexpr std::array<std::string_view, 8> kHeaders{
      "cuda_runtime.h",       "cuda_runtime_api.h", "channel_descriptor.h", "cuda_texture_types.h",
      "cuda_surface_types.h", "device_functions.h", "host_runtime.h",       "link.stub"};
  constexpr std::array<std::string_view, 4> kFolders{"/include/thrust/", "/include/cub/", "/include/cccl/",
                                                     "/include/c++/"};
  const std::string_view name = base_name(path);
  return name.starts_with("tmpxft_") || name.ends_with(".stub.c") ||
         std::find(kHeaders.begin(), kHeaders.end(), name) != kHeaders.end() ||
         std::any_of(kFolders.begin(), kFolders.end(),
                     [&](std::string_view folder) { return path.find(folder) != std::string_view::npos; });
}

// With no line information, the C++ overloads in cuda_runtime.h are known by bearing a runtime function's name.
bool is_toolkit_function(std::string_view name) {
  if (name.starts_with("__device_stub_") || name.starts_with("__wrapper__device_stub_") || name.starts_with("__cuda") ||
      name.starts_with("thrust::") || name.starts_with("cub::")) {
    return true;
  }
  const std::string_view plain = name.substr(0, name.find_first_of("<("));
  return plain == "cudaLaunchKernelEx" || (plain.starts_with("cuda") && find_function(plain, 0) != nullptr);
}

}  // namespace

std::string place_text(const Site& site) {
  if (!site.file.empty()) return fmt::format("{}:{}", base_name(site.file), site.line);
  if (!site.function.empty()) return fmt::format("{}+{:#x}", short_name(site.function), site.function_offset);
  if (!site.module.empty()) return fmt::format("{}+{:#x}", base_name(site.module), site.offset);
  return "an unknown place";
}

const Site* own_python_site(const std::vector<Site>& frames) {
  const auto own = std::ranges::find_if(frames, [](const Site& site) {
    return !site.file.starts_with("<frozen ") && site.file.find("/lib/python3") == std::string::npos &&
           site.file.find("/lib64/python3") == std::string::npos && site.file.find("-packages/") == std::string::npos;
  });
  return own != frames.end() ? &*own : frames.empty() ? nullptr : frames.data();
}

bool is_toolkit_frame(const Site& site) {
  return site.file.empty() ? is_toolkit_function(site.function) : is_toolkit_file(site.file);
}

}  // namespace cuwhy
