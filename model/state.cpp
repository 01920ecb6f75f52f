#include "model/state.hpp"

namespace cuwhy {

bool State::follows(Api api) {
  return api == Api::cudaDeviceReset || api == Api::cudaThreadExit || MemoryState::follows(api) ||
         ArrayState::follows(api) || CodeState::follows(api) || LaunchState::follows(api) || StreamState::follows(api);
}

void State::apply(const Call& call) {
  const Origin origin{call.api(), call.thread, ++serial_, call.stack};
  if (!started && starts_driver(*call.function) && !call.injected) started = origin;
  // A failed call can end a capture, or undo a texture's binding.
  streams.apply(call, origin);
  arrays.apply(call, origin);
  if (call.failed()) {
    if (failures.size() == kRememberedFailures) failures.pop_front();
    failures.push_back({call, origin});
    return;
  }
  memory.apply(call, origin);
  code.apply(call, origin);
  launches.apply(call, origin);
}

void State::forked() {
  State child;
  child.code = std::move(code);
  child.started = started;
  child.started_before_fork = started.has_value();
  *this = std::move(child);
}

bool starts_driver(const Function& function) {
  using enum Api;
  return !function.internal() && function.returns == Returns::Error &&
         !is_one_of(function.api, {cudaGetLastError, cudaPeekAtLastError, cudaRuntimeGetVersion, cudaDriverGetVersion,
                                   cudaConfigureCall, cudaSetupArgument});
}

}  // namespace cuwhy
