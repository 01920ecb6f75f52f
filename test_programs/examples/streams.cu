// Streams, events and graphs.
#include "example.h"

#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif

static __global__ void tick() {}

static __global__ void wait_a_while() {
  for (int i = 0; i < 300; ++i) __nanosleep(1000000);
}

static void CUDART_CB free_buffer(void* buffer) { OBSERVE(cudaFree(buffer)); }

static cudaGraph_t new_graph() {
  cudaGraph_t graph;
  SETUP(cudaGraphCreate(&graph, 0));
  return graph;
}

static cudaGraphNode_t empty_node(cudaGraph_t graph) {
  cudaGraphNode_t node;
  SETUP(cudaGraphAddEmptyNode(&node, graph, nullptr, 0));
  return node;
}

static cudaGraphExec_t instantiated(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  SETUP(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

static cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to) {
#if CUDART_VERSION >= 13000
  return cudaGraphAddDependencies(graph, &from, &to, nullptr, 1);
#else
  return cudaGraphAddDependencies(graph, &from, &to, 1);
#endif
}

EXAMPLE(stream_result_null, "stream.null-argument", "pStream null") {
  cudaStream_t stream;
  OBSERVE(cudaStreamCreate(EITHER(nullptr, &stream)));
}

EXAMPLE(stream_priority_as_flags, "stream.unknown-flags", "priority cudaStreamNonBlocking") {
  cudaStream_t stream;
  OBSERVE(cudaStreamCreateWithPriority(&stream, EITHER(-1, cudaStreamDefault), EITHER(cudaStreamDefault, -1)));
}

EXAMPLE(event_shared_and_timed, "event.interprocess-with-timing", "cudaEventDisableTiming") {
  const unsigned flags = EITHER(cudaEventInterprocess, cudaEventInterprocess | cudaEventDisableTiming);
  cudaEvent_t event;
  OBSERVE(cudaEventCreateWithFlags(&event, flags));
}

EXAMPLE(record_null_event, "event.null", "null|never.created cudaEventCreate") {
  cudaEvent_t event = nullptr;
  REPAIR(SETUP(cudaEventCreate(&event)));
  OBSERVE(cudaEventRecord(event));
}

EXAMPLE(event_null_after_failure, "event.null", "cudaEventCreateWithFlags failed") {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, EITHER(cudaEventInterprocess, cudaEventDefault));
  OBSERVE(cudaStreamWaitEvent(new_stream(), event));
}

EXAMPLE(destroy_default_stream, "stream.destroys-default", "default cudaStreamCreate") {
  cudaStream_t stream = nullptr;
  REPAIR(SETUP(cudaStreamCreate(&stream)));
  OBSERVE(cudaStreamDestroy(stream));
}

EXAMPLE(stream_used_after_destroy, "stream.destroyed", "cudaStreamDestroy stream#1", "crashes") {
  const cudaStream_t stream = new_stream();
  MISTAKE(SETUP(cudaStreamDestroy(stream)));
  OBSERVE(cudaStreamSynchronize(stream));
}

EXAMPLE(event_used_after_reset, "event.destroyed", "cudaDeviceReset event#1", "crashes") {
  const cudaEvent_t event = new_event();
  MISTAKE(SETUP(cudaDeviceReset()));
  OBSERVE(cudaEventRecord(event));
}

EXAMPLE(launch_in_stream_of_other_device, "stream.of-another-device", "cudaSetDevice\\(0\\)", "simulate=h100,h100") {
  const cudaStream_t stream = new_stream();
  MISTAKE(SETUP(cudaSetDevice(1)));
  tick<<<1, 1, 0, stream>>>();
  OBSERVE(cudaGetLastError());
}

EXAMPLE(record_event_of_other_device, "event.of-another-device", "cudaSetDevice\\(1\\)", "simulate=h100,h100") {
  REPAIR(SETUP(cudaSetDevice(1)));
  const cudaEvent_t event = new_event();
  MISTAKE(SETUP(cudaSetDevice(1)));
  OBSERVE(cudaEventRecord(event, new_stream()));
}

