// What a process's calls have built so far.
#pragma once

#include <deque>

#include "model/state/arrays.hpp"
#include "model/state/code.hpp"
#include "model/state/contexts.hpp"
#include "model/state/launches.hpp"
#include "model/state/library_handles.hpp"
#include "model/state/memory.hpp"
#include "model/state/streams.hpp"
#include "model/state/virtual_memory.hpp"

namespace cuwhy {

struct FailedCall {
  Call call;
  Origin origin;
  bool redone = false;  // a later call has put what this one asked for in the same variable
};

// A launch that may not have ended, or one of the kernels of a graph that may not have.
struct RunningKernel {
  const PastLaunch* kernel = nullptr;
  const PastLaunch* graph = nullptr;
};

class State {
 public:
  static constexpr std::size_t kRememberedFailures = 32;

  // Whether a successful call changes the State. The others need not be applied, which spares them a lock.
  static bool follows(Api api);
  void apply(const Call& call);
  // For a launch that a library made inside `outer`.
  void apply_inside(const Call& launch, const RawCall& outer);
  // In that order, and with each graph's kernels once.
  std::vector<RunningKernel> kernels_of(const std::vector<const PastLaunch*>& launched) const;
  // Makes this the State of a child: it keeps the registered code alone.
  void forked();

  MemoryState memory;
  ArrayState arrays;
  CodeState code;
  LaunchState launches;
  StreamState streams;
  ContextState contexts;
  VirtualMemory virtual_memory;
  LibraryHandles handles;
  std::deque<FailedCall> failures;  // the latest, oldest first
  // The call that started the driver, here or in a parent.
  std::optional<Origin> started;
  cudaError start_error = cudaSuccess;  // of that call, if the driver did not start
  bool started_before_fork = false;
  int runtime_version = 0;  // of the runtime that registered code last

 private:
  void apply_to_parts(const Call& call, const Origin& origin);

  std::uint64_t serial_ = 0;
};

// Whether a call of the runtime or the driver needs the driver to be running.
bool uses_driver(const Function& function);
// Whether the call starts it if it is not.
inline bool starts_driver(const Function& function) {
  return function.of_runtime() ? uses_driver(function) : function.api == Api::cuInit;
}
// A library starts it unseen.
inline bool may_start_driver(const Function& function) { return starts_driver(function) || function.of_library(); }
// Errors that every later call returns too: a kernel's fault, or a driver that could not start.
bool is_lasting(cudaError error);

}  // namespace cuwhy
