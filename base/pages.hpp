// The address space of a process on x86-64 Linux.
#pragma once

#include <cstdint>

namespace cuwhy {

// An executable at a fixed address has its heap below this, where sizes and strides lie too. So a value of unknown type
// is taken for a host pointer only from here on.
inline constexpr std::uint64_t kLowestSurePointer = std::uint64_t{1} << 32;

inline constexpr std::uint64_t kPageSize = 4096;
// No program maps the lowest pages, so an address there is null plus an offset, or a number.
inline constexpr std::uint64_t kLowestMapping = 1 << 16;

}  // namespace cuwhy