EXAMPLE(stream_attribute_of_launches, "stream.unknown-attribute", "cudaLaunchAttributeCooperative") {
  const auto which = EITHER(static_cast<cudaStreamAttrID>(2), cudaStreamAttributeAccessPolicyWindow);
  const cudaStreamAttrValue value{};
  OBSERVE(cudaStreamSetAttribute(new_stream(), which, &value));
}

EXAMPLE(free_in_host_function, "stream.call-in-callback", "cudaLaunchHostFunc cudaFreeAsync", "kernels") {
  const cudaStream_t stream = new_stream();
  char* buffer = device_buffer(64);
  MISTAKE(SETUP(cudaLaunchHostFunc(stream, free_buffer, buffer)));
  SETUP(cudaStreamSynchronize(stream));
  REPAIR(free_buffer(buffer));
}

EXAMPLE(elapsed_never_recorded, "event.never-recorded", "cudaEventRecord never.recorded") {
  const cudaEvent_t start = new_event();
  const cudaEvent_t stop = new_event();
  SETUP(cudaEventRecord(start));
  REPAIR(SETUP(cudaEventRecord(stop)));
  SETUP(cudaDeviceSynchronize());
  float ms;
  OBSERVE(cudaEventElapsedTime(&ms, start, stop));
}

EXAMPLE(elapsed_timing_disabled, "event.timing-disabled", "cudaEventDisableTiming") {
  const cudaEvent_t event = new_event(EITHER(cudaEventDisableTiming, cudaEventDefault));
  SETUP(cudaEventRecord(event));
  SETUP(cudaDeviceSynchronize());
  float ms;
  OBSERVE(cudaEventElapsedTime(&ms, event, event));
}

EXAMPLE(elapsed_across_devices, "event.timed-across-devices", "device.0 device.1", "simulate=h100,h100") {
  const cudaEvent_t start = new_event();
  SETUP(cudaEventRecord(start));
  MISTAKE(SETUP(cudaSetDevice(1)));
  const cudaEvent_t stop = new_event();
  SETUP(cudaEventRecord(stop));
  SETUP(cudaEventSynchronize(stop));
  float ms;
  OBSERVE(cudaEventElapsedTime(&ms, start, stop));
}

EXAMPLE(elapsed_not_finished, "event.not-finished", "cudaEventSynchronize\\(end\\)", "kernels") {
  const cudaEvent_t start = new_event();
  const cudaEvent_t stop = new_event();
  SETUP(cudaEventRecord(start));
  wait_a_while<<<1, 1>>>();
  SETUP(cudaEventRecord(stop));
  REPAIR(SETUP(cudaEventSynchronize(stop)));
  float ms;
  OBSERVE(cudaEventElapsedTime(&ms, start, stop));
}

EXAMPLE(graph_count_null, "graph.null-argument", "numNodes") {
  size_t count;
  OBSERVE(cudaGraphGetNodes(new_graph(), nullptr, EITHER(nullptr, &count)));
}

EXAMPLE(graph_not_instantiated, "graph.null-handle", "graphExec cudaGraphInstantiate") {
  cudaGraphExec_t executable = nullptr;
  REPAIR(SETUP(cudaGraphInstantiateWithFlags(&executable, new_graph(), 0)));
  OBSERVE(cudaGraphLaunch(executable, new_stream()));
}

EXAMPLE(graph_destroyed_too_early, "graph.destroyed", "cudaGraphDestroy", "crashes") {
  const cudaGraph_t graph = new_graph();
  MISTAKE(SETUP(cudaGraphDestroy(graph)));
  cudaGraphExec_t executable;
  OBSERVE(cudaGraphInstantiateWithFlags(&executable, graph, 0));
}

EXAMPLE(graph_created_with_flags, "graph.bad-flags", "flags") {
  cudaGraph_t graph;
  OBSERVE(cudaGraphCreate(&graph, EITHER(cudaGraphInstantiateFlagAutoFreeOnLaunch, 0)));
}

