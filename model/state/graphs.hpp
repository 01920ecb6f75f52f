// Graphs, their nodes and their executable forms.
#pragma once

#include "model/call.hpp"
#include "model/state/lifetime.hpp"

namespace cuwhy {

struct Graph : Lifetime {};

// Only nodes that the program added itself; those of a capture or a clone are never seen.
struct GraphNode : Lifetime {
  Address graph = 0;
};

struct GraphExec : Lifetime {
  Address graph = 0;
};

class GraphState {
 public:
  static bool follows(Api api);
  void apply(const Call& call, const Origin& origin);

  const Registry<Graph>& graphs() const { return graphs_; }
  const Registry<GraphNode>& nodes() const { return nodes_; }
  const Registry<GraphExec>& executables() const { return executables_; }

 private:
  Registry<Graph> graphs_;
  Registry<GraphNode> nodes_;
  Registry<GraphExec> executables_;
};

}  // namespace cuwhy
