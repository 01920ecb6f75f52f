// Calls on kernels and variables whose modules have all kinds of targets.
#include <vector>

#include "../examples/ptx_module.h"
#include "generator.h"

namespace {

// No release has PTX 19.0, so it is newer than any driver.
const std::vector<PtxModule*> modules{
    register_ptx({{75, 70}}),
    register_ptx({{90, 78}}),
    register_ptx({{80, 70}, {120, 87}}),
    register_ptx({{75, 70}, {80, 71}}),
    register_ptx({{100, 86}}),
    register_ptx({{100, 86}, {120, 87}}),
    register_ptx({{80, 190}}),
    register_ptx({{75, 70}, {90, 190}}),
};

void add_node(Generator& g, PtxModule& module) {
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  SETUP(cudaGraphCreate(&graph, 0));
  const cudaKernelNodeParams parameters{module.kernel, 1, 1, 0, nullptr, nullptr};
  static char host[16];
  if (g.percent(50)) {
    g.tried(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  } else {
    g.tried(cudaGraphAddMemcpyNodeToSymbol(&node, graph, nullptr, 0, static_cast<const void*>(module.variable), host, 4,
                                           0, cudaMemcpyHostToDevice));
  }
  SETUP(cudaGraphDestroy(graph));
}

}  // namespace

void generate(Generator& g) {
  PtxModule& module = *modules[g.below(modules.size())];
  const void* kernel = module.kernel;
  const void* variable = module.variable;
  static char host[16];
  cudaLaunchConfig_t config{1, 1, 0, nullptr, nullptr, 0};
  cudaFuncAttributes attributes;
  cudaFunction_t function = nullptr;
  void* address = nullptr;
  size_t size = 0;
  int count = 0;
  switch (g.below(15)) {
    case 0:
      g.tried(cudaLaunchKernel(kernel, 1, 1, nullptr, 0, nullptr));
      break;
    case 1:
      g.tried(cudaLaunchCooperativeKernel(kernel, 1, 1, nullptr, 0, nullptr));
      break;
    case 2:
      g.tried(cudaLaunchKernelExC(&config, kernel, nullptr));
      break;
    case 3:
      g.tried(cudaFuncGetAttributes(&attributes, kernel));
      break;
    case 4:
      g.tried(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024));
      break;
    case 5:
      g.tried(cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferL1));
      break;
    case 6:
      g.tried(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, 32, 0));
      break;
    case 7:
      g.tried(cudaGetFuncBySymbol(&function, kernel));
      break;
    case 8:
      g.tried(cudaMemcpyToSymbol(variable, host, g.one_of({0, 4, 16})));
      break;
    case 9:
      g.tried(cudaMemcpyFromSymbol(host, variable, g.one_of({0, 4, 16})));
      break;
    case 10:
      g.tried(cudaMemcpyToSymbolAsync(variable, host, 4, 0, cudaMemcpyHostToDevice));
      break;
    case 11:
      g.tried(cudaGetSymbolAddress(&address, variable));
      break;
    case 12:
      g.tried(cudaGetSymbolSize(&size, variable));
      break;
    default:
      add_node(g, module);
  }
}
