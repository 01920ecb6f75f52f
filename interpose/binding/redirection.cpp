#include "interpose/binding/redirection.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>

#include "base/pages.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

// Half of what a jump reaches, which leaves the rest for the runtime's own extent.
constexpr std::uintptr_t kReach = 1U << 30;
constexpr std::uintptr_t kSearchStep = 1U << 20;

// A function's stub is a Shortcut, its trampoline and a WayIn. Most fit one cache line.
// A call beneath the runtime's falls through to the trampoline, with no indirect jump.
struct [[gnu::packed]] Shortcut {
  unsigned char compare_rsp_with_fs[5] = {0x64, 0x48, 0x3b, 0x24, 0x25};
  std::int32_t place_of_untraced_below = 0;
  unsigned char jump_unless_below = 0x73;
  std::uint8_t trampoline_size = 0;
};
struct [[gnu::packed]] WayIn {
  unsigned char load_r11[2] = {0x49, 0xbb};
  Hook* hook = nullptr;
  unsigned char jump_through[2] = {0xff, 0x25};
  std::int32_t distance_to_entry_pointer = 0;
};
constexpr std::size_t kLine = 64;
constexpr std::size_t kLongestStub = 2 * kLine;
static_assert(sizeof(Shortcut) + kLongestTrampoline + sizeof(WayIn) <= kLongestStub);

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

void* map_within_reach(std::uintptr_t hint, std::uintptr_t code, std::size_t size) {
  void* start = mmap(reinterpret_cast<void*>(hint), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  if (std::max(address_of(start), code) - std::min(address_of(start), code) < kReach) return start;
  munmap(start, size);
  return nullptr;
}

// Looks below the code first: above a program is where its heap grows.
void* map_near(std::uintptr_t code, std::size_t size) {
  const std::uintptr_t page = code & ~(kPageSize - 1);
  for (std::uintptr_t distance = kSearchStep; distance < std::min(kReach, page); distance += kSearchStep) {
    if (void* start = map_within_reach(page - distance, code, size)) return start;
  }
  for (std::uintptr_t distance = kReach - kSearchStep; distance > 0; distance -= kSearchStep) {
    if (void* start = map_within_reach(page + distance, code, size)) return start;
  }
  throw InputError("there is no free memory near its code");
}

void protect(std::uintptr_t start, std::uintptr_t end, int protection) {
  start &= ~(kPageSize - 1);
  if (mprotect(reinterpret_cast<void*>(start), end - start, protection) != 0) {
    throw InputError(fmt::format("the system does not let its code be changed (mprotect: {})", std::strerror(errno)));
  }
}

bool memory_holds(const LoadedObject& object, std::uint64_t address, Bytes bytes) {
  const auto* segment = object.segment_of(address, bytes.size());
  return segment && (segment->p_flags & PF_X) && (segment->p_flags & PF_R) &&
         std::memcmp(reinterpret_cast<const void*>(object.bias + address), bytes.data(), bytes.size()) == 0;
}

// What another tool has written over the entry, as far as our own jump reaches. That tool's code returns past it.
std::vector<Instruction> other_tools_jump(const LoadedObject& object, const Redirection::Target& target,
                                          Decoder& decoder) {
  constexpr unsigned char kBreakpoint = 0xcc;
  const std::uintptr_t entry = object.bias + target.address;
  const Bytes code(reinterpret_cast<const unsigned char*>(entry), target.size);
  std::size_t size = 0;
  while (size < kJumpSize && size < code.size()) {
    const auto instruction =
        code[size] == kBreakpoint ? std::nullopt : decoder.decode(code.subspan(size), entry + size);
    if (!instruction) return {};
    size += instruction->bytes.size();
  }
  return movable_prologue(code, size, entry, decoder);
}

// Tools such as UCX patch the driver's entries too, with up to 14 bytes, and can move only what a prologue usually has.
// So one that comes later finds this before our jump: twice `sub $0, %rsp`.
constexpr std::array<unsigned char, 14> kLeadIn{0x48, 0x81, 0xec, 0, 0, 0, 0, 0x48, 0x81, 0xec, 0, 0, 0, 0};

std::vector<Instruction> prologue_of(const LoadedObject& object, const ElfFile& file, const Redirection::Target& target,
                                     Decoder& decoder) {
  constexpr std::size_t kLongestJump = kLeadIn.size() + kJumpSize;
  const Function& function = *target.hook.function;
  const Bytes code = file.from_address(target.address);
  const std::uintptr_t entry = object.bias + target.address;
  if (target.size > code.size() || !object.segment_of(target.address, target.size)) return {};
  if (!function.of_runtime() && !memory_holds(object, target.address, code.first(std::min(target.size, kJumpSize))))
    return other_tools_jump(object, target, decoder);
  std::vector<Instruction> prologue;
  if (function.of_driver() && target.size >= kLongestJump)
    prologue = movable_prologue(code, target.size, entry, decoder, kLongestJump);
  // A call would return into the trampoline, which no unwinder knows.
  if (prologue.empty() || std::ranges::count(prologue, Flow::Call, &Instruction::flow) > 0)
    prologue = movable_prologue(code, target.size, entry, decoder);
  if (prologue.empty()) return {};
  const std::size_t moved = prologue.back().end() - entry;
  const bool is_as_in_file =
      memory_holds(object, target.address, code.first(function.of_runtime() ? std::max(target.size, moved) : moved));
  return is_as_in_file ? prologue : std::vector<Instruction>();
}

// Those of a static runtime lie on both sides of its API, and call the driver when a thread or the process ends.
AddressRange with_private_functions(AddressRange code, std::uintptr_t bias, const ElfFile& file) {
  const SymbolTable symbols = file.symbols(SHT_SYMTAB);
  std::vector<AddressRange> own;
  // Up to the nearest others: its constructors lie apart, beyond the program's own code.
  AddressRange room{0, UINTPTR_MAX};
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const Elf64_Sym symbol = symbols[index];
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    const std::string_view name = symbols.name(symbol);
    const std::uintptr_t start = bias + symbol.st_value;
    if (name.starts_with("libcudart_static_") || name.starts_with("__cudart") || name.starts_with("_ZN6cudart")) {
      own.push_back({start, start + symbol.st_size});
    } else if (start < code.start) {
      room.start = std::max(room.start, start);
    } else if (start >= code.end) {
      room.end = std::min(room.end, start);
    }
  }
  for (const AddressRange& function : own) {
    if (function.start > room.start && function.end <= room.end)
      code = {std::min(code.start, function.start), std::max(code.end, function.end)};
  }
  return code;
}

}  // namespace

