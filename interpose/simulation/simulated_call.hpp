// The wrapper's way to the simulator, which it takes in place of the way to the runtime.
#pragma once

#include <functional>
#include <vector>

#include "interpose/entry.hpp"
#include "interpose/thread_record.hpp"

namespace cuwhy {

// The program's own functions that a played call has made due.
using Callbacks = std::vector<std::function<void()>>;

// Plays the call, has the session record it, and gives its result.
Word simulate(ThreadRecord& thread, const EntryFrame& frame, Call& call, const Stack* launch_place, Callbacks& due);
// For when the call has ended, since a callback can make calls of its own.
void run_callbacks(ThreadRecord& thread, const Callbacks& due);

}  // namespace cuwhy
