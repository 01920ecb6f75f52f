#include "interpose/late_faults.hpp"

#include <atomic>
#include <cstdlib>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "interpose/aside.hpp"
#include "interpose/session.hpp"

namespace cuwhy {
namespace {

constinit std::atomic<bool> has_launched = false;

std::set<Address> contexts_ended_by(const RawCall* ending, const DriverApi& driver) {
  std::set<Address> contexts;
  if (ending) {
    const Call call(*ending);
    contexts = {call.context ? *call.context : driver.primary_context(call.ordinal.value_or(call.device)).value_or(0)};
  } else {
    contexts = {driver.current_context().value_or(0)};
    for (int device = 0; device < driver.device_count().value_or(0); ++device)
      contexts.insert(driver.primary_context(device).value_or(0));
  }
  contexts.erase(0);
  return contexts;
}

}  // namespace

void expect_late_faults() {
  // Registered this late, it runs before the handlers in which the runtime lets go of its contexts.
  if (!has_launched.exchange(true)) std::atexit([] { aside([] { await_late_faults(nullptr); }); });
}

void await_late_faults(const RawCall* ending) {
  using namespace std::chrono_literals;
  if (!has_launched || !session().can_take_lock()) return;
  const DriverApi* driver = nullptr;
  bool may_be_busy = false;
  session().look([&](const State& state, const DriverApi* usable) {
    const bool only_lets_go =
        ending && ending->api() == Api::cuDevicePrimaryCtxRelease && !state.contexts.device_cleared_by(Call(*ending));
    driver = only_lets_go ? nullptr : usable;
    may_be_busy = !state.launches.unfinished(std::nullopt).empty();
  });
  if (!driver) return;
  // It takes the driver's thread some milliseconds to wake.
  std::this_thread::sleep_for(20ms);
  // A large dump takes many seconds, but a kernel that nobody has waited for may hold the GPU for good.
  for (const Address context : contexts_ended_by(ending, *driver)) {
    const cudaError error = driver->run_some_kernel(context, may_be_busy ? 1s : 120s);
    if (error == cudaErrorNotReady || error == cudaErrorMemoryAllocation) {
      add_note(
          fmt::format("a fault of the last kernels may have gone unseen: the GPU was too {} to run cuwhy's last check.",
                      error == cudaErrorNotReady ? "busy" : "full"));
    }
    if (!is_lasting(error)) continue;
    session().met_late_fault(error);
    // Calls can meet a fault while its dump is still being written, and the driver crashes if the process exits then.
    return std::this_thread::sleep_for(5s);
  }
}

}  // namespace cuwhy
