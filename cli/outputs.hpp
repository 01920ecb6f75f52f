// Where a command's report goes, and in which formats.
#pragma once

#include "cli/command.hpp"
#include "reports/report.hpp"

namespace cuwhy {

enum class Format : std::uint8_t { Text, Json, Sarif, Junit, Html };

// The format called `name`; with no name, the one that the path's ending stands for. Throws InputError.
Format format_for(const std::string& name, const std::string& path);

class Outputs {
 public:
  Option source_root_option();
  // "-" is standard output.
  void add(Format format, const std::string& path);
  // Throws InputError for a file that cannot be written or is one of `inputs`, before any work is lost.
  void check(const std::vector<std::string>& inputs) const;
  // Writes all that it can before it throws.
  void write(const Report& report) const;

 private:
  std::string source_root_;
  std::vector<std::pair<Format, std::string>> files_;
};

// Such as /dev/stdout or /dev/fd/3, whatever it leads to. /dev/shm holds ordinary files.
bool is_device_path(const std::string& path);
// 0, 1 or 3, as `cuwhy run` gives them.
int status_of(Verdict verdict);
void print_to_stderr(std::string_view text);

}  // namespace cuwhy
