#include "analyzers/launches/request.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace cuwhy {

std::string LaunchRequest::name() const { return kernel_name(kernel); }

std::string LaunchRequest::sentence() const {
  return fmt::format("the {} is {}.", node ? "node" : "launch", launch_text(kernel ? name() : "kernel", launch));
}

bool configures_kernel(const Function& function) { return is_launch(function.api) || is_kernel_node(function.api); }

std::optional<LaunchRequest> request_of(const Inquiry& inquiry) {
  const std::optional<Launch> launch = inquiry.state.launches.configuration_of(inquiry.call);
  const Device* device = launch ? inquiry.device() : nullptr;
  if (!device) return std::nullopt;
  return request_of(inquiry, *launch, *device, is_kernel_node(inquiry.call.api()));
}

LaunchRequest request_of(const Inquiry& inquiry, const Launch& launch, const Device& device, bool node) {
  const Kernel* kernel = inquiry.state.code.kernel(launch.function);
  return {launch,
          &device,
          kernel,
          resources_of(inquiry, kernel),
          kernel ? kernel->settings_on(inquiry.call.device) : KernelSettings{},
          node};
}

const KernelResources* resources_of(const Inquiry& inquiry, const Kernel* kernel) {
  const Module* module = kernel ? inquiry.state.code.module_of(*kernel) : nullptr;
  return module ? inquiry.facts.resources(*module, *kernel, inquiry.call.device) : nullptr;
}

std::string kernel_name(const Registered* kernel) {
  constexpr std::size_t kLongestName = 80;
  if (!kernel) return "the kernel";
  std::string name = kernel->name();
  if (name.size() <= kLongestName) return name;
  const std::size_t arguments = name.find('<');
  return arguments < kLongestName ? name.substr(0, arguments) + "<...>" : name.substr(0, kLongestName) + "...";
}

std::string typed(const Dim3& size) {
  if (size.z != 1) return fmt::format("dim3({}, {}, {})", size.x, size.y, size.z);
  return size.y != 1 ? fmt::format("dim3({}, {})", size.x, size.y) : std::to_string(size.x);
}

std::string launch_text(std::string_view name, const Launch& launch) {
  const std::string shared = launch.shared_bytes ? fmt::format(", {}", launch.shared_bytes) : "";
  return fmt::format("{}<<<{}, {}{}>>>", name, typed(launch.grid), typed(launch.block), shared);
}

Finding proven_or_likely(const Inquiry& inquiry, cudaError expected, std::initializer_list<cudaError> others,
                         std::string summary) {
  const cudaError seen = inquiry.call.error;
  if (seen != expected && std::find(others.begin(), others.end(), seen) != others.end()) {
    return Finding::likely(seen, std::move(summary));
  }
  return Finding::proven(expected, std::move(summary));
}

}  // namespace cuwhy
