// Copies what a call's pointers lead to. A bad pointer only leaves its capture empty.
#pragma once

#include "interpose/thread_record.hpp"

namespace cuwhy {

// Asks the kernel for the bytes, so any address is safe. Leaves errno as it was.
bool read_memory(Address address, void* into, std::size_t size);

// Whether a successful call has surely written there: its first parameter, when that is its only result.
inline bool is_certain_result(const Function& function, const Capture& capture) {
  return capture.role == CaptureRole::Out && capture.pointer_offset == 0 &&
         (function.captures.size() == 1 || function.captures[1].role != CaptureRole::Out);
}

// `live_stack` is the part of this thread's stack that the program is using: it can be read with no system call.
void capture_inputs(Call& call, const StackBounds& live_stack);
void capture_results(Call& call, const StackBounds& live_stack);
// For a call that has not succeeded, whose lists may be unreadable. capture_results takes those of the others.
void capture_lists(Call& call, const StackBounds& live_stack);

}  // namespace cuwhy
