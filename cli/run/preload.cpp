#include "cli/run/preload.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "cli/installation.hpp"
#include "cli/run/process_tree.hpp"
#include "model/input_error.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibraryName = "libcuwhy.so";
// LD_PRELOAD has no way to quote its separators, and the loader expands $.
constexpr const char* kUnfitForPreload = " :$";

std::string inherited(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::string start_of(const std::string& path) {
  std::string bytes(64 << 10, '\0');
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  bytes.resize(std::max<ssize_t>(read(descriptor, bytes.data(), bytes.size()), 0));
  close(descriptor);
  return bytes;
}

template <class Header>
Header header_at(const std::string& bytes, std::uint64_t offset) {
  Header header{};
  if (offset < bytes.size() && bytes.size() - offset >= sizeof header)
    std::memcpy(&header, &bytes[offset], sizeof header);
  return header;
}

// Why the loader would not preload into this file; empty if it would.
std::string obstacle_in(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const std::string bytes = start_of(path);
  if (bytes.starts_with("#!")) {
    const bool clears = bytes.find("env -i") != std::string::npos || bytes.find("LD_PRELOAD") != std::string::npos;
    return clears ? "is a script that seems to clear the environment or change LD_PRELOAD, which must keep libcuwhy.so"
                  : "";
  }
  if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
      ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
      (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0)) {
    return "is setuid or setgid or has file capabilities, so the loader ignores LD_PRELOAD for it. Run a plain copy";
  }
  if (!bytes.starts_with(ELFMAG)) return {};
  const auto file = header_at<Elf64_Ehdr>(bytes, 0);
  if (file.e_ident[EI_CLASS] != ELFCLASS64 || file.e_machine != EM_X86_64) return "is not an x86-64 program";
  for (std::size_t index = 0; index < file.e_phnum; ++index) {
    if (header_at<Elf64_Phdr>(bytes, file.e_phoff + index * sizeof(Elf64_Phdr)).p_type == PT_INTERP) return {};
  }
  if (base_name(path).starts_with("ld-")) return {};
  return "is a static executable, into which no library can be preloaded. Link it without -static; a static CUDA "
         "runtime is fine";
}

std::string obstacle_in_wrapper(const std::vector<std::string>& command, std::size_t index) {
  constexpr std::array<std::string_view, 9> kIsolating{"sudo", "su",        "ssh",         "docker", "podman",
                                                       "doas", "apptainer", "singularity", "sbatch"};
  const std::string_view name = base_name(command[index]);
  bool clears = std::find(kIsolating.begin(), kIsolating.end(), name) != kIsolating.end();
  if (name == "env") {
    clears =
        std::any_of(command.begin() + static_cast<std::ptrdiff_t>(index), command.end(), [](const std::string& word) {
          return word == "-i" || word == "-" || word == "--ignore-environment" ||
                 word.find("LD_PRELOAD") != std::string::npos;
        });
  }
  return clears ? "clears the environment that carries cuwhy. Put `cuwhy run` after it, just before the program" : "";
}

}  // namespace

Scratch::Scratch() {
  const std::string preferred = inherited("TMPDIR");
  const bool fit = preferred.starts_with('/') && preferred.find_first_of(" :$%") == std::string::npos;
  for (const std::string& parent : {fit ? preferred : "/tmp", std::string("/tmp")}) {
    path_ = parent + "/cuwhy-XXXXXX";
    if (mkdtemp(path_.data())) return;
  }
  throw InputError(fmt::format("cannot make a folder in /tmp: {}; set TMPDIR", std::strerror(errno)));
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string Scratch::new_folder() {
  std::string folder = fmt::format("{}/{}", path_, ++folders_);
  fs::create_directory(folder);
  return folder;
}

std::vector<std::string> report_files(const std::string& folder) {
  std::vector<std::string> files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end(), [](const std::string& left, const std::string& right) {
    return left.size() == right.size() ? left < right : left.size() < right.size();
  });
  return files;
}

std::string absolute_path(const std::string& path) { return fs::absolute(path); }

std::string find_library(const std::string& chosen) {
  std::error_code unknown;
  if (!chosen.empty()) {
    if (!fs::is_regular_file(chosen, unknown) || !start_of(chosen).starts_with(ELFMAG)) {
      throw InputError(fmt::format("--library: {} is not a shared library", chosen));
    }
    return fs::canonical(chosen);
  }
  const fs::path here = fs::read_symlink("/proc/self/exe", unknown).parent_path();
  const fs::path as_installed = fs::path(kInstalledLibFolder).lexically_relative(kInstalledBinFolder);
  std::vector<std::string> tried;
  for (const fs::path& folder : {here / "../interpose", here, here / as_installed, here / "../lib", here / "../lib64",
                                 here / "../lib/x86_64-linux-gnu", fs::path(kInstalledLibFolder)}) {
    const fs::path library = (folder / kLibraryName).lexically_normal();
    if (fs::is_regular_file(library, unknown)) return library;
    if (std::count(tried.begin(), tried.end(), library.parent_path()) == 0) tried.push_back(library.parent_path());
  }
  throw InputError(fmt::format("cannot find {} in {}; name it with --library", kLibraryName, listed(tried, "or")));
}

std::map<std::string, std::string> preload_variables(const std::string& library, const Scratch& scratch) {
  std::string path = library;
  if (path.find_first_of(kUnfitForPreload) != std::string::npos) {
    path = fmt::format("{}/{}", scratch.path(), kLibraryName);
    fs::create_symlink(library, path);
  }
  // Last, since a sanitizer's runtime must come first. One that the program links would object to any preload.
  const std::string preloaded = inherited("LD_PRELOAD");
  const std::string sanitizer = inherited("ASAN_OPTIONS");
  const bool has_it = preloaded.find(kLibraryName) != std::string::npos;
  return {{"LD_PRELOAD", has_it              ? preloaded
                         : preloaded.empty() ? path
                                             : preloaded + ':' + path},
          {"ASAN_OPTIONS", "verify_asan_link_order=0" + (sanitizer.empty() ? "" : ':' + sanitizer)}};
}

Gap untraced_gap(const std::vector<std::string>& command) {
  // Any word may be the program, behind a wrapper such as env or mpirun.
  for (std::size_t index = 0; index < command.size(); ++index) {
    const std::string file = find_program(command[index]);
    if (file.empty() || access(file.c_str(), X_OK) != 0) continue;
    std::string obstacle = obstacle_in_wrapper(command, index);
    if (obstacle.empty()) obstacle = obstacle_in(file);
    if (!obstacle.empty())
      return {"not-traced", fmt::format("no CUDA call was seen: {} {}.", command[index], obstacle)};
  }
  return {"no-calls",
          fmt::format("no CUDA call was seen: {} made no call of the CUDA runtime, or made them only in a process "
                      "whose environment was cleared, or on another host.",
                      command.front())};
}

}  // namespace cuwhy
