// Streams, events and graphs outside any capture. Destroyed handles are left out: they crash the runtime.
// graphs.cu goes deeper into lists of dependencies.
#include <array>

#include "generator.h"
#include "stream_calls.h"

namespace {

template <class T>
T* mostly(Generator& g, T* pointer) {
  return g.percent(85) ? pointer : nullptr;
}

unsigned flags_near(Generator& g, unsigned mask) {
  return g.percent(65) ? g.below(mask + 1) : g.one_of<unsigned>({mask + 1, mask + 2, 1U << g.below(32), ~0U});
}

void make_stream(Generator& g) {
  cudaStream_t stream = nullptr;
  cudaStream_t* result = mostly(g, &stream);
  switch (g.below(3)) {
    case 0:
      g.tried(cudaStreamCreate(result));
      break;
    case 1:
      g.tried(cudaStreamCreateWithFlags(result, flags_near(g, 1)));
      break;
    default:
      g.tried(cudaStreamCreateWithPriority(result, flags_near(g, 1), 2 - static_cast<int>(g.below(10))));
  }
  unsigned flags = 0;
  int priority = 0;
  cudaStreamAttrValue value{};
  cudaStreamCaptureStatus status{};
  if (g.percent(25)) g.tried(cudaStreamGetFlags(stream, mostly(g, &flags)));
  if (g.percent(25)) g.tried(cudaStreamGetPriority(stream, mostly(g, &priority)));
  if (g.percent(25)) g.tried(cudaStreamIsCapturing(stream, mostly(g, &status)));
  if (g.percent(25)) g.tried(cudaStreamGetAttribute(stream, static_cast<cudaStreamAttrID>(g.below(13)), &value));
  if (g.percent(25)) g.tried(cudaStreamAddCallback(stream, mostly(g, stream_callback), nullptr, flags_near(g, 0)));
  if (g.percent(25)) g.tried(cudaLaunchHostFunc(stream, mostly(g, host_function), nullptr));
  g.tried(
      cudaStreamDestroy(stream ? stream : g.one_of<cudaStream_t>({nullptr, cudaStreamLegacy, cudaStreamPerThread})));
}

void time_events(Generator& g) {
  std::array<cudaEvent_t, 2> events{};
  for (auto& event : events) {
    g.tried(g.percent(50) ? cudaEventCreate(mostly(g, &event)) : cudaEventCreateWithFlags(&event, flags_near(g, 7)));
    if (g.percent(15)) continue;
    g.tried(g.percent(60) ? cudaEventRecord(event) : cudaEventRecordWithFlags(event, nullptr, flags_near(g, 1)));
  }
  if (g.percent(80)) SETUP(cudaStreamSynchronize(nullptr));
  float ms = 0;
  g.tried(cudaEventElapsedTime(mostly(g, &ms), events[0], events[1]));
  if (g.percent(30)) g.tried(cudaEventQuery(events[0]));
  if (g.percent(30)) g.tried(cudaEventSynchronize(events[1]));
  if (g.percent(60)) g.tried(cudaStreamWaitEvent(cudaStreamPerThread, events[0], flags_near(g, 1)));
  for (auto* event : events) g.tried(cudaEventDestroy(event));
}

struct CallbackJob {
  Generator* generator;
  Workbench* bench;
  const BenchCall* call;
};

void call_in_callback(Generator& g, Workbench& bench) {
  const std::vector<BenchCall>& calls = g.percent(50) ? kStreamCalls : kOtherCalls;
  CallbackJob job{&g, &bench, &calls[g.below(calls.size())]};
  const auto run = [](void* data) {
    const auto* job = static_cast<CallbackJob*>(data);
    job->generator->tried(job->call->run(*job->bench));
  };
  SETUP(cudaLaunchHostFunc(cudaStreamPerThread, run, &job));
  SETUP(cudaStreamSynchronize(cudaStreamPerThread));
  bench.tidy();
}

class GraphScene {
 public:
  GraphScene(Generator& generator, Workbench& bench) : g_(generator), bench_(bench) {}

