// Kernel launches, in one form for all the calls that make one, and those that may still be running.
#pragma once

#include <bit>
#include <map>
#include <vector>

#include "model/launch_details.hpp"
#include "model/stack.hpp"

namespace cuwhy {

struct Launch {
  Address function = 0;  // for CodeState::kernel
  Dim3 grid;
  Dim3 block;
  std::uint64_t shared_bytes = 0;
  Address stream = 0;  // as stream_of gives it
  bool cooperative = false;
  bool by_driver = false;
  LaunchDetails details;
};

// A launch that the runtime accepted.
struct PastLaunch {
  Launch launch;
  Address graph = 0;  // for a cudaGraphLaunch, which has a stream and no function
  int device = 0;
  Origin origin;
};

inline bool is_launch(Api api) { return has_trait(api, Trait::Launches); }
// Those that can wait for a launch to end.
inline bool is_wait(Api api) { return has_trait(api, Trait::Waits); }
// Whether it is a launch that CUWHY_SYNC has laid a fault on.
inline bool is_pinned_fault(const Call& call) {
  return call.get(&op::Launch::details).value_or(LaunchDetails{}).fault != 0;
}
// The calls that can describe a kernel node.
bool is_kernel_node(Api api);

class LaunchState {
 public:
  static constexpr std::size_t kRememberedLaunches = 64;

  static bool follows(Api api);
  void apply(const Call& call, const Origin& origin);

  // Before the first launch. It also bounds the kernels that are kept of one graph.
  void remember(std::size_t launches) { slots_.resize(std::bit_ceil(launches)); }
  std::size_t remembered() const { return slots_.size(); }
  // For launches that are older than the remembered ones, and of which only the number is known.
  void skip(std::uint64_t count) { forgotten_ += count; }

  // Empty for a call that is no launch, and for a cudaLaunch that was not configured.
  std::optional<Launch> launch_of(const Call& call) const;
  // Also for a kernel node, and for cudaConfigureCall and the cluster occupancy queries.
  std::optional<Launch> configuration_of(const Call& call) const;

  // The remembered launches that no successful synchronization has waited for, oldest first.
  std::vector<const PastLaunch*> unfinished(std::optional<int> device) const;
  // Those that a synchronization has seen end well.
  std::vector<const PastLaunch*> finished() const;
  // How many more there may be, which later ones pushed out.
  std::uint64_t forgotten() const { return forgotten_; }
  // The latest successful call that waited for a launch.
  const std::optional<Origin>& last_synchronization() const { return last_synchronization_; }
  // The first kernels that were captured or added to an executable graph.
  std::span<const PastLaunch> kernels_of(Address graph) const;

 private:
  struct Slot {
    PastLaunch past;
    int waits_needed = 0;  // 0 once it has finished, or was captured
    bool ended_well = false;
  };

  // A point in a stream.
  struct Mark {
    Address event = 0;
    Address stream = 0;
    Origin origin;
  };

  std::size_t place_of(std::uint64_t number) const { return number & (slots_.size() - 1); }
  Slot& next_slot(const Call& call, const Origin& origin);
  void record_launch(const Call& call, const Origin& origin);
  void finish(const Call& call, const Origin& origin, const Mark* up_to);
  void apply_wait(const Call& call, const Origin& origin);
  void apply_graph(const Call& call, const Origin& origin);
  void end_capture(const Call& call);

  std::map<std::uint32_t, Launch> configured_;  // by thread: from cudaConfigureCall, until its cudaLaunch
  std::vector<Slot> slots_ = std::vector<Slot>(kRememberedLaunches);
  std::uint64_t launched_ = 0;
  std::uint64_t settled_ = 0;  // the launches before this one have finished or are forgotten
  std::uint64_t forgotten_ = 0;
  std::optional<Origin> last_synchronization_;
  std::array<Mark, 8> recorded_events_;
  std::uint64_t events_recorded_ = 0;
  std::map<Address, Origin> captures_;                 // by stream
  std::map<Address, std::vector<PastLaunch>> graphs_;  // by graph, and by executable graph
};

}  // namespace cuwhy
