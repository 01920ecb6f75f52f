// Graphs, and the executable graphs made from them. An unknown handle throws Unplayable.
#pragma once

#include <map>

#include "simulator/machine/handles.hpp"
#include "simulator/machine/work.hpp"

namespace cuwhy {

struct PlayedNode {
  Address graph = 0;
  Work work;
  std::vector<Address> dependencies;
  Address original = 0;  // in a clone
  std::map<int, AttributeValue> attributes;
};

// Counts of references to user objects.
using ObjectReferences = std::map<Address, std::uint64_t>;

struct PlayedGraph {
  std::vector<Address> nodes;  // in the order in which they were added
  ObjectReferences objects;
};

// A node as it was when its graph was instantiated.
struct Step {
  Address node = 0;
  Work work;
  std::vector<std::size_t> dependencies;  // indexes of earlier steps
  std::vector<Step> children;             // of a ChildWork
  bool enabled = true;
};

struct Executable {
  std::vector<Step> steps;
  std::uint64_t flags = 0;
  ObjectReferences objects;
};

class Graphs {
 public:
  explicit Graphs(Handles& handles) : handles_(handles) {}

  Address create();
  Address clone(Address original);
  // Returns the references that it and its children held.
  ObjectReferences destroy(Address handle);
  PlayedGraph& graph(Address handle);

  Address add_node(Address owner, Work work, const std::vector<Address>& dependencies);
  void destroy_node(Address handle);
  PlayedNode& node(Address handle);
  std::vector<Address> dependents(Address handle);

  // Each step comes after those that it depends on. Empty for a graph with a cycle.
  std::optional<std::vector<Step>> steps_of(Address handle);
  Address add_executable(Executable executable);
  Executable& executable(Address handle);
  void destroy_executable(Address handle) { executables_.erase(handle); }

 private:
  Handles& handles_;
  std::map<Address, PlayedGraph> graphs_;
  std::map<Address, PlayedNode> nodes_;
  std::map<Address, Executable> executables_;
};

}  // namespace cuwhy