  void play() {
    g_.tried(cudaGraphCreate(mostly(g_, &graph_), g_.percent(90) ? 0 : flags_near(g_, 1)));
    for (auto count = g_.between(1, 4); count > 0; --count) add_node();
    for (auto count = g_.below(4); count > 0 && !nodes_.empty(); --count) change_edge();
    cudaGraphExec_t executable = nullptr;
    const unsigned flags = g_.percent(75) ? 0 : g_.one_of<unsigned>({1, 2, 3, 5, 8, 9, 16, 1U << 31});
    g_.tried(cudaGraphInstantiateWithFlags(mostly(g_, &executable), graph_, flags));
    if (g_.percent(30)) add_node();
    use_node(executable);
    if (g_.percent(40)) update(executable);
    g_.tried(g_.percent(70) ? cudaGraphLaunch(executable, nullptr) : cudaGraphUpload(executable, nullptr));
    g_.tried(cudaGraphExecDestroy(executable));
    g_.tried(cudaGraphDestroy(graph_));
  }

 private:
  cudaGraphNode_t any_node() { return nodes_.empty() ? nullptr : nodes_[g_.below(nodes_.size())]; }

  void add_node() {
    const std::array before{any_node(), any_node()};
    const auto* list = nodes_.empty() ? nullptr : mostly(g_, before.data());
    const size_t count = g_.percent(nodes_.empty() ? 85 : 30) ? 0 : g_.one_of({1, 1, 1, 1, 1, 2});
    const cudaHostNodeParams host{mostly(g_, host_function), nullptr};
    cudaGraphNode_t node = nullptr;
    cudaGraphNode_t* result = g_.percent(95) ? &node : nullptr;
    switch (g_.below(4)) {
      case 0:
        g_.tried(cudaGraphAddEmptyNode(result, graph_, list, count));
        break;
      case 1:
        g_.tried(cudaGraphAddKernelNode(result, graph_, list, count, &launch_));
        break;
      case 2:
        g_.tried(cudaGraphAddHostNode(result, graph_, list, count, &host));
        break;
      default:
        g_.tried(cudaGraphAddEventWaitNode(result, graph_, list, count, mostly(g_, bench_.finished)));
    }
    if (node) nodes_.push_back(node);
  }

  void change_edge() {
    cudaGraphNode_t from = any_node();
    cudaGraphNode_t to = any_node();
    g_.tried(g_.percent(75) ? cudaGraphAddDependencies(graph_, mostly(g_, &from), &to, NO_EDGE_DATA 1)
                            : cudaGraphRemoveDependencies(graph_, &from, &to, NO_EDGE_DATA 1));
  }

  void use_node(cudaGraphExec_t executable) {
    cudaKernelNodeParams launch{};
    cudaHostNodeParams host{};
    cudaGraphNodeType type{};
    if (g_.percent(30)) g_.tried(cudaGraphKernelNodeGetParams(any_node(), &launch));
    if (g_.percent(30)) g_.tried(cudaGraphHostNodeGetParams(any_node(), &host));
    if (g_.percent(30)) g_.tried(cudaGraphNodeGetType(any_node(), mostly(g_, &type)));
    if (g_.percent(50)) g_.tried(cudaGraphExecKernelNodeSetParams(executable, any_node(), &launch_));
  }

  void update(cudaGraphExec_t executable) {
#if CUDART_VERSION >= 12000
    cudaGraphExecUpdateResultInfo result{};
    g_.tried(cudaGraphExecUpdate(executable, graph_, &result));
#else
    cudaGraphNode_t culprit = nullptr;
    cudaGraphExecUpdateResult result{};
    g_.tried(cudaGraphExecUpdate(executable, graph_, &culprit, &result));
#endif
  }

  Generator& g_;
  Workbench& bench_;
  const cudaKernelNodeParams launch_{reinterpret_cast<void*>(tick), 1, 1};
  cudaGraph_t graph_ = nullptr;
  std::vector<cudaGraphNode_t> nodes_;
};

}  // namespace

void generate(Generator& generator) {
  static Workbench bench;
  const auto kind = generator.below(100);
  if (kind < 35) return make_stream(generator);
  if (kind < 65) return time_events(generator);
  if (kind < 80) return call_in_callback(generator, bench);
  GraphScene(generator, bench).play();
}