EXAMPLE(graph_dependencies_null, "graph.null-dependencies", "pDependencies numDependencies") {
  cudaGraphNode_t node;
  OBSERVE(cudaGraphAddEmptyNode(&node, new_graph(), nullptr, EITHER(1, 0)));
}

EXAMPLE(graph_node_of_other_type, "graph.wrong-node-type", "Kernel Empty") {
  const cudaGraph_t graph = new_graph();
  cudaKernelNodeParams launch{reinterpret_cast<void*>(tick), 1, 1};
  cudaGraphNode_t nodes[2] = {empty_node(graph)};
  SETUP(cudaGraphAddKernelNode(&nodes[1], graph, nodes, 1, &launch));
  OBSERVE(cudaGraphKernelNodeGetParams(nodes[EITHER(0, 1)], &launch));
}

EXAMPLE(graph_node_added_late, "graph.node-not-instantiated", "after instantiate") {
  const cudaGraph_t graph = new_graph();
  cudaGraphExec_t executable = instantiated(graph);
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(tick), 1, 1};
  cudaGraphNode_t node;
  SETUP(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch));
  REPAIR(executable = instantiated(graph));
  OBSERVE(cudaGraphExecKernelNodeSetParams(executable, node, &launch));
}

EXAMPLE(graph_dependency_twice, "graph.bad-dependency", R"(pDependencies\[0\].and.pDependencies\[1\] twice)") {
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = empty_node(graph);
  const cudaGraphNode_t before[] = {first, EITHER(first, empty_node(graph))};
  cudaGraphNode_t node;
  OBSERVE(cudaGraphAddEmptyNode(&node, graph, before, 2));
}

EXAMPLE(graph_long_list_repeats, "graph.bad-dependency", R"(\[7\].and.pDependencies\[40\])") {
  const cudaGraph_t graph = new_graph();
  std::vector<cudaGraphNode_t> before(40);
  for (cudaGraphNode_t& each : before) each = empty_node(graph);
  MISTAKE(before.push_back(before[7]));
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(tick), 1, 1};
  cudaGraphNode_t node;
  OBSERVE(cudaGraphAddKernelNode(&node, graph, before.data(), before.size(), &launch));
}

EXAMPLE(graph_chain_starts_null, "graph.bad-dependency", R"(pDependencies\[0\].is.null pass.0)") {
  cudaGraphNode_t last = nullptr;
  OBSERVE(cudaGraphAddEmptyNode(&last, new_graph(), &last, EITHER(1, last ? 1 : 0)));
}

EXAMPLE(graph_dependency_of_original, "graph.bad-dependency", "another.graph cudaGraphNodeFindInClone") {
  const cudaGraph_t original = new_graph();
  cudaGraphNode_t first = empty_node(original);
  cudaGraph_t clone;
  SETUP(cudaGraphClone(&clone, original));
  REPAIR(SETUP(cudaGraphNodeFindInClone(&first, first, clone)));
  cudaGraphNode_t node;
  OBSERVE(cudaGraphAddEmptyNode(&node, clone, &first, 1));
}

EXAMPLE(graph_dependency_destroyed, "graph.bad-dependency", "destroyed cudaGraphDestroyNode") {
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = empty_node(graph);
  MISTAKE(SETUP(cudaGraphDestroyNode(first)));
  cudaGraphNode_t node;
  OBSERVE(cudaGraphAddEmptyNode(&node, graph, &first, 1));
}

EXAMPLE(graph_edge_there_already, "graph.bad-dependency", "already.has cudaGraphAddEmptyNode.added.it") {
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = empty_node(graph);
  cudaGraphNode_t last = first;
  SETUP(cudaGraphAddEmptyNode(&last, graph, &last, EITHER(1, 0)));
  OBSERVE(cudaGraphAddDependencies(graph, &first, &last, NO_EDGE_DATA 1));
}

