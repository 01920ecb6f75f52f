// Reads a 64-bit little-endian ELF file: a program, a library, an object file or a cubin.
// It copies little, so the bytes must outlive it. Malformed bytes give an InputError.
#pragma once

#include <elf.h>

#include <vector>

#include "binaries/bytes.hpp"

namespace cuwhy {

struct Section {
  std::string_view name;
  Elf64_Shdr header;
};

class SymbolTable {
 public:
  SymbolTable() = default;
  SymbolTable(Bytes entries, Bytes names) : entries_(entries), names_(names) {}

  std::size_t size() const { return entries_.size() / sizeof(Elf64_Sym); }
  Elf64_Sym operator[](std::size_t index) const {
    return read_at<Elf64_Sym>(entries_, index * sizeof(Elf64_Sym), "the symbol table");
  }
  std::string_view name(const Elf64_Sym& symbol) const { return string_at(names_, symbol.st_name); }

 private:
  Bytes entries_;
  Bytes names_;
};

class ElfFile {
 public:
  explicit ElfFile(Bytes bytes);

  std::size_t size() const { return bytes_.size(); }
  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  const std::vector<Section>& sections() const { return sections_; }

  // Null when there is none.
  const Section* section(std::string_view name) const;
  const Elf64_Phdr* segment(std::uint32_t type) const;

  // Empty for a section that takes no room in the file.
  Bytes contents(const Section& section) const;
  Bytes contents(const Elf64_Phdr& segment) const;
  // What is loaded from `address` to the end of its segment; empty when nothing is.
  Bytes from_address(std::uint64_t address) const;

  // SHT_SYMTAB or SHT_DYNSYM; empty when the file has none.
  SymbolTable symbols(std::uint32_t type) const;
  std::vector<std::uint64_t> dynamic_values(std::int64_t tag) const;
  // For DT_NEEDED, DT_SONAME, DT_RUNPATH and the like.
  std::vector<std::string_view> dynamic_strings(std::int64_t tag) const;

 private:
  void read_sections();

  Bytes bytes_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Section> sections_;
};

bool is_elf(Bytes bytes);

}  // namespace cuwhy
