#include "model/state.hpp"

#include <set>

namespace cuwhy {
namespace {

// Which parts of the State a call concerns. It is worked out once, since each allocation asks.
struct Followers {
  bool memory, arrays, code, launches, streams, contexts, virtual_memory, handles;

  bool any() const { return memory || arrays || code || launches || streams || contexts || virtual_memory || handles; }
};

const Followers& followers_of(Api api) {
  static const auto table = [] {
    std::array<Followers, kApiCount> all{};
    for (std::size_t index = 0; index < kApiCount; ++index) {
      const auto each = static_cast<Api>(index);
      const bool resets = has_trait(each, Trait::Resets);
      all[index] = {resets || MemoryState::follows(each), resets || ArrayState::follows(each),
                    resets || CodeState::follows(each),   resets || LaunchState::follows(each),
                    resets || StreamState::follows(each), ContextState::follows(each),
                    VirtualMemory::follows(each),         LibraryHandles::follows(each)};
    }
    return all;
  }();
  return table[static_cast<std::size_t>(api)];
}

bool makes_good(const Call& call, const Call& failed) {
  const auto pointees = call.function->pointees;
  // The size tells a retry from another use of one function's local variable.
  return !pointees.empty() && pointees.front().role == PointeeRole::Out && call.word_at(0) == failed.word_at(0) &&
         call.get(&op::Allocate::size).value_or(0) == failed.get(&op::Allocate::size).value_or(0);
}

}  // namespace

bool State::follows(Api api) { return followers_of(api).any(); }

void State::apply(const Call& call) {
  const bool binds = !call.failed() && !contexts.is_bound(call) && binds_context(*call.function);
  if (started && !call.failed() && !binds && !follows(call.api())) return;
  const Origin origin{call.named(), call.thread, ++serial_, call.stack};
  const bool refused_flags = call.api() == Api::cuInit && call.error == cudaErrorInvalidValue;
  if (!started && starts_driver(*call.function) && !call.injected && !refused_flags) {
    started = origin;
    start_error = is_lasting(call.error) || call.api() == Api::cuInit ? call.error : cudaSuccess;
  }
  if (call.api() == Api::cudaRegisterFatBinary) runtime_version = call.runtime_version;
  if (binds) contexts.bind(call, origin);
  if (const auto device =
          call.is<op::ChangeContext>() && !call.failed() ? contexts.device_cleared_by(call) : std::nullopt) {
    RawCall reset = call;
    reset.function = find_function("cudaDeviceReset", reset.runtime_version);
    reset.device = static_cast<std::int16_t>(*device);
    apply_to_parts(Call(reset), origin);
  }
  apply_to_parts(call, origin);
}

void State::apply_to_parts(const Call& call, const Origin& origin) {
  const Followers& parts = followers_of(call.api());
  // A failed call can end a capture, or undo a texture's binding.
  if (parts.streams || call.failed()) streams.apply(call, origin);
  if (parts.arrays) arrays.apply(call, origin);
  if (call.failed()) {
    if (failures.size() == kRememberedFailures) failures.pop_front();
    failures.push_back({call, origin});
    return;
  }
  for (FailedCall& failed : failures) failed.redone = failed.redone || makes_good(call, failed.call);
  if (parts.memory) memory.apply(call, origin);
  if (parts.code) code.apply(call, origin, contexts.current(call.thread));
  if (parts.launches) launches.apply(call, origin);
  if (parts.contexts) contexts.apply(call, origin);
  if (parts.virtual_memory) virtual_memory.apply(call, origin);
  if (parts.handles) handles.apply(call, origin);
}

void State::apply_inside(const Call& launch, const RawCall& outer) {
  launches.apply(launch, {outer.named(), outer.thread, ++serial_, outer.stack});
}

std::vector<RunningKernel> State::kernels_of(const std::vector<const PastLaunch*>& launched) const {
  std::vector<RunningKernel> running;
  std::set<Address> graphs;
  for (const PastLaunch* launch : launched) {
    const std::span<const PastLaunch> kernels =
        launch->graph ? launches.kernels_of(launch->graph) : std::span<const PastLaunch>{};
    if (kernels.empty()) {
      if (!streams.captures().of_stream(launch->launch.stream, launch->origin.thread)) running.push_back({launch});
    } else if (graphs.insert(launch->graph).second) {
      for (const PastLaunch& kernel : kernels) running.push_back({&kernel, launch});
    }
  }
  return running;
}

void State::forked() {
  State child;
  child.launches.remember(launches.remembered());
  child.code = std::move(code);
  child.started = started;
  child.runtime_version = runtime_version;
  child.started_before_fork = started.has_value();
  *this = std::move(child);
}

bool uses_driver(const Function& function) {
  return !function.internal() && !function.of_library() && function.returns == Returns::Error &&
         !has_trait(function.named, Trait::Passive);
}

bool is_lasting(cudaError error) {
  const ErrorInfo* info = find_error(error);
  return info && info->lasting;
}

}  // namespace cuwhy
