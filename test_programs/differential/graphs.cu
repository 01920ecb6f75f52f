// The shape of graphs: every call that takes a list of nodes, and the cycles that edges make.
// Each mistake here can be proven, so a simulated run must make the same calls with the same results.
// SIMULATED: exactly
#include <algorithm>
#include <vector>

#include "generator.h"

static __global__ void tick() {}
static __device__ char symbol[64];
static void CUDART_CB host_function(void*) {}

namespace {

using Nodes = std::vector<cudaGraphNode_t>;

// The memory nodes come last.
enum NodeType {
  kKernel,
  kCopy,
  kLinearCopy,
  kToSymbol,
  kFromSymbol,
  kFill,
  kHost,
  kChild,
  kRecord,
  kWait,
  kAny,
  kEmpty,
  kAllocate,
  kFree
};

struct Fixtures {
  char* device = nullptr;
  char* pinned = nullptr;
  cudaEvent_t event = nullptr;
  cudaStream_t stream = nullptr;

  Fixtures() {
    SETUP(cudaMalloc(&device, 4096));
    SETUP(cudaMallocHost(&pinned, 4096));
    SETUP(cudaEventCreate(&event));
    SETUP(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }
};

cudaGraphNode_t empty_node(cudaGraph_t graph) {
  cudaGraphNode_t node = nullptr;
  SETUP(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
  return node;
}

cudaMemAllocNodeParams allocation() {
  cudaMemAllocNodeParams parameters{};
  parameters.poolProps.allocType = cudaMemAllocationTypePinned;
  parameters.poolProps.location = {cudaMemLocationTypeDevice, 0};
  parameters.bytesize = 64;
  return parameters;
}

class Scene {
 public:
  Scene(Generator& generator, const Fixtures& fixtures) : g_(generator), f_(fixtures) {
    graph_ = new_graph();
    other_ = new_graph();
    foreign_ = empty_node(other_);
    for (auto count = g_.percent(4) ? g_.between(20, 70) : g_.between(2, 4); count > 0; --count) {
      nodes_.push_back(empty_node(graph_));
    }
  }

  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  ~Scene() {
    for (cudaGraph_t graph : graphs_) SETUP(cudaGraphDestroy(graph));
  }

  void play() {
    for (auto steps = g_.between(6, 24); steps > 0 && !marked_; --steps) {
      const auto kind = g_.below(100);
      if (kind < 36) {
        add_node();
      } else if (kind < 78) {
        change_edges(kind < 62);
      } else if (kind < 83) {
        destroy_node();
      } else if (kind < 88) {
        copy_graph();
      } else if (kind < 93) {
        capture();
      } else {
        instantiate();
      }
    }
    instantiate();
  }

 private:
  cudaGraph_t new_graph() {
    SETUP(cudaGraphCreate(&graphs_.emplace_back(), 0));
    return graphs_.back();
  }

  // Different nodes of the graph.
  Nodes some_nodes(std::size_t most) {
    Nodes picked = nodes_;
    for (std::size_t index = 1; index < picked.size(); ++index) std::swap(picked[index], picked[g_.below(index + 1)]);
    picked.resize(std::min(most, picked.size()));
    return picked;
  }

  // Call it last before the generated call, or a new node gets the destroyed one's address.
  cudaGraphNode_t stray_node() {
    const auto kind = g_.below(has_memory_nodes_ ? 3 : 4);
    if (kind < 2) return kind == 0 ? nullptr : foreign_;
    const cudaGraphNode_t node = empty_node(kind == 2 ? new_graph() : graph_);
    SETUP(kind == 2 ? cudaGraphDestroy(graphs_.back()) : cudaGraphDestroyNode(node));
    if (kind == 2) graphs_.pop_back();
    return node;
  }

  const cudaGraphNode_t* mostly(const Nodes& list) { return g_.percent(96) ? list.data() : nullptr; }

  void add_node() {
    const auto type = static_cast<NodeType>(g_.below(g_.percent(40) ? kFree + 1 : kAllocate));
    cudaMemAllocNodeParams memory = allocation();
    cudaGraphNode_t node = nullptr;
    if (type == kFree) SETUP(cudaGraphAddMemAllocNode(&node, new_graph(), nullptr, 0, &memory));
    Nodes list = some_nodes(g_.percent(25) ? nodes_.size() : g_.below(4));
    if (!list.empty() && g_.percent(25)) {
      const cudaGraphNode_t again = list[g_.below(list.size())];
      list.insert(list.begin() + g_.below(list.size() + 1), again);
    }
    if (!list.empty() && g_.percent(20)) list[g_.below(list.size())] = stray_node();
    const cudaGraphNode_t* dependencies = mostly(list);
    // A chain is often built with one variable as both the result and the list.
    cudaGraphNode_t* result = !list.empty() && g_.percent(15) ? list.data() : &node;
    if (g_.percent(3)) result = nullptr;
    if (g_.tried(add(type, result, dependencies, list.size(), memory)) != cudaSuccess) {
      marked_ = type >= kAllocate;
      return;
    }
    nodes_.push_back(*result);
    has_memory_nodes_ |= type >= kAllocate;
    may_have_child_ |= type == kChild || type == kAny;
  }

  cudaError_t add(NodeType type, cudaGraphNode_t* node, const cudaGraphNode_t* list, size_t count,
                  cudaMemAllocNodeParams& memory) {
    // Now and then the node itself is wrong too, which shows what the runtime checks first.
    const auto up = g_.percent(90) ? cudaMemcpyHostToDevice : static_cast<cudaMemcpyKind>(9);
    const cudaKernelNodeParams launch{reinterpret_cast<void*>(tick), 1, g_.percent(90) ? 1U : 2000U};
    const cudaMemsetParams fill{f_.device, 0, 0, 1, 64, 1};
    const cudaHostNodeParams host{host_function, nullptr};
    const cudaMemcpy3DParms copy{nullptr,    {}, {f_.pinned, 16, 16, 4}, nullptr, {}, {f_.device, 16, 16, 4},
                                 {16, 4, 2}, up};
    switch (type) {
      case kKernel:
        return cudaGraphAddKernelNode(node, graph_, list, count, &launch);
      case kCopy:
        return cudaGraphAddMemcpyNode(node, graph_, list, count, &copy);
      case kLinearCopy:
        return cudaGraphAddMemcpyNode1D(node, graph_, list, count, f_.device, f_.pinned, 64, up);
      case kToSymbol:
        return cudaGraphAddMemcpyNodeToSymbol(node, graph_, list, count, symbol, f_.pinned, 64, 0, up);
      case kFromSymbol:
        return cudaGraphAddMemcpyNodeFromSymbol(node, graph_, list, count, f_.pinned, symbol, 64, 0, cudaMemcpyDefault);
      case kFill:
        return cudaGraphAddMemsetNode(node, graph_, list, count, &fill);
      case kHost:
        return cudaGraphAddHostNode(node, graph_, list, count, &host);
      case kChild:
        return cudaGraphAddChildGraphNode(node, graph_, list, count, other_);
      case kRecord:
        return cudaGraphAddEventRecordNode(node, graph_, list, count, f_.event);
      case kWait:
        return cudaGraphAddEventWaitNode(node, graph_, list, count, f_.event);
#if CUDART_VERSION >= 12040
      case kAny: {
        cudaGraphNodeParams parameters{cudaGraphNodeTypeEmpty};
        return cudaGraphAddNode(node, graph_, list, NO_EDGE_DATA count, &parameters);
      }
#endif
      case kAllocate:
        return cudaGraphAddMemAllocNode(node, graph_, list, count, &memory);
      case kFree:
        return cudaGraphAddMemFreeNode(node, graph_, list, count, memory.dptr);
      default:
        return cudaGraphAddEmptyNode(node, graph_, list, count);
    }
  }

  void change_edges(bool adds) {
    Nodes from;
    Nodes to;
    for (auto count = g_.one_of({0, 1, 1, 1, 1, 2, 2, 2, 3, 4}); count > 0; --count) {
      Nodes pair = !edges_.empty() && g_.percent(adds ? 12 : 80) ? edges_[g_.below(edges_.size())] : some_nodes(2);
      if (g_.percent(6)) pair[1] = pair[0];
      from.push_back(pair[0]);
      to.push_back(pair[1]);
      if (adds) edges_.push_back(pair);
    }
    if (!from.empty() && g_.percent(15)) {
      const auto place = g_.below(from.size());
      Nodes& list = g_.percent(50) ? from : to;
      list[place] = stray_node();
    }
    const cudaGraphNode_t* first = mostly(from);
    const cudaGraphNode_t* second = mostly(to);
    g_.tried(adds ? cudaGraphAddDependencies(graph_, first, second, NO_EDGE_DATA from.size())
                  : cudaGraphRemoveDependencies(graph_, first, second, NO_EDGE_DATA from.size()));
    // The trace then shows how much a refused call has done.
    size_t edges = 0;
    SETUP(cudaGraphGetEdges(graph_, nullptr, nullptr, NO_EDGE_DATA & edges));
  }

  void destroy_node() {
    if (nodes_.size() < 3) return;
    const auto node = nodes_.begin() + g_.below(nodes_.size());
    if (g_.tried(cudaGraphDestroyNode(*node)) != cudaSuccess) return;
    // Its address is likely to come back, as a node with none of its edges.
    const cudaGraphNode_t successor = empty_node(graph_);
    for (Nodes& edge : edges_) std::replace(edge.begin(), edge.end(), *node, successor);
    *node = successor;
  }

  void copy_graph() {
    cudaGraphNode_t node = nullptr;
    if (g_.percent(30)) {
      g_.tried(cudaGraphAddChildGraphNode(&node, new_graph(), nullptr, 0, graph_));
      return;
    }
    cudaGraph_t clone = nullptr;
    if (g_.tried(cudaGraphClone(&clone, graph_)) != cudaSuccess) return;
    graphs_.push_back(clone);
    Nodes list = some_nodes(2);
    for (cudaGraphNode_t& original : list) {
      if (g_.percent(80)) SETUP(cudaGraphNodeFindInClone(&original, original, clone));
    }
    if (g_.percent(20)) list[1] = list[0];
    g_.tried(cudaGraphAddEmptyNode(&node, clone, list.data(), list.size()));
  }

  Nodes list_for_capture(cudaGraph_t graph) {
    Nodes list{empty_node(graph), empty_node(graph)};
    if (g_.percent(55)) list[1] = g_.one_of<cudaGraphNode_t>({list[0], foreign_, nullptr});
    return list;
  }

  // Returns the graph that it captures into, or null.
  cudaGraph_t begin_capture() {
    cudaGraph_t graph = nullptr;
    cudaStreamCaptureStatus status{};
#if CUDART_VERSION >= 12040
    if (g_.percent(50)) {
      graph = new_graph();
      const Nodes list = list_for_capture(graph);
      const cudaStream_t stream = g_.percent(90) ? f_.stream : nullptr;
      if (g_.tried(
              cudaStreamBeginCaptureToGraph(stream, graph, mostly(list), nullptr, 2, cudaStreamCaptureModeRelaxed)))
        return nullptr;
      return graph;
    }
#endif
    SETUP(cudaStreamBeginCapture(f_.stream, cudaStreamCaptureModeRelaxed));
#if CUDART_VERSION >= 12000
    SETUP(cudaStreamGetCaptureInfo(f_.stream, &status, nullptr, &graph));
#else
    SETUP(cudaStreamGetCaptureInfo_v2(f_.stream, &status, nullptr, &graph));
#endif
    graphs_.push_back(graph);
    return graph;
  }

  void capture() {
    cudaGraph_t graph = begin_capture();
    const Nodes list = list_for_capture(graph ? graph : other_);
    const cudaGraphNode_t* dependencies = mostly(list);
    g_.tried(cudaStreamUpdateCaptureDependencies(f_.stream, const_cast<cudaGraphNode_t*>(dependencies),
                                                 NO_EDGE_DATA list.size(), cudaStreamAddCaptureDependencies));
    if (!graph) return;
    SETUP(cudaMemsetAsync(f_.device, 0, 64, f_.stream));
    SETUP(cudaStreamEndCapture(f_.stream, &graph));
    size_t edges = 0;
    SETUP(cudaGraphGetEdges(graph, nullptr, nullptr, NO_EDGE_DATA & edges));
  }

  void instantiate() {
    // Memory nodes have limits of their own, and the runtime can overlook a cycle through what may be a child graph.
    if (has_memory_nodes_ || marked_ || may_have_child_) return;
    cudaGraphExec_t executable = nullptr;
    if (g_.tried(cudaGraphInstantiateWithFlags(&executable, graph_, g_.one_of({0, 0, 1, 8, 9}))) == cudaSuccess) {
      SETUP(cudaGraphExecDestroy(executable));
    }
  }

  Generator& g_;
  const Fixtures& f_;
  std::vector<cudaGraph_t> graphs_;  // to destroy
  cudaGraph_t graph_ = nullptr;
  cudaGraph_t other_ = nullptr;
  cudaGraphNode_t foreign_ = nullptr;
  Nodes nodes_;
  std::vector<Nodes> edges_;  // pairs that were offered, whether or not the graph still has them
  bool has_memory_nodes_ = false;
  bool marked_ = false;  // a refused memory node may count as one, so the scene ends
  bool may_have_child_ = false;
};

}  // namespace

void generate(Generator& generator) {
  static const Fixtures fixtures;
  Scene(generator, fixtures).play();
}
