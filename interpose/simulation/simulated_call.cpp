#include "interpose/simulation/simulated_call.hpp"

#include "interpose/capture.hpp"
#include "interpose/kept_errno.hpp"
#include "interpose/roomy_stack.hpp"
#include "interpose/running_call.hpp"
#include "interpose/session.hpp"

namespace cuwhy {

Word simulate(ThreadRecord& thread, const EntryFrame& frame, Call& call, const Stack* launch_place, Callbacks& due) {
  const KeptErrno kept;
  capture_lists(call, live_stack(thread, frame));
  WholeStack room;
  const std::span<const Address> stack = whole_stack(frame, thread.stack, launch_place, room);
  const bool returns_error = call.function->returns == Returns::Error;
  const auto complete_record = [&] {
    if (thread.injected_error != cudaSuccess && returns_error) {
      read_result(call, with_injected_last_error(thread, call, result_for(call.error, call)));
    }
    if (!call.failed()) capture_results(call, live_stack(thread, frame));
  };
  with_room_on_stack(thread, [&] { due = session().simulate(call, stack, thread, complete_record); });
  return returns_error ? result_for(call.error, call) : call.returned;
}

void run_callbacks(ThreadRecord& thread, const Callbacks& due) {
  // The driver would run them on a thread of its own, which has its own errno.
  const KeptErrno kept;
  thread.in_callback = true;
  for (const auto& callback : due) callback();
  thread.in_callback = false;
}

}  // namespace cuwhy
