// The little that a fault needs of a GPU's machine code, from sm_70 on. Where it is in doubt, it gives nothing.
#pragma once

#include "binaries/bytes.hpp"
#include "model/dumped_fault.hpp"

namespace cuwhy {

inline constexpr std::uint64_t kInstructionBytes = 16;

struct ThreadRegisters {
  Bytes general, uniform, predicates;  // 4 bytes each
};

// Where a register's value was written down: in a bank of constants, or in an instruction.
struct Literal {
  std::optional<unsigned> bank;
  std::uint64_t offset = 0;  // in the bank, or of the instruction
  std::uint32_t value = 0;   // in the instruction
};

// Offsets count from the start of `code`.
class MachineCode {
 public:
  MachineCode(Bytes code, int architecture) : code_(architecture >= 70 ? code : Bytes()), architecture_(architecture) {}

  bool is_trap(std::uint64_t at) const;
  std::optional<DumpedFault::Access> access_at(std::uint64_t at) const;
  // Whether a thread that now stands at `now` has come from that access, with the registers of its address untouched.
  bool keeps_address(std::uint64_t at, std::uint64_t now) const;
  // Empty for a thread that did not take part.
  std::optional<Address> address_at(std::uint64_t at, const ThreadRegisters& registers) const;
  // What a register holds just before `at`, if the code that leads there only moves a literal into it.
  std::optional<Literal> literal_in(unsigned number, std::uint64_t at) const;

 private:
  Bytes code_;
  int architecture_;
};

}  // namespace cuwhy
