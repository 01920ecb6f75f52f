// The parts of behaviour.cu about graphs.
#pragma once

#include <unistd.h>

#include "show.h"

__global__ void idle(int /*number*/, double /*scale*/) {}

inline void show_shape(cudaGraph_t graph) {
  size_t nodes = 0, roots = 0, edges = 0;
  OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  OK(cudaGraphGetRootNodes(graph, nullptr, &roots));
#if CUDART_VERSION >= 13000
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
#else
  OK(cudaGraphGetEdges(graph, nullptr, nullptr, &edges));
#endif
  SHOW(nodes, roots, edges);
  std::vector<cudaGraphNode_t> list(nodes + 1, reinterpret_cast<cudaGraphNode_t>(1));
  size_t count = list.size();
  OK(cudaGraphGetNodes(graph, list.data(), &count));
  SHOW(count, list.back() == nullptr);
  printf("types:");
  for (size_t index = 0; index < nodes; ++index) {
    cudaGraphNodeType type;
    OK(cudaGraphNodeGetType(list[index], &type));
    printf(" %d", type);
  }
  puts("");
}

inline cudaGraphExec_t instantiated(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  OK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

inline void add_one(void* bytes) {
  for (int at = 0; at < 64; ++at) ++static_cast<unsigned char*>(bytes)[at];
}

// A fill, a copy to the host, a host function and a copy back, each of which needs the one before.
inline void built_graph() {
  const Buffer buffer(1024);
  unsigned char* staging = nullptr;
  OK(cudaMallocHost(&staging, 64));
  cudaGraph_t graph, inner, clone;
  cudaGraphNode_t fill, down, host, up, child, kernel, twin;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphCreate(&inner, 0));
  cudaMemsetParams fill_parameters{buffer.data, 128, 0xa1b2, 2, 20, 3};
  const cudaHostNodeParams host_parameters{add_one, staging};
  OK(cudaGraphAddHostNode(&host, inner, nullptr, 0, &host_parameters));
  OK(cudaGraphAddMemcpyNode1D(&down, graph, nullptr, 0, staging, buffer.data, 64, cudaMemcpyDeviceToHost));
  OK(cudaGraphAddChildGraphNode(&child, graph, &down, 1, inner));
  OK(cudaGraphAddMemcpyNode1D(&up, graph, &child, 1, buffer.data + 512, staging, 64, cudaMemcpyHostToDevice));
  OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &fill_parameters));
#if CUDART_VERSION >= 13000
  OK(cudaGraphAddDependencies(graph, &fill, &down, nullptr, 1));
#else
  OK(cudaGraphAddDependencies(graph, &fill, &down, 1));
#endif
  int number = 11;
  double scale = 4;
  void* arguments[] = {&number, &scale};
  cudaKernelNodeParams launch{reinterpret_cast<void*>(idle), dim3(3), dim3(64), 0, arguments, nullptr}, seen{};
  OK(cudaGraphAddKernelNode(&kernel, graph, &up, 1, &launch));
  number = 12;
  OK(cudaGraphKernelNodeGetParams(kernel, &seen));
  SHOW(seen.func == launch.func, seen.gridDim.x, *static_cast<int*>(seen.kernelParams[0]));
  show_shape(graph);
  cudaGraphExec_t executable = instantiated(graph);
  buffer.show("before the launch");
  OK(cudaGraphLaunch(executable, nullptr));
  buffer.show("launched");
  fill_parameters.value = 7;
  OK(cudaGraphExecMemsetNodeSetParams(executable, fill, &fill_parameters));
  OK(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
  OK(cudaGraphLaunch(executable, nullptr));
  buffer.show("changed");
  OK(cudaGraphClone(&clone, graph));
  OK(cudaGraphNodeFindInClone(&twin, fill, clone));
  OK(cudaGraphMemsetNodeGetParams(twin, &fill_parameters));
  SHOW(fill_parameters.value, fill_parameters.width, fill_parameters.pitch);
  fill_parameters.value = 0x55;
  OK(cudaGraphMemsetNodeSetParams(twin, &fill_parameters));
  cudaGraphExecUpdateResult result;
#if CUDART_VERSION >= 12000
  cudaGraphExecUpdateResultInfo info;
  OK(cudaGraphExecUpdate(executable, clone, &info));
  result = info.result;
#else
  OK(cudaGraphExecUpdate(executable, clone, &twin, &result));
#endif
  OK(cudaGraphLaunch(executable, nullptr));
  SHOW(result);
  buffer.show("updated");
  OK(cudaGraphDestroyNode(child));
  show_shape(graph);
  OK(cudaGraphExecDestroy(executable));
  for (cudaGraph_t each : {graph, inner, clone}) OK(cudaGraphDestroy(each));
  OK(cudaFreeHost(staging));
}

