// Walks the program's stack by unwind rules that are looked up once: backtrace() would cost microseconds a call.
#pragma once

#include "interpose/thread_record.hpp"

namespace cuwhy {

// What cuwhy_enter leaves on the stack.
struct EntryFrame {
  std::array<std::uint64_t, kRegisterWords> registers;
  Address frame_pointer;
  Address return_address;

  // The arguments that were passed on the stack, which is also where the caller's frame ends.
  const std::uint64_t* stack_words() const { return &return_address + 1; }
};

// Fills `out` with return addresses, innermost first, and gives their number: 1 at least. It reads nothing outside
// `bounds`, so on a coroutine's own stack it gives just that one.
std::size_t unwind(const EntryFrame& frame, const StackBounds& bounds, std::span<Address> out);

// For when other code may have taken an unloaded object's addresses.
void forget_unwind_rules();

}  // namespace cuwhy
