// Finds the modules of GPU code in a file that is not loaded.
#pragma once

#include <vector>

#include "binaries/elf_file.hpp"

namespace cuwhy {

struct EmbeddedModule {
  std::vector<Bytes> fat_binaries;  // as binaries/fat_binary.hpp takes them
  bool separately_compiled = false;
};

// For a program, a library or an object file. Throws InputError.
std::vector<EmbeddedModule> modules_in(const ElfFile& file);
// For fat binaries that follow each other, as in what `nvcc -fatbin` writes.
std::vector<EmbeddedModule> modules_in(Bytes fat_binaries);

bool is_fat_binary(Bytes bytes);

}  // namespace cuwhy
