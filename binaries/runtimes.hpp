// Finds the CUDA runtimes in a program or library, without running any of it.
#pragma once

#include <string>
#include <vector>

#include "binaries/elf_file.hpp"
#include "binaries/instructions.hpp"

namespace cuwhy {

struct Entry {
  std::string_view symbol;    // in the file or in the API table
  std::uint64_t address = 0;  // as the file numbers it
  std::uint64_t size = 0;
};

struct FoundRuntime {
  int version = 0;                             // 11080 for 11.8; 0 when `problem` says why it is unknown
  bool shared = false;                         // the file is libcudart itself
  bool stripped = false;                       // the entries were found without symbols
  std::vector<Entry> entries;                  // those in the API table, by address
  std::vector<std::string_view> newer;         // functions that the table lacks
  std::vector<std::string_view> unidentified;  // functions that must be there, and were not found
  std::string problem;                         // why it cannot be traced at all
};

// Empty for a file without a runtime, also for one that merely defines functions of the same names.
std::vector<FoundRuntime> find_runtimes(const ElfFile& file, Decoder& decoder);

}  // namespace cuwhy
