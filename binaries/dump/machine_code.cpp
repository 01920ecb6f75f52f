// NVIDIA publishes no encoding. tests/locate/test_machine_code.py holds this one to what nvdisasm prints.
#include "binaries/dump/machine_code.hpp"

#include <algorithm>

namespace cuwhy {
namespace {

using Action = Incident::Action;
using Space = DumpedFault::Space;

constexpr unsigned kZeroRegister = 255;
constexpr unsigned kUniformRegisters = 63;
constexpr unsigned kTruePredicate = 7;
constexpr std::uint64_t kLongestRun = 256 * kInstructionBytes;

class Instruction {
 public:
  Instruction(Bytes code, std::uint64_t at) {
    // Past the end it is all zeros, which is no opcode.
    if (at < code.size() && code.size() - at >= sizeof word_) std::memcpy(&word_, &code[at], sizeof word_);
  }

  std::uint32_t bits(unsigned first, unsigned count) const {
    return static_cast<std::uint32_t>(word_ >> first) & static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
  }
  std::int64_t signed_bits(unsigned first, unsigned count) const {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(word_ >> first) << (64 - count)) >> (64 - count);
  }
  unsigned opcode() const { return bits(0, 9); }
  bool is_one_of(std::initializer_list<unsigned> opcodes) const { return std::ranges::count(opcodes, opcode()) > 0; }
  unsigned guard() const { return bits(12, 3); }
  unsigned target() const { return bits(16, 8); }
  unsigned source() const { return bits(24, 8); }

 private:
  __uint128_t word_ = 0;
};

struct MemoryOpcode {
  unsigned opcode;
  Action action;
  Space space;
};

constexpr auto kMemoryOpcodes = std::to_array<MemoryOpcode>({
    {0x180, Action::Read, Space::Generic},
    {0x181, Action::Read, Space::Global},
    {0x183, Action::Read, Space::Local},
    {0x184, Action::Read, Space::Shared},
    {0x185, Action::Write, Space::Generic},
    {0x186, Action::Write, Space::Global},
    {0x187, Action::Write, Space::Local},
    {0x188, Action::Write, Space::Shared},
    {0x18a, Action::Update, Space::Generic},
    {0x18c, Action::Update, Space::Shared},
    {0x18e, Action::Update, Space::Global},
    {0x1a8, Action::Update, Space::Global},
    {0x1a6, Action::Update, Space::Global},
    {0x1a3, Action::Update, Space::Global},
});

std::uint32_t bytes_of(const Instruction& instruction, Action action) {
  constexpr std::array<std::uint32_t, 8> kMoved{1, 1, 2, 2, 4, 8, 16, 0};
  constexpr std::array<std::uint32_t, 8> kUpdated{4, 4, 8, 4, 4, 8, 8, 0};
  constexpr std::array<std::uint32_t, 16> kUpdatedReals{4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8};
  if (instruction.is_one_of({0x1a6, 0x1a3})) return kUpdatedReals.at(instruction.bits(73, 4));
  return (action == Action::Update ? kUpdated : kMoved).at(instruction.bits(73, 3));
}

std::optional<DumpedFault::Access> access_of(const Instruction& instruction) {
  const auto* known = std::ranges::find(kMemoryOpcodes, instruction.opcode(), &MemoryOpcode::opcode);
  const std::uint32_t bytes = known == kMemoryOpcodes.end() ? 0 : bytes_of(instruction, known->action);
  return bytes ? std::optional(DumpedFault::Access{known->action, known->space, bytes}) : std::nullopt;
}

struct Registers {
  bool uniform = false;
  unsigned first = 0;
  unsigned count = 0;

