// The driver's contexts, and each thread's stack of them.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "model/state/lifetime.hpp"

namespace cuwhy {

struct Context : Lifetime {
  bool primary = false;
  int retains = 0;
};

struct CurrentContext {
  Address handle = 0;  // 0 for the primary context that the runtime made current, whose handle it does not tell
  int device = 0;
  Origin since;
};

struct ThreadContexts {
  std::vector<CurrentContext> stack;
  std::optional<Origin> emptied;
  int device_below = 0;  // the thread's, before its stack had a context
};

// Whether the runtime makes its device's primary context current for the call, if the thread has none.
bool binds_context(const Function& function);

// On a real GPU, libraries and calls that change nothing else also make contexts current, unseen.
class ContextState {
 public:
  static constexpr std::size_t kRememberedThreads = 1 << 16;

  static bool follows(Api api);
  void apply(const Call& call, const Origin& origin);
  // For a call of the runtime's that binds_context.
  void bind(const Call& call, const Origin& origin);
  bool is_bound(const Call& call) const { return call.thread == bound_thread_ && call.api() != Api::cudaSetDevice; }

  // The device that has no context left after the call, which then frees all that is on it.
  std::optional<int> device_cleared_by(const Call& call) const;
  const Context* find(Address handle) const { return contexts_.find(handle); }
  const Context* live_primary(int device) const;
  bool is_primary_active(int device) const { return live_primary(device) || runtime_devices_.contains(device); }
  // The call that reset a device's primary context, which nothing has retained since.
  const Origin* reset_of(int device) const;
  // Null for none.
  const CurrentContext* current(std::uint32_t thread) const;
  // The one that was current when a stream or an event was made. Null where that is not known.
  const CurrentContext* home_of(Address handle) const;
  // Whether they are certainly two, though the runtime does not tell the handle of a primary context.
  bool differ(const CurrentContext& one, const CurrentContext& other) const;
  // The thread's device, if the call that was applied last pushed or popped a context.
  std::optional<int> new_device() const { return new_device_; }
  const std::map<std::uint32_t, ThreadContexts>& threads() const { return threads_; }
  const Registry<Context>& contexts() const { return contexts_; }

 private:
  ThreadContexts& stack_of(std::uint32_t thread);
  Context& primary(Address handle, int device, const Origin& origin);
  void push(const Call& call, Address handle, const Origin& origin);
  void pop(const Call& call, const Origin& origin);
  void release_primary(int device, const Origin& origin);

  Registry<Context> contexts_;
  std::map<std::uint32_t, ThreadContexts> threads_;
  std::unordered_map<Address, CurrentContext> homes_;
  std::set<int> runtime_devices_;  // whose primary contexts the runtime holds
  std::map<int, Origin> resets_;   // by device
  std::optional<int> new_device_;
  std::uint32_t bound_thread_ = 0;  // spares a loop of allocations the look-up
};

}  // namespace cuwhy
