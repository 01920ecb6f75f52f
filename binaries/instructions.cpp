#include "binaries/instructions.hpp"

#include <capstone/capstone.h>

#include <algorithm>
#include <new>

// Capstone's static library refers to every architecture. Defining the others' entry points here keeps their tables,
// which each preloaded process would have to relocate, out of the link.
#define CUWHY_WITHOUT_ARCHITECTURE(name)                         \
  extern "C" cs_err name##_global_init() { return CS_ERR_ARCH; } \
  extern "C" cs_err name##_option() { return CS_ERR_ARCH; }
CUWHY_WITHOUT_ARCHITECTURE(AArch64)
CUWHY_WITHOUT_ARCHITECTURE(ARM)
CUWHY_WITHOUT_ARCHITECTURE(EVM)
CUWHY_WITHOUT_ARCHITECTURE(M680X)
CUWHY_WITHOUT_ARCHITECTURE(M68K)
CUWHY_WITHOUT_ARCHITECTURE(Mips)
CUWHY_WITHOUT_ARCHITECTURE(PPC)
CUWHY_WITHOUT_ARCHITECTURE(Sparc)
CUWHY_WITHOUT_ARCHITECTURE(SystemZ)
CUWHY_WITHOUT_ARCHITECTURE(TMS320C64x)
CUWHY_WITHOUT_ARCHITECTURE(XCore)

namespace cuwhy {
namespace {

bool in_group(const cs_insn& decoded, int group) {
  const auto* end = decoded.detail->groups + decoded.detail->groups_count;
  return std::find(static_cast<const std::uint8_t*>(decoded.detail->groups), end, group) != end;
}

Flow flow_of(const cs_insn& decoded) {
  if (decoded.id == X86_INS_NOP || decoded.id == X86_INS_INT3) return Flow::Padding;
  if (decoded.id == X86_INS_JMP) return Flow::Jump;
  if (in_group(decoded, CS_GRP_CALL)) return Flow::Call;
  if (in_group(decoded, CS_GRP_RET)) return Flow::Return;
  if (in_group(decoded, CS_GRP_JUMP) || in_group(decoded, CS_GRP_BRANCH_RELATIVE)) return Flow::ConditionalJump;
  return Flow::Next;
}

void read_operands(const cs_insn& decoded, Instruction& instruction) {
  const cs_x86& x86 = decoded.detail->x86;
  const bool branches =
      instruction.flow == Flow::Call || instruction.flow == Flow::Jump || instruction.flow == Flow::ConditionalJump;
  for (const auto& operand : std::span(x86.operands, x86.op_count)) {
    if (operand.type == X86_OP_IMM && branches) {
      instruction.direct = true;
      instruction.target = operand.imm;
      instruction.distance_size = decoded.size >= 5 ? 4 : 1;
      instruction.distance_offset = decoded.size - instruction.distance_size;
    } else if (operand.type == X86_OP_MEM && operand.mem.base == X86_REG_RIP) {
      instruction.target = instruction.end() + operand.mem.disp;
      instruction.distance_size = 4;
      instruction.distance_offset = x86.encoding.modrm_offset + 1;
    }
  }
  const auto& destination = x86.operands[0];
  if (decoded.id == X86_INS_MOV && x86.op_count == 2 && destination.type == X86_OP_MEM && destination.size == 4 &&
      destination.mem.disp == 0 && x86.operands[1].type == X86_OP_IMM) {
    instruction.stored_value = x86.operands[1].imm;
  }
}

}  // namespace

Decoder::Decoder() {
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle_) != CS_ERR_OK) throw std::bad_alloc();
  cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  decoded_ = cs_malloc(handle_);
  if (!decoded_) {
    cs_close(&handle_);
    throw std::bad_alloc();
  }
}

Decoder::~Decoder() {
  cs_free(decoded_, 1);
  cs_close(&handle_);
}

// No instruction is the start of another, so the only one that can start `code` is the last that sorts before it.
std::optional<Instruction> Decoder::recall(Bytes code, std::uint64_t address) const {
  const auto after = by_bytes_.upper_bound(as_text(code));
  if (after == by_bytes_.begin() || !as_text(code).starts_with(std::prev(after)->first)) return std::nullopt;
  Instruction instruction = std::prev(after)->second;
  if (instruction.target) *instruction.target += address - instruction.address;
  instruction.address = address;
  instruction.bytes = code.first(instruction.bytes.size());
  return instruction;
}

std::optional<Instruction> Decoder::decode(Bytes code, std::uint64_t address) {
  if (auto known = recall(code, address)) return known;
  const std::uint8_t* next = code.data();
  std::size_t left = code.size();
  std::uint64_t next_address = address;
  if (code.empty() || !cs_disasm_iter(handle_, &next, &left, &next_address, decoded_)) return std::nullopt;
  Instruction instruction{.address = address, .bytes = code.first(decoded_->size), .flow = flow_of(*decoded_)};
  read_operands(*decoded_, instruction);
  by_bytes_.emplace(as_text(instruction.bytes), instruction);
  return instruction;
}

std::vector<Instruction> Decoder::decode_all(Bytes code, std::uint64_t address) {
  std::vector<Instruction> instructions;
  while (const auto instruction = decode(code, address)) {
    instructions.push_back(*instruction);
    code = code.subspan(instruction->bytes.size());
    address = instruction->end();
  }
  return instructions;
}

}  // namespace cuwhy
