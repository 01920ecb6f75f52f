#include "model/state/graphs.hpp"

#include "model/state/streams.hpp"

namespace cuwhy {
namespace {

bool adds_node(Api api) {
  const std::string_view name = name_of(api);
  return name.starts_with("cudaGraphAdd") && name.find("Node") != std::string_view::npos;
}

}  // namespace

bool GraphState::follows(Api api) {
  using enum Api;
  return adds_node(api) ||
         is_one_of(api, {cudaGraphCreate, cudaGraphClone, cudaStreamEndCapture, cudaGraphDestroy, cudaGraphDestroyNode,
                         cudaGraphInstantiate, cudaGraphInstantiateWithFlags, cudaGraphInstantiateWithParams,
                         cudaGraphExecDestroy, cudaGraphAddDependencies});
}

void GraphState::apply(const Call& call, const Origin& origin, const CaptureState& captures) {
  switch (call.api()) {
    case Api::cudaGraphCreate:
      graphs_.add(call.value("*pGraph"), call.device, origin);
      break;
    case Api::cudaStreamEndCapture:
      end_capture(call, origin, captures);
      break;
    case Api::cudaGraphClone:
      graphs_.add(call.value("*pGraphClone"), call.device, origin).node_count = nodes_in(call.value("originalGraph"));
      break;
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
      if (Graph* graph = graphs_.find_live(call.value("graph"))) graph->edges_added = origin;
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
  }
}

void GraphState::add_node(const Call& call, const Origin& origin) {
  nodes_.add(call.value("*pGraphNode"), call.device, origin).graph = call.value("graph");
  if (Graph* graph = graphs_.find_live(call.value("graph"))) ++graph->node_count;
}

void GraphState::destroy_node(Address handle, const Origin& origin) {
  const GraphNode* node = nodes_.find_live(handle);
  if (Graph* graph = node ? graphs_.find_live(node->graph) : nullptr; graph && graph->node_count) --graph->node_count;
  nodes_.release(handle, origin);
}

std::uint64_t GraphState::nodes_in(Address graph) {
  const Graph* known = graphs_.find_live(graph);
  return known ? known->node_count : 0;
}

}  // namespace cuwhy
