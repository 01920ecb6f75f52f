#include "simulator/machine/handles.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "model/pages.hpp"
#include "simulator/machine/host_memory.hpp"
#include "simulator/machine/program_memory.hpp"

namespace cuwhy {

Address Handles::make() {
  constexpr std::uint64_t kSpacing = 16;
  constexpr std::uint64_t kMostBytes = 1 << 30;
  if (!start_) {
    bytes_ = std::min(kMostBytes, address_space_limit() / 32 / kPageSize * kPageSize);
    void* mapped = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) throw Unplayable("this machine would not map the addresses for handles.");
    start_ = address_of(mapped);
  }
  return start_ + made_++ * kSpacing % bytes_;
}

}  // namespace cuwhy
