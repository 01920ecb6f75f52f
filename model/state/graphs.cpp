#include "model/state/graphs.hpp"

#include <algorithm>
#include <set>

#include "model/call_lists.hpp"
#include "model/state/streams.hpp"

namespace cuwhy {

bool adds_node(Api api) {
  const std::string_view name = name_of(api);
  return name.starts_with("cudaGraphAdd") && name.find("Node") != std::string_view::npos;
}

bool changes_edges(Api api) { return api == Api::cudaGraphAddDependencies || api == Api::cudaGraphRemoveDependencies; }

bool GraphState::follows(Api api) {
  using enum Api;
  return adds_node(api) || changes_edges(api) ||
         is_one_of(api, {cudaGraphCreate, cudaGraphClone, cudaStreamEndCapture, cudaGraphDestroy, cudaGraphDestroyNode,
                         cudaGraphInstantiate, cudaGraphInstantiateWithFlags, cudaGraphInstantiateWithParams,
                         cudaGraphExecDestroy, cudaStreamBeginCaptureToGraph});
}

void GraphState::apply(const Call& call, const Origin& origin, const CaptureState& captures) {
  switch (call.api()) {
    case Api::cudaGraphCreate: {
      Graph& graph = graphs_.add(call.value("*pGraph"), call.device, origin);
      graph.all_nodes_seen = graph.edges_known = true;
      break;
    }
    case Api::cudaStreamBeginCaptureToGraph:
      if (Graph* graph = graphs_.find_live(call.value("graph"))) graph->all_nodes_seen = false;
      break;
    case Api::cudaStreamEndCapture:
      end_capture(call, origin, captures);
      break;
    case Api::cudaGraphClone: {
      Graph& clone = graphs_.add(call.value("*pGraphClone"), call.device, origin);
      clone.node_count = nodes_in(call.value("originalGraph"));
      clone.edges_known = true;
      if (const Graph* original = live_graph(call.value("originalGraph"))) clone.edges_added = original->edges_added;
      break;
    }
    case Api::cudaGraphDestroy: {
      const Address graph = call.value("graph");
      graphs_.release(graph, origin);
      nodes_.release_if([&](const GraphNode& node) { return node.graph == graph; }, origin);
      break;
    }
    case Api::cudaGraphDestroyNode:
      destroy_node(call.value("node"), origin);
      break;
    case Api::cudaGraphAddDependencies:
    case Api::cudaGraphRemoveDependencies:
      change_edges(call, call.value("numDependencies"), origin);
      break;
    case Api::cudaGraphInstantiate:
    case Api::cudaGraphInstantiateWithFlags:
    case Api::cudaGraphInstantiateWithParams: {
      GraphExec& executable = executables_.add(call.value("*pGraphExec"), call.device, origin);
      executable.graph = call.value("graph");
      executable.node_count = nodes_in(executable.graph);
      break;
    }
    case Api::cudaGraphExecDestroy:
      executables_.release(call.value("graphExec"), origin);
      break;
    default:
      if (adds_node(call.api())) add_node(call, origin);
      break;
  }
}

void GraphState::end_capture(const Call& call, const Origin& origin, const CaptureState& captures) {
  const Address handle = call.value("*pGraph");
  if (!handle) return;
  // A capture into a given graph hands that graph back.
  Graph* graph = graphs_.find_live(handle);
  if (!graph) graph = &graphs_.add(handle, call.device, origin);
  if (const StreamCapture* capture = captures.of_stream(stream_of(call), call.thread)) {
    for (const auto& [stream, count] : capture->origin().progress) graph->node_count += count;
    if (capture->allocation) graph->memory_node = capture->allocation;
  }
}

void GraphState::add_node(const Call& call, const Origin& origin) {
  GraphNode& node = nodes_.add(call.value("*pGraphNode"), call.device, origin);
  node.graph = call.value("graph");
  Graph* graph = graphs_.find_live(node.graph);
  if (!graph) return;
  ++graph->node_count;
  if (is_one_of(call.api(), {Api::cudaGraphAddMemAllocNode, Api::cudaGraphAddMemFreeNode})) graph->memory_node = origin;
  const std::span<const Address> dependencies = items_of(call, "pDependencies[]");
  if (dependencies.size() != call.value("numDependencies")) graph->edges_known = false;
  node.edges.reserve(dependencies.size());
  for (const Address from : dependencies) node.edges.push_back({from, origin});
}

void GraphState::change_edges(const Call& call, std::size_t pairs, const Origin& origin) {
  Graph* graph = graphs_.find_live(call.value("graph"));
  if (!graph || pairs == 0) return;
  const bool adds = call.api() == Api::cudaGraphAddDependencies;
  if (adds) graph->edges_added = origin;
  const std::span<const Address> from = items_of(call, "from[]");
  const std::span<const Address> to = items_of(call, "to[]");
  if (from.size() < pairs || to.size() < pairs) {
    graph->edges_known = false;
    return;
  }
  for (std::size_t index = 0; index < pairs; ++index) {
    GraphNode* node = nodes_.find_live(to[index]);
    if (node && adds) node->edges.push_back({from[index], origin});
    if (node && !adds) std::erase_if(node->edges, [&](const Edge& edge) { return edge.from == from[index]; });
  }
}

void GraphState::apply_failure(const Call& call, const Origin& origin) {
  if (!changes_edges(call.api()) || call.error != cudaErrorInvalidValue || call.injected) return;
  Graph* graph = graphs_.find_live(call.value("graph"));
  const std::uint64_t pairs = call.value("numDependencies");
  if (!graph || pairs < 2 || !call.value("from") || !call.value("to")) return;
  const std::optional<std::size_t> done = pairs_done(call);
  if (done && *done < pairs) return change_edges(call, *done, origin);
  const bool refused_for_a_node = !done && graph->all_nodes_seen && call.has("from[]") && call.has("to[]");
  if (!refused_for_a_node) graph->edges_known = false;
}

void GraphState::destroy_node(Address handle, const Origin& origin) {
  const GraphNode* node = nodes_.find_live(handle);
  if (Graph* graph = node ? graphs_.find_live(node->graph) : nullptr; graph && graph->node_count) --graph->node_count;
  nodes_.release(handle, origin);
}

std::uint64_t GraphState::nodes_in(Address graph) const {
  const Graph* known = live_graph(graph);
  return known ? known->node_count : 0;
}

const Graph* GraphState::live_graph(Address handle) const {
  const auto found = graphs_.live().find(handle);
  return found == graphs_.live().end() ? nullptr : &found->second;
}

const GraphNode* GraphState::live_node(Address handle) const {
  const auto found = nodes_.live().find(handle);
  return found == nodes_.live().end() ? nullptr : &found->second;
}

const GraphNode* GraphState::source(const Edge& edge) const {
  const GraphNode* node = live_node(edge.from);
  // A node that is newer than the edge has only been given a destroyed one's address.
  return node && node->made.serial < edge.made.serial ? node : nullptr;
}

const Edge* GraphState::edge(Address from, Address to) const {
  const GraphNode* node = live_node(to);
  if (!node) return nullptr;
  const auto found = std::find_if(node->edges.begin(), node->edges.end(),
                                  [&](const Edge& edge) { return edge.from == from && source(edge); });
  return found == node->edges.end() ? nullptr : &*found;
}

std::optional<std::size_t> GraphState::pairs_done(const Call& call) const {
  const Graph* graph = live_graph(call.value("graph"));
  if (!graph || !graph->edges_known || !call.has("from[]") || !call.has("to[]")) return std::nullopt;
  const std::span<const Address> from = items_of(call, "from[]");
  const std::span<const Address> to = items_of(call, "to[]");
  const auto is_member = [&](Address handle) {
    const GraphNode* node = live_node(handle);
    return node && node->graph == graph->address;
  };
  for (std::size_t index = 0; index < from.size(); ++index) {
    if (!is_member(from[index]) || !is_member(to[index]) || from[index] == to[index]) return std::nullopt;
  }
  const bool adds = call.api() == Api::cudaGraphAddDependencies;
  std::set<std::pair<Address, Address>> taken;
  for (std::size_t index = 0; index < from.size(); ++index) {
    const bool there = edge(from[index], to[index]) != nullptr;
    if (there == adds || !taken.emplace(from[index], to[index]).second) return index;
  }
  return from.size();
}

}  // namespace cuwhy