  bool overlaps(const Registers& other) const {
    return uniform == other.uniform && count && other.count && first < other.first + other.count &&
           other.first < first + count;
  }
};

// The most that it may write. Empty for an instruction that is not known, and for a call.
std::optional<Registers> written_by(const Instruction& instruction, int architecture) {
  const auto general = [&](unsigned count) {
    return Registers{false, instruction.target(), instruction.target() == kZeroRegister ? 0 : count};
  };
  // Comparisons, fences, barriers, branches, stores and reductions.
  if (instruction.is_one_of({0x00b, 0x00c, 0x01c, 0x02a, 0x034, 0x08c, 0x102, 0x118, 0x11a,
                             0x11d, 0x141, 0x145, 0x146, 0x147, 0x148, 0x14d, 0x185, 0x186,
                             0x187, 0x188, 0x18e, 0x18f, 0x192, 0x1a6, 0x1ab, 0x1ae, 0x1af})) {
    return Registers{};
  }
  if (instruction.is_one_of({0x082, 0x087, 0x090, 0x091, 0x092, 0x096, 0x099, 0x0a4, 0x0ca, 0x1c2, 0x1c3}))
    return Registers{true, instruction.target(), architecture < 100 ? 1U : 2U};
  if (instruction.is_one_of({0x097, 0x0a5})) return Registers{true, instruction.target(), 2};
  if (instruction.is_one_of({0x002, 0x003, 0x006, 0x007, 0x008, 0x010, 0x011, 0x012, 0x013, 0x016, 0x017, 0x019,
                             0x020, 0x021, 0x023, 0x024, 0x027, 0x030, 0x031, 0x032, 0x035, 0x036, 0x03e, 0x045,
                             0x046, 0x048, 0x100, 0x101, 0x104, 0x105, 0x106, 0x108, 0x109, 0x119, 0x189})) {
    // Some of these gained a form of 64 bits.
    return general(architecture >= 120 && instruction.is_one_of({0x002, 0x007, 0x017, 0x035}) ? 2 : 1);
  }
  if (instruction.is_one_of({0x005, 0x025, 0x028, 0x029, 0x02b, 0x110, 0x111, 0x112, 0x14e})) return general(2);
  const unsigned loaded = (bytes_of(instruction, Action::Read) + 3) / 4;
  if (loaded && instruction.is_one_of({0x0b9, 0x1ac})) return Registers{true, instruction.target(), loaded};
  if (loaded && instruction.is_one_of({0x182})) return general(loaded);
  const std::optional<DumpedFault::Access> access = access_of(instruction);
  return access ? std::optional(general((access->bytes + 3) / 4)) : std::nullopt;
}

bool may_write_predicate(const Instruction& instruction, unsigned predicate) {
  const bool has_none = instruction.is_one_of({0x002, 0x005, 0x007, 0x008, 0x016, 0x019, 0x020, 0x021, 0x023, 0x028,
                                               0x029, 0x02b, 0x082, 0x0b9, 0x118, 0x141, 0x145, 0x147, 0x14d, 0x182,
                                               0x183, 0x184, 0x185, 0x186, 0x187, 0x188, 0x192, 0x1ab, 0x1ac});
  const bool has_one = instruction.is_one_of({0x011, 0x012, 0x024, 0x025, 0x181});
  return !has_none && (instruction.bits(81, 3) == predicate || (!has_one && instruction.bits(84, 3) == predicate));
}

// An address is general * scale + uniform + offset.
struct Operand {
  Registers general, uniform;
  unsigned scale = 1;
  std::int64_t offset = 0;
};

std::optional<Operand> operand_of(const Instruction& instruction, int architecture) {
  const std::optional<DumpedFault::Access> access = access_of(instruction);
  if (!access || access->space == Space::Local) return std::nullopt;
  const bool has_uniform = instruction.bits(91, 1);
  const bool is_zero = instruction.source() == kZeroRegister;
  Operand operand{.general = {false, instruction.source(), is_zero ? 0U : 1U},
                  .offset = instruction.signed_bits(40, 24)};
  if (access->space == Space::Shared) {
    if (access->action == Action::Update) return std::nullopt;
    const unsigned uniform = instruction.bits(access->action == Action::Read ? 32 : 64, 8);
    if (has_uniform) operand.uniform = {true, uniform, uniform < kUniformRegisters ? 1U : 0U};
    operand.scale = std::array{1U, 4U, 8U, 16U}.at(instruction.bits(78, 2));
    return operand;
  }
  // From sm_80 on, the uniform register mostly holds a descriptor, which does not change the address.
  const bool is_descriptor = architecture >= 80 && instruction.bits(access->action == Action::Update ? 71 : 76, 1);
  const bool is_wide = instruction.bits(72, 1) || architecture >= 120;
  if (is_zero || !is_wide || (has_uniform && !is_descriptor)) return std::nullopt;
  operand.general.count = 2;
  if (!has_uniform && instruction.is_one_of({0x180, 0x185})) operand.offset = instruction.signed_bits(32, 32);
  return operand;
}

std::uint64_t branch_target(const Instruction& branch, std::uint64_t at, int architecture) {
  const std::int64_t words = branch.signed_bits(34, 48);
  return at + kInstructionBytes + 4 * (architecture >= 90 ? words * 256 + branch.target() : words);
}

// Whether some jump leads into (first, last] from outside.
bool has_other_way_in(Bytes code, std::uint64_t first, std::uint64_t last, int architecture) {
  for (std::uint64_t at = 0; at < code.size(); at += kInstructionBytes) {
    const Instruction instruction(code, at);
    if (instruction.is_one_of({0x149, 0x14a, 0x14c, 0x158, 0x159})) return true;  // to a place that is computed
    if (instruction.opcode() != 0x147 || (at >= first && at <= last)) continue;
    const std::uint64_t target = branch_target(instruction, at, architecture);
    if (target > first && target <= last) return true;
  }
  return false;
}

std::optional<std::uint64_t> value_of(const Registers& wanted, Bytes file) {
  std::uint64_t value = 0;
  if (wanted.count == 0) return value;
  if (4 * (std::size_t{wanted.first} + wanted.count) > file.size()) return std::nullopt;
  std::memcpy(&value, &file[4 * std::size_t{wanted.first}], 4 * std::size_t{wanted.count});
  return value;
}

}  // namespace

