#include "cli/run/untraced.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>

#include "api/unlisted.hpp"
#include "base/files.hpp"
#include "base/input_error.hpp"
#include "base/split.hpp"
#include "base/text.hpp"
#include "binaries/elf_file.hpp"
#include "binaries/mapped_file.hpp"
#include "cli/run/missing_libraries.hpp"
#include "cli/run/preload.hpp"
#include "cli/run/process_tree.hpp"
#include "cli/run/unloadable.hpp"
#include "machine/libraries.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kLargestProcessFile = 32 << 20;

// Empty for a file that cannot be read.
std::string start_of(const std::string& path, std::size_t most) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) return {};
  std::string bytes;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; bytes.size() < most && (count = read(descriptor, block.data(), block.size())) > 0;) {
    bytes.append(block.data(), count);
  }
  close(descriptor);
  return bytes;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

// A linker maps the same file, but not to run it.
bool runs_shared_runtime(std::string_view mappings) {
  const std::vector<std::string_view> lines = split(mappings, '\n');
  return std::any_of(lines.begin(), lines.end(),
                     [](std::string_view line) { return contains(line, " r-xp ") && contains(line, "/libcudart"); });
}

std::string executable_of(const std::string& process) {
  std::error_code gone;
  return std::filesystem::read_symlink(process + "/exe", gone);
}

// It changes at an exec, which moves the stack.
std::string image_of(int pid) {
  constexpr std::size_t kStackStart = 28;
  return fmt::format("{} {}", process_status(pid, kStackStart), executable_of(fmt::format("/proc/{}", pid)));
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
  const std::string bytes = start_of(path, 64 << 10);
  if (bytes.starts_with("#!")) {
    const bool clears = contains(bytes, "env -i") || contains(bytes, "LD_PRELOAD");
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
          return word == "-i" || word == "-" || word == "--ignore-environment" || contains(word, "LD_PRELOAD");
        });
  }
  return clears ? "clears the environment that carries cuwhy. Put `cuwhy run` after it, just before the program" : "";
}

// Not so behind a script, or a word such as LD_LIBRARY_PATH=..., which may change where libraries are sought.
bool is_run_as_it_is(const std::vector<std::string>& command, std::size_t index) {
  return std::none_of(
      command.begin(), command.begin() + static_cast<std::ptrdiff_t>(index), [](const std::string& word) {
        return contains(word, "LD_LIBRARY_PATH") || word.ends_with(".sh") || start_of(find_program(word), 2) == "#!";
      });
}

Gap unloadable_gap(const std::string& program, const std::vector<std::string>& missing, bool simulated) {
  const auto of_cuda =
      std::ranges::find_if(missing, [](const std::string& name) { return !cuda_stem_of(name).empty(); });
  const std::string advice = of_cuda == missing.end() ? "Install what is missing, or add its folder to LD_LIBRARY_PATH."
                             : simulated && *of_cuda == "libcuda.so.1"
                                 ? "Its stand-in, cuwhy-driver.so, must lie beside libcuwhy.so."
                                 : advice_on_missing(*of_cuda);
  return {"not-started",
          fmt::format("{} could not start: the loader cannot find {}. {}", program, listed(missing), advice)};
}

}  // namespace

Gap untraced_gap(const std::vector<std::string>& command, int status, bool simulated, bool has_stand_in) {
  // Any word may be the program, behind a wrapper such as env or mpirun.
  for (std::size_t index = 0; index < command.size(); ++index) {
    const std::string file = find_program(command[index]);
    if (file.empty() || access(file.c_str(), X_OK) != 0 || fits_any("ld-* *.so *.so.*", base_name(file))) continue;
    std::string obstacle = obstacle_in_wrapper(command, index);
    if (obstacle.empty()) obstacle = obstacle_in(file);
    if (!obstacle.empty())
      return {"not-traced", fmt::format("no CUDA call was seen: {} {}.", command[index], obstacle)};
    // The loader ends with 127 for a missing library, and with 1 for a missing version.
    if (status != kNotFound && status != 1) continue;
    std::vector<std::string> missing = missing_libraries(file);
    if (has_stand_in) std::erase(missing, "libcuda.so.1");
    if (!missing.empty() && is_run_as_it_is(command, index)) return unloadable_gap(command[index], missing, simulated);
  }
  if (status == kNotFound) {
    return {"no-calls",
            fmt::format("no CUDA call was seen, and {} ended with status {}, as when a command or a library "
                        "is missing: look for its name in the program's output.",
                        command.front(), status)};
  }
  return {"no-calls", fmt::format("no CUDA call was seen: {} made no call of CUDA, or made them only in a process "
                                  "whose environment was cleared, or on another host.",
                                  command.front())};
}

UntracedWatch::UntracedWatch(const std::string& library) {
  // The kernel shows a mapping under the file's real name.
  std::error_code unknown;
  library_name_ = std::filesystem::weakly_canonical(library, unknown).filename();
}

void UntracedWatch::look_at(int pid) {
  const std::string process = fmt::format("/proc/{}", pid);
  // Its environment and mappings are behind a lock that it may hold for ever, once it is stuck in the driver.
  const std::string image = image_of(pid);
  if (const auto known = traced_.find(pid); known != traced_.end() && known->second == image) return;
  const auto shows_it_traced = [&](const std::string& text) {
    const bool traced = contains(text, kLibraryName) || contains(text, library_name_);
    if (traced) traced_[pid] = image;
    return traced;
  };
  // This settles it for nearly every process, and costs it less than a walk of its mappings.
  if (shows_it_traced(start_of(process + "/environ", kLargestProcessFile))) return;
  // A program may write over its environment, so only the mappings are proof. The loader maps preloads before libc,
  // and a list that an exec or an exit cut short lacks the stack.
  const std::string executable = executable_of(process);
  const std::string mappings = start_of(process + "/maps", kLargestProcessFile);
  const bool whole =
      (contains(mappings, "/libc.so") || contains(mappings, "/libc-2.")) && contains(mappings, "[stack]");
  if (!whole || shows_it_traced(mappings) || executable.empty() || !contains(mappings, executable)) return;
  if (runs_shared_runtime(mappings) || was_built_by_nvcc(process, executable)) found_[executable].insert(pid);
}

bool UntracedWatch::was_built_by_nvcc(const std::string& process, const std::string& executable) {
  if (const auto known = built_by_nvcc_.find(executable); known != built_by_nvcc_.end()) return known->second;
  try {
    const MappedFile file(process + "/exe");
    if (executable_of(process) != executable) return false;
    return built_by_nvcc_[executable] = ElfFile(file.bytes()).section(".nvFatBinSegment") != nullptr;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<Gap> UntracedWatch::gaps() const {
  std::vector<Gap> gaps;
  gaps.reserve(found_.size());
  for (const auto& [executable, pids] : found_) {
    gaps.push_back({"not-traced",
                    fmt::format("{} holds a CUDA runtime, but was started without {} in LD_PRELOAD. Keep that variable "
                                "and those named CUWHY_* in its environment, or pass --allow-untraced.",
                                executable, kLibraryName),
                    std::nullopt, pids.size()});
  }
  return gaps;
}

}  // namespace cuwhy
