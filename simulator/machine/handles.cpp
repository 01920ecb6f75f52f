#include "simulator/machine/handles.hpp"

#include <sys/mman.h>

#include <utility>

#include "simulator/machine/program_memory.hpp"

namespace cuwhy {

Address Handles::make() {
  constexpr std::uint64_t kSpacing = 16;
  // A little at a time, for a process under `ulimit -v`.
  constexpr std::uint64_t kBytes = 4 << 20;
  if (next_ == end_) {
    void* mapped = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) throw Unplayable("this machine would not map the addresses for handles.");
    next_ = address_of(mapped);
    end_ = next_ + kBytes;
  }
  return std::exchange(next_, next_ + kSpacing);
}

}  // namespace cuwhy
