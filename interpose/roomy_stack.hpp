// Reading debug information and writing a report take more stack than some programs give their threads.
#pragma once

#include <functional>

#include "interpose/thread_record.hpp"

namespace cuwhy {

inline constexpr std::size_t kStackNeeded = 256 << 10;

void run_on_own_stack(ThreadRecord& thread, const std::function<void()>& work);

// Runs `work` here if there is surely room, and else on a stack of the tracer's own.
template <class Work>
void with_room_on_stack(ThreadRecord& thread, const Work& work) {
  if (thread.stack.holds(thread.running_frame) && thread.running_frame - thread.stack.low >= kStackNeeded)
    return work();
  run_on_own_stack(thread, work);
}

}  // namespace cuwhy
