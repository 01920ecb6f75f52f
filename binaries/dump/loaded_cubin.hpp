// A cubin as a core dump has it, with the addresses at which it was loaded.
#pragma once

#include "binaries/cubin.hpp"
#include "binaries/dump/core_dump.hpp"

namespace cuwhy {

// An instruction, in a section of code.
class LoadedCode {
 public:
  // Empty where none of the cubins has that address. One that is damaged is passed over.
  static std::optional<LoadedCode> at(Address address, std::span<const DumpedModule> modules, int architecture);

  const ElfFile& cubin() const { return cubin_; }
  MachineCode machine_code() const { return {cubin_.contents(section()), architecture_}; }
  std::uint64_t offset_of(Address address) const { return address - section().header.sh_addr; }
  std::uint64_t offset() const { return offset_of(address_); }

  // As Incident::frames, for this instruction alone. The last has the function's offset where there are no lines.
  std::vector<Site> frames() const;
  // Of the string that a register points to, when the instruction is reached.
  std::optional<std::string> text_in(unsigned number) const;
  std::vector<MemoryObject> variables() const;

 private:
  LoadedCode(DumpedModule module, ElfFile cubin, std::size_t section, Address address, int architecture)
      : module_(module), cubin_(std::move(cubin)), section_(section), address_(address), architecture_(architecture) {}

  const Section& section() const { return cubin_.sections()[section_]; }
  // The symbol's name.
  std::optional<std::string_view> relocated_to(const Literal& literal) const;

  DumpedModule module_;
  ElfFile cubin_;
  std::size_t section_;
  Address address_;
  int architecture_;
};

}  // namespace cuwhy
