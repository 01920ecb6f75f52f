#include "simulator/calls/turn.hpp"

namespace cuwhy {
namespace {

void run_later(Machine& machine, const std::vector<Work>& works) {
  for (const Work& work : works) {
    if (const auto* host = std::get_if<HostWork>(&work)) {
      reinterpret_cast<void (*)(void*)>(host->parameters.function)(as_pointer(host->parameters.data));
      continue;
    }
    const std::lock_guard held(machine.lock);
    try {
      perform(machine, work);
    } catch (const Unplayable& reason) {
      machine.late_gap = reason.what();
    }
  }
}

}  // namespace

Gpu& Turn::gpu(int ordinal) const {
  if (ordinal < 0 || ordinal >= static_cast<int>(machine.gpus.size())) {
    throw Unplayable(fmt::format("there is no device {}.", ordinal));
  }
  return machine.gpus[ordinal];
}

void Turn::note(const std::string& text) const {
  if (machine.notes.insert(text).second) played.notes.push_back(text);
}

Piece& Turn::allocate(Use use, int device, std::uint64_t size) const {
  Piece& piece = machine.memory.allocate(use, device, size);
  piece.known_at = machine.launches;
  return piece;
}

Recording* Turn::recording() const {
  const StreamCapture* capture = state.streams.captures().of_stream(stream_of(call), call.thread);
  if (!capture) return nullptr;
  Recording& found = machine.recordings[capture->id];
  if (!found.graph) {
    // The State numbers a capture only after its first call, so its recording starts here.
    found.owns_graph = capture->graph == 0;
    found.graph = found.owns_graph ? machine.graphs.create() : capture->graph;
    found.stream_ends[capture->origin().key] = std::move(machine.first_dependencies[capture->origin().key]);
    machine.first_dependencies.erase(capture->origin().key);
  }
  return &found;
}

void Turn::submit(Work work) const {
  if (Recording* into = recording()) {
    std::vector<Address>& end = into->stream_ends[stream_key(stream_of(call), call.thread)];
    end = {machine.graphs.add_node(into->graph, std::move(work), end)};
    return;
  }
  std::vector<Work> works;
  works.push_back(std::move(work));
  run(std::move(works));
}

void Turn::run(std::vector<Work> works) const {
  auto next = works.begin();
  for (; next != works.end() && !std::holds_alternative<HostWork>(*next); ++next) perform(machine, *next);
  works.erase(works.begin(), next);
  if (works.empty()) return;
  played.callbacks.emplace_back([&owner = machine, rest = std::move(works)] { run_later(owner, rest); });
}

}  // namespace cuwhy
