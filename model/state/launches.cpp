#include "model/state/launches.hpp"

#include "model/state/streams.hpp"

namespace cuwhy {
namespace {

Launch configuration_of(const Call& call) {
  const bool has_config = call.api() == Api::cudaLaunchKernelExC;
  Launch launch;
  launch.grid = call.load<Dim3>(has_config ? "config.gridDim.x" : "gridDim.x");
  launch.block = call.load<Dim3>(has_config ? "config.blockDim.x" : "blockDim.x");
  launch.shared_bytes = call.value(has_config ? "config.dynamicSmemBytes" : "sharedMem");
  launch.stream = stream_of(call);
  return launch;
}

}  // namespace

bool is_launch(Api api) {
  using enum Api;
  return is_one_of(api, {cudaLaunchKernel, cudaLaunchCooperativeKernel, cudaLaunchKernelExC, cudaLaunch});
}

bool LaunchState::follows(Api api) { return api == Api::cudaConfigureCall || api == Api::cudaLaunch; }

void LaunchState::apply(const Call& call, const Origin& /*origin*/) {
  if (call.api() == Api::cudaConfigureCall) configured_[call.thread] = configuration_of(call);
  if (call.api() == Api::cudaLaunch) configured_.erase(call.thread);
}

std::optional<Launch> LaunchState::launch_of(const Call& call) const {
  if (!is_launch(call.api())) return std::nullopt;
  Launch launch = configuration_of(call);
  if (call.api() == Api::cudaLaunch) {
    const auto configured = configured_.find(call.thread);
    if (configured == configured_.end()) return std::nullopt;
    launch = configured->second;
  }
  launch.function = call.value("func");
  launch.details = call.load<LaunchDetails>("launch.cluster.x");
  launch.cooperative = call.api() == Api::cudaLaunchCooperativeKernel || launch.details.cooperative != 0;
  return launch;
}

}  // namespace cuwhy
