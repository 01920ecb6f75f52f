// A program built with -pg defines its own __gmon_start__, which hides the library's. That one starts the profiler by
// calling __monstartup, once, and does nothing when objects call it later.
#pragma once

namespace cuwhy {

// For the hook of __monstartup, with its return address: sends those later calls to `replacement`.
void take_over_gmon_start(const void* return_address, void (*replacement)());

}  // namespace cuwhy
