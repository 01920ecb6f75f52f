// Marks a call's stack with the Python frames that led to it, quickly enough for every launch.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "model/stack.hpp"

namespace cuwhy {

// Offsets in CPython's structures.
struct FrameLayout {
  std::string_view version;
  std::size_t top;                    // in the thread's state
  std::optional<std::size_t> nested;  // where that leads to a structure that has the frame
  std::size_t previous, code, instruction;
  std::size_t file, first_line;  // in the code, whose address may be given to other code
};

// Looks for a CPython whose frames it knows. It uses the dynamic loader.
void learn_python_layout();

extern constinit std::atomic<const FrameLayout*> python_layout;

void add_python_place_slowly(Stack& stack);
// Ends the stack with an address that stands for the thread's Python frames, if it has any and lacks one. The session
// is told of each new one.
inline void add_python_place(Stack& stack) {
  if (python_layout.load(std::memory_order_relaxed)) add_python_place_slowly(stack);
}

}  // namespace cuwhy
