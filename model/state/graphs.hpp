// Graphs, their nodes and their executable forms.
#pragma once

#include "model/call.hpp"
#include "model/state/captures.hpp"
#include "model/state/lifetime.hpp"

namespace cuwhy {

struct Graph : Lifetime {
  std::uint64_t node_count = 0;       // of those that were seen
  std::optional<Origin> edges_added;  // the latest cudaGraphAddDependencies, which alone can close a cycle
};

// Only nodes that the program added itself; those of a capture or a clone are never seen.
struct GraphNode : Lifetime {
  Address graph = 0;
};

struct GraphExec : Lifetime {
  Address graph = 0;
  std::uint64_t node_count = 0;
};

class GraphState {
 public:
  static bool follows(Api api);
  void apply(const Call& call, const Origin& origin, const CaptureState& captures);

  const Registry<Graph>& graphs() const { return graphs_; }
  const Registry<GraphNode>& nodes() const { return nodes_; }
  const Registry<GraphExec>& executables() const { return executables_; }

 private:
  void end_capture(const Call& call, const Origin& origin, const CaptureState& captures);
  void add_node(const Call& call, const Origin& origin);
  void destroy_node(Address handle, const Origin& origin);
  std::uint64_t nodes_in(Address graph);

  Registry<Graph> graphs_;
  Registry<GraphNode> nodes_;
  Registry<GraphExec> executables_;
};

}  // namespace cuwhy
