// Where a command's report goes, and in which formats.
#pragma once

#include "cli/command.hpp"
#include "reports/report.hpp"
#include "reports/source_tree.hpp"

namespace cuwhy {

enum class Format : std::uint8_t { Text, Json, Sarif, Junit, Html };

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

// The options that `show` and `analyze` share, and what they do with a report.
class Presentation {
 public:
  std::vector<Option> options();
  void prepare(std::vector<std::string> inputs);
  // Returns the exit status.
  int present(Report report) const;

 private:
  std::string format_;
  std::string output_;
  std::string report_;
  std::string suppress_;
  bool check_ = false;
  Outputs outputs_;
};

// Throws InputError unless a file could be written there.
void check_writable(const std::string& path);
// 0, 1 or 3, as `cuwhy run` gives them.
int status_of(Verdict verdict);
void print_to_stderr(std::string_view text);

}  // namespace cuwhy
