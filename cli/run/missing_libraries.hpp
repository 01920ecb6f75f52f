// CUDA's libraries that a program wanted and did not get.
#pragma once

#include <string>
#include <vector>

namespace cuwhy {

// In a run's folder of reports: see interpose/sought_libraries.hpp.
inline constexpr std::string_view kSoughtLibrariesFile = "/.libraries";

struct MissingLibrary {
  std::string name;
  std::string needed_by;  // the file that dlopen was given, where that is another
};

// One for each library that a process asked dlopen for and never got in any version, or that such a file needs.
std::vector<MissingLibrary> libraries_sought_in_vain(const std::string& folder);
// Which versions of it are installed and where, and what to do. Empty for a library that is not CUDA's.
std::string advice_on_missing(std::string_view name);

}  // namespace cuwhy
