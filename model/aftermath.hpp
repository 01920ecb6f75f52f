// What a process knew when a kernel's fault ended it. The GPU's core dump has the rest.
#pragma once

#include "model/cause.hpp"
#include "model/facts.hpp"
#include "model/incident.hpp"

namespace cuwhy {

class State;

// One of the last launches.
struct PendingLaunch {
  std::string kernel;  // mangled; empty where it is unknown, as inside a library
  Origin origin;       // for a graph's kernel, of the call that put it there
  std::optional<Origin> graph_launch;
  Dim3 grid;
  Dim3 block;
  std::uint64_t shared_bytes = 0;
  std::vector<std::uint64_t> words;  // as LaunchDetails::arguments
  // With dumps armed, a wait can succeed before the driver has met the fault.
  bool waited_for = false;
};

struct Aftermath {
  std::uint64_t calls = 0;
  std::vector<PendingLaunch> launches;
  std::vector<MemoryObject> memory;   // live, and then released, the latest first
  std::vector<PointerFact> mappings;  // of the process
  // What can be said with no dump. Only where no call of the program's may have met the fault.
  std::optional<Cause> guess;
  std::optional<int> error;  // where one of cuwhy's own calls met it
};

// Its launches and memory.
Aftermath aftermath_of(const State& state);

}  // namespace cuwhy
