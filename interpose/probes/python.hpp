// The lines of Python that led to this thread's call. A framework's own C++ frames tell its users little.
#pragma once

#include <optional>
#include <vector>

#include "model/stack.hpp"

namespace cuwhy {

inline constexpr std::size_t kMostPythonFrames = 48;

// Looks for CPython in the process, once. It uses the dynamic loader, so the caller must not hold the session's lock.
void find_python();

// The interpreter's state for this thread; 0 for none.
Address python_thread();
// Innermost first. It needs no GIL: frameworks release that around their calls, and taking it could deadlock.
std::optional<std::vector<Site>> python_stack();

}  // namespace cuwhy
