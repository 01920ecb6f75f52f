// For --locate: has the driver write a core dump at a kernel's fault, and finds each process's afterwards.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "cli/run/scratch.hpp"
#include "reports/report.hpp"

namespace cuwhy {

class Dumps {
 public:
  // They stay in a new folder inside `keep_in`, unless that is empty. Throws InputError.
  Dumps(const std::string& keep_in, Scratch& scratch);
  ~Dumps();
  Dumps(const Dumps&) = delete;
  Dumps& operator=(const Dumps&) = delete;

  // They leave what the user has set for the driver as it is.
  const std::map<std::string, std::string>& variables() const { return variables_; }
  // Adds the fault of that process, if it had one.
  void locate_in(Report& report);
  // Adds those that no process's report has taken.
  void locate_the_rest(Report& report);

 private:
  std::vector<std::string> new_files(std::string_view pid, std::string_view host) const;
  std::string why_missing() const;

  std::string folder_;
  bool is_kept_;
  std::string pattern_;  // of the driver's
  std::map<std::string, std::string> variables_;
  std::map<std::string, std::filesystem::file_time_type> earlier_;  // that the pattern fitted before the run
  std::set<std::string> taken_;
};

}  // namespace cuwhy
