#include "interpose/binding/profiled_program.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>

// The definition that wins in this process, which is the program's if it exports one.
extern "C" [[gnu::visibility("default")]] void __gmon_start__();
#include "model/pages.hpp"

namespace cuwhy {
namespace {

constexpr std::uintptr_t kLongestGmonStart = 128;

struct [[gnu::packed]] FarJump {
  unsigned char load_rax[2] = {0x48, 0xb8};
  void (*target)() = nullptr;
  unsigned char jump_to_rax[2] = {0xff, 0xe0};
};

}  // namespace

void take_over_gmon_start(const void* return_address, void (*replacement)()) {
  const auto entry = reinterpret_cast<std::uintptr_t>(&__gmon_start__);
  const std::uintptr_t progress = reinterpret_cast<std::uintptr_t>(return_address) - entry;
  if (progress < sizeof(FarJump) || progress > kLongestGmonStart) return;

  auto* page = reinterpret_cast<void*>(entry & ~(kPageSize - 1));
  const std::size_t size = entry % kPageSize + sizeof(FarJump);
  // Where this is refused, so is the redirection of any runtime, and the report says that.
  if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
  const FarJump jump{.target = replacement};
  std::memcpy(reinterpret_cast<void*>(entry), &jump, sizeof jump);
  mprotect(page, size, PROT_READ | PROT_EXEC);
}

}  // namespace cuwhy
