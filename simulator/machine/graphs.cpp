#include "simulator/machine/graphs.hpp"

#include <set>

#include "simulator/machine/machine.hpp"

namespace cuwhy {

Address Graphs::create() {
  const Address handle = handles_.make();
  graphs_[handle] = {};
  return handle;
}

Address Graphs::clone(Address original) {
  const PlayedGraph& source = graph(original);
  const Address copy = create();
  std::map<Address, Address> twins;
  for (const Address handle : source.nodes) twins[handle] = handles_.make();
  for (const Address handle : source.nodes) {
    PlayedNode twin = node(handle);
    twin.graph = copy;
    twin.original = handle;
    for (Address& dependency : twin.dependencies) dependency = twins[dependency];
    if (auto* child = std::get_if<ChildWork>(&twin.work)) child->graph = clone(child->graph);
    nodes_[twins[handle]] = std::move(twin);
    graphs_[copy].nodes.push_back(twins[handle]);
  }
  return copy;
}

ObjectReferences Graphs::destroy(Address handle) {
  ObjectReferences held = graph(handle).objects;
  for (const Address member : graph(handle).nodes) {
    const auto* child = std::get_if<ChildWork>(&node(member).work);
    if (child && graphs_.contains(child->graph)) {
      for (const auto& [object, count] : destroy(child->graph)) held[object] += count;
    }
    nodes_.erase(member);
  }
  graphs_.erase(handle);
  return held;
}

PlayedGraph& Graphs::graph(Address handle) { return known(graphs_, handle, "graph"); }
PlayedNode& Graphs::node(Address handle) { return known(nodes_, handle, "graph node"); }
Executable& Graphs::executable(Address handle) { return known(executables_, handle, "executable graph"); }

Address Graphs::add_node(Address owner, Work work, const std::vector<Address>& dependencies) {
  PlayedGraph& parent = graph(owner);
  for (const Address dependency : dependencies) {
    if (node(dependency).graph != owner) throw Unplayable("it depends on a node of another graph.");
  }
  const Address handle = handles_.make();
  nodes_[handle] = {owner, std::move(work), dependencies};
  parent.nodes.push_back(handle);
  return handle;
}

void Graphs::destroy_node(Address handle) {
  PlayedGraph& parent = graph(node(handle).graph);
  std::erase(parent.nodes, handle);
  for (const Address other : parent.nodes) std::erase(node(other).dependencies, handle);
  nodes_.erase(handle);
}

std::vector<Address> Graphs::dependents(Address handle) {
  std::vector<Address> found;
  for (const Address other : graph(node(handle).graph).nodes) {
    for (const Address dependency : node(other).dependencies) {
      if (dependency == handle) found.push_back(other);
    }
  }
  return found;
}

std::optional<std::vector<Step>> Graphs::steps_of(Address handle) {
  const std::vector<Address>& members = graph(handle).nodes;
  std::map<Address, std::vector<std::size_t>> followers;
  std::vector<std::size_t> waiting(members.size());
  // Of the nodes that are ready the oldest goes first, so that two graphs that were built alike give like steps.
  std::set<std::size_t> ready;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const std::vector<Address>& dependencies = node(members[index]).dependencies;
    for (const Address dependency : dependencies) followers[dependency].push_back(index);
    waiting[index] = dependencies.size();
    if (dependencies.empty()) ready.insert(index);
  }
  std::vector<Step> steps;
  std::map<Address, std::size_t> positions;
  while (!ready.empty()) {
    const Address member = members[ready.extract(ready.begin()).value()];
    positions[member] = steps.size();
    Step& step = steps.emplace_back(Step{member, node(member).work});
    for (const Address dependency : node(member).dependencies) step.dependencies.push_back(positions[dependency]);
    if (const auto* child = std::get_if<ChildWork>(&step.work)) {
      auto children = steps_of(child->graph);
      if (!children) return std::nullopt;
      step.children = std::move(*children);
    }
    for (const std::size_t follower : followers[member]) {
      if (--waiting[follower] == 0) ready.insert(follower);
    }
  }
  return steps.size() == members.size() ? std::optional(std::move(steps)) : std::nullopt;
}

Address Graphs::add_executable(Executable executable) {
  const Address handle = handles_.make();
  executables_[handle] = std::move(executable);
  return handle;
}

}  // namespace cuwhy