inline void captured_graph() {
  const Buffer buffer(1024);
  cudaStream_t origin, side;
  cudaEvent_t forked, joined;
  cudaStreamCaptureStatus before, after;
  OK(cudaStreamCreate(&origin));
  OK(cudaStreamCreate(&side));
  OK(cudaEventCreate(&forked));
  OK(cudaEventCreate(&joined));
  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  OK(cudaMemsetAsync(buffer.data, 1, 100, origin));
  OK(cudaEventRecord(forked, origin));
  OK(cudaStreamIsCapturing(side, &before));
  OK(cudaStreamWaitEvent(side, forked));
  OK(cudaStreamIsCapturing(side, &after));
  OK(cudaMemcpyAsync(buffer.data + 200, buffer.data + 50, 100, cudaMemcpyDeviceToDevice, side));
  idle<<<1, 1, 0, origin>>>(1, 2);
  OK(cudaEventRecord(joined, side));
  OK(cudaStreamWaitEvent(origin, joined));
  static int calls = 0;
  OK(cudaLaunchHostFunc(
      origin, [](void*) { ++calls; }, nullptr));
  cudaGraph_t graph;
  OK(cudaStreamEndCapture(origin, &graph));
  show_shape(graph);
  SHOW(before, after, calls);
  buffer.show("captured");
  static volatile int destroyed = 0;
  cudaUserObject_t object;
  OK(cudaUserObjectCreate(
      &object, &calls, [](void*) { destroyed = 1; }, 1, cudaUserObjectNoDestructorSync));
  OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  cudaGraphExec_t executable = instantiated(graph);
  OK(cudaGraphDestroy(graph));
  OK(cudaGraphLaunch(executable, side));
  OK(cudaGraphLaunch(executable, side));
  buffer.show("replayed");
  SHOW(calls, destroyed);
  OK(cudaGraphExecDestroy(executable));
  for (int waits = 0; waits < 200 && !destroyed; ++waits) usleep(10000);
  SHOW(destroyed);
}

inline void graph_memory() {
  const Buffer buffer(256);
  cudaStream_t stream;
  cudaGraph_t graph;
  void *scratch = nullptr, *kept = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cudaMallocAsync(&scratch, 256, stream));
  OK(cudaMallocAsync(&kept, 256, stream));
  OK(cudaMemsetAsync(scratch, 6, 256, stream));
  OK(cudaMemcpyAsync(kept, scratch, 256, cudaMemcpyDeviceToDevice, stream));
  OK(cudaFreeAsync(scratch, stream));
  OK(cudaStreamEndCapture(stream, &graph));
  show_shape(graph);
  cudaGraphExec_t executable = instantiated(graph);
  for (int launch = 0; launch < 2; ++launch) {
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaMemcpyAsync(buffer.data + launch * 100, kept, 50, cudaMemcpyDeviceToDevice, stream));
    OK(cudaFreeAsync(kept, stream));
  }
  buffer.show("from a graph's memory");
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(graph));
}
