// Getting libcuwhy.so into a program, and the reason when that did not work.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/report.hpp"

namespace cuwhy {

// A private folder for the processes' reports, which is removed with all that is in it.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const std::string& path() const { return path_; }
  std::string new_folder();

 private:
  std::string path_;
  int folders_ = 0;
};

// The files in a folder that are not drafts, in the order of the pids that start their names.
std::vector<std::string> report_files(const std::string& folder);
std::string absolute_path(const std::string& path);

// `chosen`, or else the library that belongs to this executable. Throws InputError, with the places that were tried.
std::string find_library(const std::string& chosen);
// What to change in the environment for the library to be loaded, beside all that is preloaded already.
std::map<std::string, std::string> preload_variables(const std::string& library, const Scratch& scratch);

// Why a command left no report.
Gap untraced_gap(const std::vector<std::string>& command);

}  // namespace cuwhy
