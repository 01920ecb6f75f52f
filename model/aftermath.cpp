#include "model/aftermath.hpp"

#include "model/state.hpp"

namespace cuwhy {
namespace {

PendingLaunch pending(const RunningKernel& running, const State& state) {
  const Launch& launch = running.kernel->launch;
  const Kernel* kernel = state.code.kernel(launch.function);
  const auto words = std::span(launch.details.arguments)
                         .first(std::min<std::size_t>(launch.details.argument_count, kKeptKernelArguments));
  return {kernel ? kernel->symbol : "",
          running.kernel->origin,
          running.graph ? std::optional(running.graph->origin) : std::nullopt,
          launch.grid,
          launch.block,
          launch.shared_bytes,
          {words.begin(), words.end()}};
}

}  // namespace

Aftermath aftermath_of(const State& state) {
  Aftermath aftermath;
  for (const RunningKernel& running : state.kernels_of(state.launches.unfinished(std::nullopt)))
    aftermath.launches.push_back(pending(running, state));
  for (const RunningKernel& ended : state.kernels_of(state.launches.finished()))
    aftermath.launches.emplace_back(pending(ended, state)).waited_for = true;
  const auto add = [&](const auto& object) {
    aftermath.memory.push_back(
        {.start = object.address, .size = object.size, .made = object.made, .released = object.released});
    return false;
  };
  for (const auto& [address, allocation] : state.memory.allocations().live()) add(allocation);
  for (const auto& [address, mapping] : state.virtual_memory.mappings().live()) add(mapping);
  state.memory.allocations().last_released(add);
  state.virtual_memory.mappings().last_released(add);
  return aftermath;
}

}  // namespace cuwhy
