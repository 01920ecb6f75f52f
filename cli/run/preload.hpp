// Getting libcuwhy.so into a program.
#pragma once

#include <map>
#include <string>

#include "cli/run/scratch.hpp"

namespace cuwhy {

inline constexpr const char* kLibraryName = "libcuwhy.so";

// `chosen`, or else the library that belongs to this executable. Throws InputError, with the places that were tried.
std::string find_library(const std::string& chosen);
// What to change in the environment for the library to be loaded, beside all else that is preloaded already.
std::map<std::string, std::string> preload_variables(const std::string& library, Scratch& scratch);

}  // namespace cuwhy
