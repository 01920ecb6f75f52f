#pragma once

#include <optional>

#include "binaries/elf_file.hpp"

namespace cuwhy {

// Reads the pointers in a file's data as they will be once it is loaded, in the file's own numbering.
class Pointers {
 public:
  explicit Pointers(const ElfFile& file) : file_(&file) {}

  // 0 for a null pointer, for one into another file, and where nothing is loaded.
  std::uint64_t at(std::uint64_t address);

 private:
  using Relocations = std::vector<std::pair<std::uint64_t, std::uint64_t>>;
  Relocations read_relocations() const;

  const ElfFile* file_;
  std::optional<Relocations> relocations_;
};

}  // namespace cuwhy
