// A launch or a kernel node as the rules see it, and the words that they share.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

struct LaunchRequest {
  Launch launch;
  const Device* device = nullptr;              // never null
  const Kernel* kernel = nullptr;              // null for a function that nvcc's code did not register
  const KernelResources* resources = nullptr;  // null also where the driver compiles the kernel from PTX
  KernelSettings settings;
  bool node = false;

  std::uint64_t threads() const { return launch.block.volume(); }
  // The runtime hands the driver the low 32 bits.
  std::uint64_t shared_bytes() const { return static_cast<std::uint32_t>(launch.shared_bytes); }
  std::string name() const;
  // "the launch is blur<<<dim3(4, 4), 256>>>."
  std::string sentence() const;
};

// For Rule::applies.
bool configures_kernel(const Function& function);
// Empty when the call's configuration or the device is unknown.
std::optional<LaunchRequest> request_of(const Inquiry& inquiry);

// Turns a check of a request into Rule::check.
template <std::optional<Finding> (*kCheck)(const Inquiry&, const LaunchRequest&)>
std::optional<Finding> on_request(const Inquiry& inquiry) {
  const std::optional<LaunchRequest> request = request_of(inquiry);
  return request ? kCheck(inquiry, *request) : std::nullopt;
}

LaunchRequest request_of(const Inquiry& inquiry, const Launch& launch, const Device& device, bool node);
const KernelResources* resources_of(const Inquiry& inquiry, const Kernel* kernel);
// A long name is cut short: templates can run to kilobytes.
std::string kernel_name(const Registered* kernel);
// As it is typed: "256", "dim3(16, 16)".
std::string typed(const Dim3& size);
// "blur<<<dim3(4, 4), 256, 1024>>>".
std::string launch_text(std::string_view name, const Launch& launch);

// Some mistakes have several errors, by runtime release and by how modules are loaded. This proves `expected`. When the
// call really gave one of the `others`, it is the likely cause of that.
Finding proven_or_likely(const Inquiry& inquiry, cudaError expected, std::initializer_list<cudaError> others,
                         std::string summary);

}  // namespace cuwhy
