#include "binaries/prologue.hpp"

namespace cuwhy {
namespace {

constexpr unsigned char kCall = 0xe8;
constexpr unsigned char kJump = 0xe9;
constexpr unsigned char kShortJump = 0xeb;
constexpr unsigned char kShortConditional = 0x70;  // the low four bits are the condition
constexpr unsigned char kEscape = 0x0f;
constexpr unsigned char kLongConditional = 0x80;  // after kEscape
constexpr std::uint64_t kFunctionAlignment = 16;

bool is_short_conditional(unsigned char opcode) { return (opcode & 0xf0) == kShortConditional; }

// Sets the distance at `offset` in `code`, whose last instruction counts from `end`.
bool aim(Code& code, std::size_t offset, std::uint64_t end, std::uint64_t target) {
  const auto distance = static_cast<std::int32_t>(target - end);
  std::memcpy(&code[offset], &distance, sizeof distance);
  return end + distance == target;
}

// Where the last bytes are that, taken for a branch, would land in the first `moved` bytes past the entry; 0 for none.
// Decoding whole functions would take more than a program's start-up budget.
std::size_t last_possible_branch(Bytes function, std::int64_t moved) {
  const unsigned char* bytes = function.data();
  const auto size = static_cast<std::int64_t>(function.size());
  const auto lands_inside = [&](std::int64_t target) {
    return static_cast<std::uint64_t>(target - 1) < static_cast<std::uint64_t>(moved - 1);
  };
  // The distance is tried first: it seldom fits, whereas many bytes look like an opcode.
  for (std::int64_t at = size - 1; at > 0; --at) {
    const unsigned char opcode = bytes[at - 1];
    if (lands_inside(at + 1 + static_cast<std::int8_t>(bytes[at])) &&
        (is_short_conditional(opcode) || opcode == kShortJump || (opcode & 0xfc) == 0xe0))
      return at;
    if (at + 4 > size) continue;
    std::int32_t distance = 0;
    std::memcpy(&distance, bytes + at, sizeof distance);
    if (lands_inside(at + 4 + distance) && (opcode == kCall || opcode == kJump || (opcode & 0xf0) == kLongConditional))
      return at;
  }
  return 0;
}

bool branches_into(Bytes function, std::uint64_t address, std::uint64_t moved, Decoder& decoder) {
  const std::size_t last = last_possible_branch(function, static_cast<std::int64_t>(moved));
  for (std::size_t offset = 0; offset < last;) {
    const auto instruction = decoder.decode(function.subspan(offset), address + offset);
    if (!instruction) return true;
    if (instruction->direct && instruction->target > address && instruction->target < address + moved) return true;
    offset += instruction->bytes.size();
  }
  return false;
}

bool can_move(const Instruction& instruction) {
  if (instruction.distance_size != 1) return true;
  // `loop` and `jrcxz` have no long form.
  return instruction.bytes[0] == kShortJump || is_short_conditional(instruction.bytes[0]);
}

}  // namespace

std::vector<Instruction> movable_prologue(Bytes code, std::uint64_t size, std::uint64_t address, Decoder& decoder,
                                          std::size_t jump_size) {
  if (size == 0 || size > code.size()) return {};
  std::vector<Instruction> prologue;
  std::uint64_t moved = 0;
  while (moved < jump_size) {
    const auto instruction = decoder.decode(code.subspan(moved), address + moved);
    if (!instruction || !can_move(*instruction)) return {};
    // A function that is shorter than a jump may lend the padding that aligns the next one.
    const bool is_padding = instruction->flow == Flow::Padding && (address + moved) % kFunctionAlignment != 0;
    if (moved + instruction->bytes.size() > size && !is_padding) return {};
    prologue.push_back(*instruction);
    moved += instruction->bytes.size();
  }
  if (branches_into(code.first(size), address, moved, decoder)) return {};
  return prologue;
}

Code trampoline(const std::vector<Instruction>& prologue, std::uint64_t address) {
  Code code;
  for (const auto& instruction : prologue) {
    std::size_t distance_at = code.size() + instruction.distance_offset;
    if (instruction.distance_size != 1) {
      for (const unsigned char byte : instruction.bytes) code.push_back(byte);
    } else {
      const unsigned char opcode = instruction.bytes[0];
      if (opcode != kShortJump) code.push_back(kEscape);
      code.push_back(opcode == kShortJump ? kJump : kLongConditional | (opcode & 0x0f));
      distance_at = code.size();
      code.resize(code.size() + 4);
    }
    if (instruction.target && !aim(code, distance_at, address + code.size(), *instruction.target)) return {};
  }
  const Code back = jump(address + code.size(), prologue.back().end());
  if (back.empty() || code.size() + back.size() > kLongestTrampoline) return {};
  for (const unsigned char byte : back) code.push_back(byte);
  return code;
}

Code jump(std::uint64_t from, std::uint64_t to) {
  Code code = {kJump, 0, 0, 0, 0};
  return aim(code, 1, from + kJumpSize, to) ? code : Code();
}

}  // namespace cuwhy
