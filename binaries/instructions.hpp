// Decodes x86-64 instructions, as far as finding and redirecting a runtime's functions needs.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "binaries/bytes.hpp"

struct cs_insn;

namespace cuwhy {

enum class Flow : std::uint8_t { Next, Call, Jump, ConditionalJump, Return, Padding };

struct Instruction {
  std::uint64_t address = 0;
  Bytes bytes;
  Flow flow = Flow::Next;
  std::optional<std::uint64_t> target;  // of a direct branch, or of an operand that is relative to rip
  std::uint8_t distance_offset = 0;     // where in `bytes` the distance to the target is
  std::uint8_t distance_size = 0;
  bool direct = false;                       // a branch to `target` itself
  std::optional<std::int64_t> stored_value;  // of `mov dword ptr [register], value`

  std::uint64_t end() const { return address + bytes.size(); }
};

class Decoder {
 public:
  Decoder();
  ~Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // The first instruction of `code`, which is at `address`. A new one takes microseconds.
  std::optional<Instruction> decode(Bytes code, std::uint64_t address);
  // Stops at bytes that are no instruction.
  std::vector<Instruction> decode_all(Bytes code, std::uint64_t address);

 private:
  std::optional<Instruction> recall(Bytes code, std::uint64_t address) const;

  // A runtime's functions repeat the same few instructions, and a look-up is ten times faster than Capstone.
  std::map<std::string, Instruction, std::less<>> by_bytes_;
  std::size_t handle_ = 0;
  cs_insn* decoded_ = nullptr;
};

}  // namespace cuwhy
