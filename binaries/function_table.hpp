// Where a file's functions begin and end, from the unwinding tables that stripping leaves.
#pragma once

#include "binaries/elf_file.hpp"

namespace cuwhy {

struct FunctionCode {
  std::uint64_t address = 0;
  Bytes bytes;  // empty when its record cannot be read
};

class FunctionTable {
 public:
  // Empty when the file has no .eh_frame_hdr in the form that linkers write.
  explicit FunctionTable(const ElfFile& file);

  std::size_t size() const { return rows_.size() / kRowSize; }
  // In the order of their addresses.
  FunctionCode operator[](std::size_t index) const;

 private:
  static constexpr std::size_t kRowSize = 8;

  const ElfFile* file_;
  std::uint64_t base_ = 0;
  Bytes rows_;
};

}  // namespace cuwhy
