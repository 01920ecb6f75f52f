#include "model/state/launches.hpp"

#include <algorithm>

#include "model/copy.hpp"

namespace cuwhy {
namespace {

// Another thread's launch may have come after a wait began. It has finished for sure only after a second wait.
constexpr int kWaitsByOtherThreads = 2;

// cudaLaunch gives only the kernel, and leaves the rest as cudaConfigureCall set it.
void read_launch(const Call& call, Launch& launch) {
  const auto& given = call.as<op::Launch>();
  launch.function = call.kernel.value_or(0);
  launch.by_driver = call.function->of_driver();
  launch.details = given.details.value_or(LaunchDetails{});
  launch.cooperative = call.api() == Api::cudaLaunchCooperativeKernel || launch.details.cooperative != 0;
  if (!given.grid.field) return;
  launch.grid = given.grid.value_or(Dim3{});
  launch.block = given.block.value_or(Dim3{});
  launch.shared_bytes = given.shared_bytes.value_or(0);
  launch.stream = stream_of(call);
}

bool shapes_graph(Api api) {
  using enum Api;
  return is_one_of(api, {cudaStreamBeginCapture, cudaStreamBeginCaptureToGraph, cudaStreamEndCapture,
                         cudaGraphAddKernelNode, cudaGraphAddNode, cudaGraphInstantiate, cudaGraphInstantiateWithFlags,
                         cudaGraphInstantiateWithParams, cudaGraphDestroy, cudaGraphExecDestroy});
}

bool records_event(Api api) { return api == Api::cudaEventRecord || api == Api::cudaEventRecordWithFlags; }

}  // namespace

bool is_kernel_node(Api api) {
  using enum Api;
  return takes_any_node(api) ||
         is_one_of(api, {cudaGraphAddKernelNode, cudaGraphKernelNodeSetParams, cudaGraphExecKernelNodeSetParams});
}

bool LaunchState::follows(Api api) {
  return is_launch(api) || api == Api::cudaConfigureCall || api == Api::cudaGraphLaunch || records_event(api) ||
         is_wait(api) || shapes_graph(api);
}

void LaunchState::apply(const Call& call, const Origin& origin) {
  const Api api = call.api();
  if (is_launch(api)) {
    record_launch(call, origin);
  } else if (api == Api::cudaGraphLaunch) {
    PastLaunch& past = next_slot(call, origin).past;
    past.launch = {};
    past.launch.stream = stream_of(call);
    past.graph = call.executable.value_or(0);
  } else if (records_event(api)) {
    recorded_events_[events_recorded_++ % recorded_events_.size()] = {call.event.value_or(0), stream_of(call), origin};
  } else if (api == Api::cudaConfigureCall) {
    read_launch(call, configured_[call.thread]);
  } else if (is_wait(api)) {
    apply_wait(call, origin);
  } else if (shapes_graph(api)) {
    apply_graph(call, origin);
  }
}

std::optional<Launch> LaunchState::launch_of(const Call& call) const {
  return is_launch(call.api()) ? configuration_of(call) : std::nullopt;
}

std::optional<Launch> LaunchState::configuration_of(const Call& call) const {
  Launch launch;
  if (call.api() == Api::cudaLaunch) {
    const auto configured = configured_.find(call.thread);
    if (configured == configured_.end()) return std::nullopt;
    launch = configured->second;
  } else if (!call.get(&op::Launch::grid)) {
    return std::nullopt;
  }
  read_launch(call, launch);
  return launch;
}

std::vector<const PastLaunch*> LaunchState::unfinished(std::optional<int> device) const {
  std::vector<const PastLaunch*> launches;
  for (std::uint64_t number = settled_; number < launched_; ++number) {
    const Slot& slot = slots_[place_of(number)];
    if (slot.waits_needed > 0 && device.value_or(slot.past.device) == slot.past.device) launches.push_back(&slot.past);
  }
  return launches;
}

std::vector<const PastLaunch*> LaunchState::finished() const {
  std::vector<const PastLaunch*> launches;
  for (const Slot& slot : slots_) {
    if (slot.ended_well) launches.push_back(&slot.past);
  }
  return launches;
}

std::span<const PastLaunch> LaunchState::kernels_of(Address graph) const {
  const auto found = graphs_.find(graph);
  return found == graphs_.end() ? std::span<const PastLaunch>{} : found->second;
}

LaunchState::Slot& LaunchState::next_slot(const Call& call, const Origin& origin) {
  Slot& slot = slots_[place_of(launched_)];
  if (launched_++ - settled_ == slots_.size()) {
    ++settled_;
    forgotten_ += slot.waits_needed > 0 ? 1 : 0;
  }
  slot.waits_needed = kWaitsByOtherThreads;
  slot.ended_well = false;
  slot.past.graph = 0;
  slot.past.device = call.device;
  slot.past.origin = origin;
  return slot;
}

void LaunchState::record_launch(const Call& call, const Origin& origin) {
  Launch& launch = next_slot(call, origin).past.launch;
  if (call.api() == Api::cudaLaunch) {
    launch = configured_[call.thread];
    configured_.erase(call.thread);
  }
  read_launch(call, launch);
}

// With no mark, the call waited for the whole device.
void LaunchState::finish(const Call& call, const Origin& origin, const Mark* up_to) {
  for (std::uint64_t number = settled_; number < launched_; ++number) {
    Slot& slot = slots_[place_of(number)];
    const PastLaunch& past = slot.past;
    if (slot.waits_needed == 0 || past.device != call.device) continue;
    const bool same_thread = past.origin.thread == (up_to ? up_to->origin.thread : call.thread);
    if (up_to && (past.launch.stream != up_to->stream || past.origin.serial > up_to->origin.serial)) continue;
    if (up_to && up_to->stream == kPerThreadStream && !same_thread) continue;
    slot.waits_needed = same_thread ? 0 : slot.waits_needed - 1;
    // A reset succeeds after a fault too.
    slot.ended_well = slot.waits_needed == 0 && !is_one_of(call.api(), {Api::cudaDeviceReset, Api::cudaThreadExit});
    last_synchronization_ = origin;
  }
  while (settled_ < launched_ && slots_[place_of(settled_)].waits_needed == 0) ++settled_;
  if (settled_ == launched_) forgotten_ = 0;
}

void LaunchState::apply_wait(const Call& call, const Origin& origin) {
  using enum Api;
  if (settled_ == launched_) return;
  if (is_one_of(call.api(), {cudaEventSynchronize, cudaEventQuery})) {
    const Address event = call.event.value_or(0);
    const Mark* latest = nullptr;
    for (const Mark& mark : recorded_events_) {
      if (mark.event == event && (!latest || mark.origin.serial > latest->origin.serial)) latest = &mark;
    }
    if (latest) finish(call, origin, latest);
  } else if (is_one_of(call.api(), {cudaStreamSynchronize, cudaStreamQuery, cudaMemcpy})) {
    // Copies in the other directions may return before the stream has drained.
    if (call.api() == cudaMemcpy && (direction_of(call) != cudaMemcpyDeviceToHost || moves_nothing(call))) return;
    const Mark now{0, stream_of(call), origin};
    finish(call, origin, &now);
  } else {
    finish(call, origin, nullptr);
  }
}

void LaunchState::apply_graph(const Call& call, const Origin& origin) {
  switch (call.api()) {
    case Api::cudaStreamBeginCapture:
    case Api::cudaStreamBeginCaptureToGraph:
      captures_[stream_of(call)] = origin;
      break;
    case Api::cudaStreamEndCapture:
      end_capture(call);
      break;
    case Api::cudaGraphAddNode:
    case Api::cudaGraphAddKernelNode: {
      const std::optional<Launch> node = configuration_of(call);
      if (!node) break;
      std::vector<PastLaunch>& kernels = graphs_[call.graph.value_or(0)];
      if (kernels.size() < slots_.size()) kernels.push_back({*node, 0, call.device, origin});
      break;
    }
    case Api::cudaGraphDestroy:
    case Api::cudaGraphExecDestroy:
      graphs_.erase(call.graph.value_or(call.executable.value_or(0)));
      break;
    default: {
      const std::span<const PastLaunch> kernels = kernels_of(call.graph.value_or(0));
      graphs_[call.made.value_or(0)] = std::vector(kernels.begin(), kernels.end());
    }
  }
}

// What was launched during the capture has not run: it belongs to the graph.
void LaunchState::end_capture(const Call& call) {
  const Address stream = stream_of(call);
  const auto capture = captures_.find(stream);
  if (capture == captures_.end()) return;
  const Origin begun = capture->second;
  captures_.erase(capture);
  std::vector<PastLaunch> kernels;
  for (std::uint64_t number = settled_; number < launched_; ++number) {
    Slot& slot = slots_[place_of(number)];
    const PastLaunch& past = slot.past;
    const bool may_have_joined = past.origin.thread == begun.thread && past.launch.stream != kLegacyStream;
    if (past.origin.serial < begun.serial || (past.launch.stream != stream && !may_have_joined)) continue;
    if (!past.graph) kernels.push_back(past);
    if (past.launch.stream == stream) slot.waits_needed = 0;
  }
  graphs_[call.made.value_or(0)] = std::move(kernels);
}

}  // namespace cuwhy
