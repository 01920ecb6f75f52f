// Walks the program's stack by unwind rules that are looked up once: backtrace() would cost microseconds a call.
#pragma once

#include <span>

#include "interpose/entry.hpp"

namespace cuwhy {

struct StackBounds {
  Address low = 0;
  Address high = 0;

  bool holds(Address address) const { return address >= low && address < high; }
};

// Fills `out` with return addresses, innermost first, and gives their number: 1 at least. It reads nothing outside
// `bounds`, so on a coroutine's own stack it gives just that one.
std::size_t unwind(const EntryFrame& frame, const StackBounds& bounds, std::span<Address> out);

// For when other code may have taken an unloaded object's addresses.
void forget_unwind_rules();

}  // namespace cuwhy
