// Marks a call's stack with the Python frames that led to it, quickly enough for every launch.
#pragma once

#include <atomic>

#include "model/stack.hpp"

namespace cuwhy {

// Looks for a CPython whose frames it knows. It uses the dynamic loader.
void learn_python_layout();

extern constinit std::atomic<const struct FrameLayout*> python_layout;

void add_python_place_slowly(Stack& stack);
// Ends the stack with an address that stands for the thread's Python frames, if it has any and lacks one. The session
// is told of each new one.
inline void add_python_place(Stack& stack) {
  if (python_layout.load(std::memory_order_relaxed)) add_python_place_slowly(stack);
}

}  // namespace cuwhy