EXAMPLE(graph_edge_removed_backwards, "graph.bad-dependency", "no.edge other.way swap") {
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t nodes[] = {empty_node(graph), empty_node(graph)};
  SETUP(add_edge(graph, nodes[0], nodes[1]));
  OBSERVE(cudaGraphRemoveDependencies(graph, &nodes[EITHER(1, 0)], &nodes[EITHER(0, 1)], NO_EDGE_DATA 1));
}

EXAMPLE(graph_captured_edge_again, "graph.bad-dependency", "there.already", "unproven") {
  const cudaStream_t stream = new_stream();
  SETUP(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < 3; ++i) tick<<<1, 1, 0, stream>>>();
  cudaGraph_t graph;
  SETUP(cudaStreamEndCapture(stream, &graph));
  cudaGraphNode_t nodes[3];
  size_t count = 3;
  SETUP(cudaGraphGetNodes(graph, nodes, &count));
  OBSERVE(cudaGraphAddDependencies(graph, &nodes[0], &nodes[EITHER(1, 2)], NO_EDGE_DATA 1));
}

EXAMPLE(graph_clone_with_allocation, "graph.has-memory-nodes", "cudaMallocAsync outside") {
  const cudaStream_t stream = new_stream();
  void* buffer;
  REPAIR(SETUP(cudaMallocAsync(&buffer, 64, stream)));
  SETUP(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  MISTAKE(SETUP(cudaMallocAsync(&buffer, 64, stream)));
  SETUP(cudaMemsetAsync(buffer, 0, 64, stream));
  cudaGraph_t graph;
  SETUP(cudaStreamEndCapture(stream, &graph));
  cudaGraph_t clone;
  OBSERVE(cudaGraphClone(&clone, graph));
}

EXAMPLE(graph_with_cycle, "graph.dependency-cycle", "2.of.the cycle cudaGraphAddDependencies") {
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = empty_node(graph);
  const cudaGraphNode_t second = empty_node(graph);
  SETUP(add_edge(graph, first, second));
  MISTAKE(SETUP(add_edge(graph, second, first)));
  cudaGraphExec_t executable;
  OBSERVE(cudaGraphInstantiateWithFlags(&executable, graph, 0));
}

EXAMPLE(graph_cycle_with_priorities, "graph.dependency-cycle", "3.of.the cycle") {
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t nodes[] = {empty_node(graph), empty_node(graph), empty_node(graph)};
  for (int i = 0; i < EITHER(3, 2); ++i) SETUP(add_edge(graph, nodes[i], nodes[(i + 1) % 3]));
  cudaGraphExec_t executable;
  OBSERVE(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority));
}

// The runtime takes this cycle, so a simulation must not fail it.
EXAMPLE(graph_cycle_through_child, "", "", "unproven") {
  const cudaGraph_t inner = new_graph();
  empty_node(inner);
  const cudaGraph_t graph = new_graph();
  const cudaGraphNode_t first = empty_node(graph);
  cudaGraphNode_t child;
  SETUP(cudaGraphAddChildGraphNode(&child, graph, &first, 1, inner));
  MISTAKE(SETUP(add_edge(graph, child, first)));
  cudaGraphExec_t executable;
  OBSERVE(cudaGraphInstantiateWithFlags(&executable, graph, 0));
}

EXAMPLE(graph_update_adds_node, "graph.update-changes-topology", "2.nodes cudaGraphInstantiate") {
  const cudaGraph_t graph = new_graph();
  empty_node(graph);
  const cudaGraphExec_t executable = instantiated(graph);
  MISTAKE(empty_node(graph));
#if CUDART_VERSION >= 12000
  cudaGraphExecUpdateResultInfo result;
  OBSERVE(cudaGraphExecUpdate(executable, graph, &result));
#else
  cudaGraphNode_t culprit;
  cudaGraphExecUpdateResult result;
  OBSERVE(cudaGraphExecUpdate(executable, graph, &culprit, &result));
#endif
}
