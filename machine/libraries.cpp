#include "machine/libraries.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "base/split.hpp"
#include "machine/system.hpp"

namespace cuwhy {
namespace {

struct Folders {
  std::string pattern;
  std::string_view found_by;
};

std::vector<Folders> folders_to_search() {
  std::vector<Folders> folders;
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(search_path ? search_path : "", ':'))
    folders.push_back({folder.empty() ? "." : std::string(folder), "LD_LIBRARY_PATH"});
  for (const std::string& file : paths_like(on_machine("/etc/ld.so.conf.d/*.conf"))) {
    const std::string text = read_start(file, 1 << 16);
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with('/')) folders.push_back({on_machine(trimmed(line)), "/etc/ld.so.conf.d"});
    }
  }
  for (const char* folder : {"/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"})
    folders.push_back({on_machine(folder), "the system's folders"});
  for (const char* folder : {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/run/opengl-driver/lib", "/opt/cuda/lib64",
                             "/usr/local/cuda*/lib64", "/usr/local/cuda*/compat", "/usr/local/cuda*/lib64/stubs"}) {
    folders.push_back({on_machine(folder)});
  }
  for (const auto& [variable, below] : {std::pair("CONDA_PREFIX", ""), {"VIRTUAL_ENV", ""}, {"HOME", "/.local"}}) {
    const char* prefix = std::getenv(variable);
    for (const char* folder : {"lib", "cuda-compat", "lib/stubs", "lib/python3*/site-packages/nvidia/*/lib"}) {
      if (prefix) folders.push_back({fmt::format("{}{}/{}", prefix, below, folder)});
    }
  }
  return folders;
}

}  // namespace

std::vector<LibraryCopy> installed_copies(std::string_view stem) {
  constexpr std::size_t kMostCopies = 16;
  std::vector<LibraryCopy> copies;
  for (const Folders& folders : folders_to_search()) {
    // A soname sorts before the file that it leads to, and a stub has only the linker's name.
    for (const char* ending : {".so.*", ".so"}) {
      for (const std::string& path : paths_like(fmt::format("{}/{}{}", folders.pattern, stem, ending))) {
        std::error_code dangling;
        const std::string real = std::filesystem::canonical(path, dangling);
        if (!dangling && copies.size() < kMostCopies && std::ranges::count(copies, real, &LibraryCopy::path) == 0)
          copies.push_back({real, std::string(base_name(path)), std::string(folders.found_by)});
      }
    }
  }
  return copies;
}

std::string_view cuda_stem_of(std::string_view file) {
  constexpr auto kStems = std::to_array<std::string_view>({"libcuda",
                                                           "libcudart",
                                                           "libcublas",
                                                           "libcublasLt",
                                                           "libcudnn",
                                                           "libcufft",
                                                           "libcurand",
                                                           "libcusolver",
                                                           "libcusparse",
                                                           "libcupti",
                                                           "libcutensor",
                                                           "libnccl",
                                                           "libnvcuvid",
                                                           "libnvidia-encode",
                                                           "libnvinfer",
                                                           "libnvJitLink",
                                                           "libnvrtc",
                                                           "libnvrtc-builtins",
                                                           "libnvvm",
                                                           "libcudnn_adv",
                                                           "libcudnn_adv_infer",
                                                           "libcudnn_adv_train",
                                                           "libcudnn_cnn",
                                                           "libcudnn_cnn_infer",
                                                           "libcudnn_cnn_train",
                                                           "libcudnn_graph",
                                                           "libcudnn_ops",
                                                           "libcudnn_ops_infer",
                                                           "libcudnn_ops_train"});
  const std::string_view name = base_name(file);
  const std::size_t end = name.find(".so");
  const auto* stem = std::ranges::find(kStems, name.substr(0, end));
  return end != std::string_view::npos && stem != kStems.end() ? *stem : std::string_view();
}

}  // namespace cuwhy
