#include "interpose/simulation/simulated_call.hpp"

#include "interpose/aside.hpp"
#include "interpose/pointees.hpp"
#include "interpose/probes/python_places.hpp"
#include "interpose/running_call.hpp"
#include "interpose/session.hpp"

namespace cuwhy {

Word simulate(ThreadRecord& thread, const EntryFrame& frame, RawCall& call, const Stack* launch_place) {
  const bool returns_error = call.function->returns == Returns::Error;
  aside([&] {
    keep_lists(call, live_stack(thread, frame));
    WholeStack room;
    const std::span<const Address> stack = whole_stack(frame, thread.stack, launch_place, room);
    const bool had_python_place = call.stack.depth && is_python_place(call.stack.frames().back());
    call.stack.keep(stack);
    if (had_python_place) add_python_place(call.stack);
    session().simulate(call, stack, thread, [&] {
      if (thread.injected_error != cudaSuccess && returns_error) {
        read_result(call, with_injected_last_error(thread, call, result_for(call.error, call)));
      }
      if (!call.failed()) keep_results(call, live_stack(thread, frame));
    });
  });
  return returns_error ? result_for(call.error, call) : call.returned;
}

}  // namespace cuwhy
