#include "model/state/graphs.hpp"

namespace cuwhy {
namespace {

bool adds_node(Api api) {
  const std::string_view name = name_of(api);
  return name.starts_with("cudaGraphAdd") && name.find("Node") != std::string_view::npos;
}

}  // namespace

bool GraphState::follows(Api api) {
  using enum Api;
  return adds_node(api) || is_one_of(api, {cudaGraphCreate, cudaGraphClone, cudaStreamEndCapture, cudaGraphDestroy,
                                           cudaGraphDestroyNode, cudaGraphInstantiate, cudaGraphInstantiateWithFlags,
                                           cudaGraphInstantiateWithParams, cudaGraphExecDestroy});
}

void GraphState::apply(const Call& call, const Origin& origin) {
  switch (call.api()) {
    case Api::cudaGraphCreate:
    case Api::cudaStreamEndCapture:
      // A capture into a given graph hands that graph back.
      if (const Address graph = call.value("*pGraph"); graph && !graphs_.find_live(graph)) {
        graphs_.add(graph, call.device, origin);
      }
      break;
    case Api::cudaGraphClone:
      graphs_.add(call.value("*pGraphClone"), call.device, origin);
      break;
    case Api::cudaGraphDestroy: {
      const Address graph = call.value("graph");
      graphs_.release(graph, origin);
      nodes_.release_if([&](const GraphNode& node) { return node.graph == graph; }, origin);
      break;
    }
    case Api::cudaGraphDestroyNode:
      nodes_.release(call.value("node"), origin);
      break;
    case Api::cudaGraphInstantiate:
    case Api::cudaGraphInstantiateWithFlags:
    case Api::cudaGraphInstantiateWithParams:
      executables_.add(call.value("*pGraphExec"), call.device, origin).graph = call.value("graph");
      break;
    case Api::cudaGraphExecDestroy:
      executables_.release(call.value("graphExec"), origin);
      break;
    default:
      if (adds_node(call.api())) nodes_.add(call.value("*pGraphNode"), call.device, origin).graph = call.value("graph");
      break;
  }
}

}  // namespace cuwhy
