#include "cli/run/unloadable.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "base/split.hpp"
#include "binaries/elf_file.hpp"
#include "binaries/mapped_file.hpp"

namespace cuwhy {
namespace {

// Empty unless it is glibc's: another might run the program.
std::string loader_of(const std::string& program) {
  try {
    const MappedFile file(program);
    const ElfFile elf(file.bytes());
    const Elf64_Phdr* segment = elf.segment(PT_INTERP);
    const bool is_library = !segment && elf.header().e_machine == EM_X86_64 && !elf.dynamic_values(DT_NEEDED).empty();
    const std::string_view loader = segment      ? string_at(elf.contents(*segment), 0)
                                    : is_library ? "/lib64/ld-linux-x86-64.so.2"
                                                 : "";
    return std::string(base_name(loader).starts_with("ld-linux") ? loader : "");
  } catch (const InputError&) {
    return "";
  }
}

std::string listing_by(const std::string& loader, const std::string& program) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
  const int pid = fork();
  if (pid == 0) {
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    setenv("LD_TRACE_LOADED_OBJECTS", "1", 1);
    execl(loader.c_str(), loader.c_str(), program.c_str(), nullptr);
    _exit(1);
  }
  close(ends[1]);
  std::string listing;
  std::array<char, 4096> block{};
  for (ssize_t count = 0; (count = read(ends[0], block.data(), block.size())) > 0;) listing.append(block.data(), count);
  close(ends[0]);
  if (pid > 0) waitpid(pid, nullptr, 0);
  return listing;
}

std::string_view part_between(std::string_view line, std::string_view before, std::string_view after) {
  const std::size_t end = line.find(after);
  const std::size_t start = line.substr(0, end).rfind(before);
  if (end == std::string_view::npos || start == std::string_view::npos) return {};
  return line.substr(start + before.size(), end - start - before.size());
}

}  // namespace

std::vector<std::string> missing_libraries(const std::string& program) {
  // $ORIGIN is the folder of the file itself, and not of a link to it.
  std::error_code unknown;
  const std::string file = std::filesystem::canonical(program, unknown);
  const std::string loader = loader_of(file);
  const std::string listing = loader.empty() ? "" : listing_by(loader, file);
  std::vector<std::string> missing;
  for (const std::string_view line : split(listing, '\n')) {
    // "\tlibcuda.so.1 => not found", or "app: /lib/libc.so.6: version `GLIBC_2.38' not found (required by app)"
    std::string name(part_between(line, "\t", " => not found"));
    if (const auto version = part_between(line, ": version `", "' not found"); !version.empty())
      name = fmt::format("version {} of {}", version, part_between(line, ": ", ": version `"));
    if (!name.empty() && std::find(missing.begin(), missing.end(), name) == missing.end()) missing.push_back(name);
  }
  return missing;
}

}  // namespace cuwhy