Redirection::Redirection(const LoadedObject& object, const ElfFile& file, std::span<const Target> targets,
                         Decoder& decoder)
    : bias_(object.bias) {
  const AddressRange code{bias_ + targets.front().address, bias_ + targets.back().address + targets.back().size};
  if (targets.front().hook.function->of_runtime()) runtimes_code_ = with_private_functions(code, bias_, file);
  const std::size_t size = kLine + targets.size() * kLongestStub;
  stubs_ = {map_near(code.start, size), Unmap{size}};
  auto* entry_pointer = static_cast<void (**)()>(stubs_.get());
  *entry_pointer = runtimes_code_ ? cuwhy_enter : cuwhy_enter_driver;
  const auto thread_offset =
      static_cast<std::int32_t>(address_of(&untraced_below) - address_of(__builtin_thread_pointer()));

  unsigned char* stub = static_cast<unsigned char*>(stubs_.get()) + kLine;
  for (const Target& target : targets) {
    // A second name for the same code is traced under the first.
    if (!patches_.empty() && patches_.back().address == target.address) continue;

    const std::vector<Instruction> prologue = prologue_of(object, file, target, decoder);
    unsigned char* original = stub + sizeof(Shortcut);
    const Code moved = prologue.empty() ? Code() : trampoline(prologue, address_of(original));
    unsigned char* way_in = original + moved.size();
    const bool has_room =
        !moved.empty() && prologue.back().end() - prologue.front().address >= kLeadIn.size() + kJumpSize;
    const std::size_t lead = has_room && target.hook.function->of_driver() ? kLeadIn.size() : 0;
    Code to_stub = jump(bias_ + target.address + lead, address_of(runtimes_code_ ? way_in : stub));
    if (moved.empty() || to_stub.empty()) {
      refused_.push_back(target.hook.function);
      continue;
    }
    to_stub.insert(to_stub.begin(), kLeadIn.begin(), kLeadIn.begin() + static_cast<std::ptrdiff_t>(lead));
    patches_.push_back({target.address, std::move(to_stub)});

    Hook& hook = hooks_.emplace_back(target.hook);
    hook.original = original;
    const std::uintptr_t end = address_of(way_in) + sizeof(WayIn);
    new (stub)
        Shortcut{.place_of_untraced_below = thread_offset, .trampoline_size = static_cast<std::uint8_t>(moved.size())};
    std::ranges::copy(moved, original);
    new (way_in)
        WayIn{.hook = &hook, .distance_to_entry_pointer = static_cast<std::int32_t>(address_of(entry_pointer) - end)};
    stub += end - address_of(stub) <= kLine ? kLine : kLongestStub;
  }
  protect(address_of(entry_pointer), address_of(entry_pointer) + size, PROT_READ | PROT_EXEC);
}

void Redirection::Unmap::operator()(void* start) const { munmap(start, size); }

bool Redirection::is_applied_to(const LoadedObject& object) const {
  return object.bias == bias_ && std::any_of(patches_.begin(), patches_.end(), [&](const Patch& patch) {
           return memory_holds(object, patch.address, patch.jump);
         });
}

void Redirection::apply(const LoadedObject& object) const {
  if (patches_.empty()) return;
  const std::uint64_t start = patches_.front().address;
  const std::uint64_t end = patches_.back().address + patches_.back().jump.size();
  const auto* segment = object.segment_of(start, end - start);
  if (!segment) throw InputError("its functions are not in one segment");

  // The pages stay executable throughout, since they also hold code of the program's own.
  protect(bias_ + start, bias_ + end, PROT_READ | PROT_WRITE | PROT_EXEC);
  for (const auto& patch : patches_) {
    std::memcpy(reinterpret_cast<void*>(bias_ + patch.address), patch.jump.data(), patch.jump.size());
  }
  protect(bias_ + start, bias_ + end, PROT_READ | PROT_EXEC | ((segment->p_flags & PF_W) ? PROT_WRITE : 0));
}

}  // namespace cuwhy
