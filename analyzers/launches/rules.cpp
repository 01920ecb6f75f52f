#include "analyzers/families.hpp"
#include "analyzers/launches/checks.hpp"

namespace cuwhy {
namespace {

bool sets_attribute(const Function& function) {
  using enum Api;
  return is_one_of(function.api, {cudaFuncSetAttribute, cudaKernelSetAttributeForDevice, cudaFuncSetCacheConfig,
                                  cudaFuncSetSharedMemConfig});
}

bool queries_clusters(const Function& function) {
  return is_one_of(function.api, {Api::cudaOccupancyMaxActiveClusters, Api::cudaOccupancyMaxPotentialClusterSize});
}

bool queries_kernel(const Function& function) {
  using enum Api;
  return queries_clusters(function) ||
         is_one_of(function.api, {cudaFuncGetAttributes, cudaFuncGetName, cudaFuncGetParamCount, cudaFuncGetParamInfo,
                                  cudaGetFuncBySymbol, cudaGetKernel, cudaOccupancyAvailableDynamicSMemPerBlock,
                                  cudaOccupancyMaxActiveBlocksPerMultiprocessor,
                                  cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags});
}

bool takes_configuration(const Function& function) { return configures_kernel(function) || queries_clusters(function); }

bool takes_kernel(const Function& function) {
  return configures_kernel(function) || sets_attribute(function) || queries_kernel(function);
}

}  // namespace

std::vector<Rule> launch_rules() {
  using namespace launches;
  const std::vector<cudaError> value{cudaErrorInvalidValue};
  const std::vector<cudaError> dimension{cudaErrorInvalidConfiguration, cudaErrorInvalidValue};
  const std::vector<cudaError> cluster{cudaErrorInvalidClusterSize, cudaErrorInvalidValue};
  return {
      {"launch.missing-configuration",
       {cudaErrorMissingConfiguration, cudaErrorInvalidValue},
       takes_configuration,
       missing_configuration},
      {"launch.not-a-kernel",
       {cudaErrorInvalidDeviceFunction, cudaErrorInvalidResourceHandle, cudaErrorInvalidValue},
       takes_kernel,
       not_a_kernel},
      {"launch.zero-dimension", dimension, configures_kernel, on_request<zero_dimension>},
      {"launch.grid-too-large", dimension, configures_kernel, on_request<grid_too_large>},
      {"launch.block-too-large", dimension, configures_kernel, on_request<block_too_large>},
      {"launch.unsupported-by-gpu",
       {cudaErrorNotSupported, cudaErrorInvalidClusterSize, cudaErrorInvalidValue},
       configures_kernel,
       on_request<unsupported_by_gpu>},
      {"launch.above-launch-bounds",
       {cudaErrorInvalidValue, cudaErrorInvalidConfiguration, cudaErrorLaunchOutOfResources},
       configures_kernel,
       on_request<above_launch_bounds>},
      {"launch.shared-memory-too-large", value, configures_kernel, on_request<shared_memory_too_large>},
      {"launch.shared-memory-needs-opt-in", value, configures_kernel, on_request<shared_memory_needs_opt_in>},
      {"launch.too-many-registers", {cudaErrorLaunchOutOfResources}, configures_kernel, on_request<too_many_registers>},
      {"launch.cluster-incomplete", cluster, configures_kernel, on_request<cluster_incomplete>},
      {"launch.cluster-differs-from-kernel", cluster, configures_kernel, on_request<cluster_differs_from_kernel>},
      {"launch.grid-not-multiple-of-cluster", cluster, configures_kernel, on_request<grid_not_multiple_of_cluster>},
      {"launch.cluster-too-large", cluster, configures_kernel, on_request<cluster_too_large>},
      {"launch.cooperative-too-large",
       {cudaErrorCooperativeLaunchTooLarge},
       configures_kernel,
       on_request<cooperative_too_large>},
      {"launch.bad-argument-list", value, configures_kernel, on_request<bad_argument_list>},
      {"launch.local-memory-too-large",
       {cudaErrorInvalidValue, cudaErrorMemoryAllocation},
       configures_kernel,
       on_request<local_memory_too_large>},
      {"launch.opt-in-too-large", value, sets_attribute, opt_in_too_large},
      {"launch.bad-attribute", {cudaErrorInvalidValue, cudaErrorNotPermitted}, sets_attribute, bad_attribute},
      {"launch.null-result", value, queries_kernel, null_result},
      {"launch.bad-query", value, queries_kernel, bad_query},
  };
}

}  // namespace cuwhy