bool MachineCode::is_trap(std::uint64_t at) const { return Instruction(code_, at).opcode() == 0x15c; }

std::optional<DumpedFault::Access> MachineCode::access_at(std::uint64_t at) const {
  constexpr unsigned kStackPointer = 1;
  const Instruction instruction(code_, at);
  std::optional<DumpedFault::Access> access = access_of(instruction);
  if (access && access->space == Space::Local && instruction.source() == kStackPointer && !instruction.bits(91, 1))
    access->space = Space::Stack;
  return access;
}

bool MachineCode::keeps_address(std::uint64_t at, std::uint64_t now) const {
  const Instruction access(code_, at);
  const std::optional<Operand> operand = operand_of(access, architecture_);
  if (!operand || now < at || now - at > kLongestRun) return false;
  for (std::uint64_t next = at; next < now; next += kInstructionBytes) {
    const Instruction instruction(code_, next);
    const std::optional<Registers> written = written_by(instruction, architecture_);
    if (!written || written->overlaps(operand->general) || written->overlaps(operand->uniform)) return false;
    if (access.guard() != kTruePredicate && may_write_predicate(instruction, access.guard())) return false;
  }
  return !has_other_way_in(code_, at, now, architecture_);
}

std::optional<Address> MachineCode::address_at(std::uint64_t at, const ThreadRegisters& registers) const {
  const Instruction access(code_, at);
  const std::optional<Operand> operand = operand_of(access, architecture_);
  if (!operand) return std::nullopt;
  const auto guard = access.guard() == kTruePredicate ? 1 : value_of({false, access.guard(), 1}, registers.predicates);
  const auto general = value_of(operand->general, registers.general);
  const auto uniform = value_of(operand->uniform, registers.uniform);
  if (!guard || (*guard != 0) == (access.bits(15, 1) != 0) || !general || !uniform) return std::nullopt;
  return *general * operand->scale + *uniform + operand->offset;
}

std::optional<Literal> MachineCode::literal_in(unsigned number, std::uint64_t at) const {
  enum Form : std::uint8_t { Register = 1, ValueLast, ConstantLast, Value, Constant, Uniform, UniformLast };
  Registers wanted{false, number, 1};
  for (std::uint64_t step = kInstructionBytes; step <= std::min(at, kLongestRun); step += kInstructionBytes) {
    const Instruction move(code_, at - step);
    const std::optional<Registers> written = written_by(move, architecture_);
    if (!written) return std::nullopt;
    if (!written->overlaps(wanted)) continue;
    if (move.guard() != kTruePredicate || has_other_way_in(code_, at - step, at, architecture_)) return std::nullopt;
    const unsigned form = move.bits(9, 3);
    const bool loads = move.is_one_of({0x0b9}) || (move.is_one_of({0x182, 0x1ac}) && move.source() == kZeroRegister);
    // A product with zero, plus the value, is the compiler's other way to move it.
    const bool adds = move.is_one_of({0x024, 0x031, 0x035}) && move.source() == kZeroRegister;
    if (!loads && !adds && !move.is_one_of({0x002, 0x082})) return std::nullopt;
    const std::uint64_t part = 4 * std::uint64_t{wanted.first - written->first};
    if (loads || form == (adds ? ConstantLast : Constant))
      return Literal{move.bits(54, 5), (move.opcode() == 0x1ac ? move.bits(37, 16) : move.bits(38, 16)) + part};
    if (part != 0) return std::nullopt;
    if (form == (adds ? ValueLast : Value)) return Literal{std::nullopt, at - step, move.bits(32, 32)};
    if (form != Register && form != (adds ? UniformLast : Uniform)) return std::nullopt;
    wanted = {form != Register, move.bits(adds && form == Register ? 64 : 32, 8), 1};
  }
  return std::nullopt;
}

}  // namespace cuwhy
