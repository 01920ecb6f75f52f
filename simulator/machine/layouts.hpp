// The structures whose layout differs from one runtime version to the next, as the bytes that the runtime writes.
#pragma once

#include <array>
#include <vector>

#include "model/device.hpp"

namespace cuwhy {

using StructureBytes = std::vector<unsigned char>;

// The newest runtime whose cudaGetDeviceProperties has the layout of 11.0. Runtime 12 keeps it beside its _v2.
inline constexpr int kLastShortProperties = 11080;

// A cudaDeviceProp.
StructureBytes device_properties(const Device& device, const std::array<unsigned char, 16>& uuid, int version);

struct PointerAttributes {
  enum Type : int { Unregistered, Host, Device, Managed };

  Type type = Unregistered;
  int device = -2;  // cudaInvalidDeviceId
  Address on_device = 0;
  Address on_host = 0;
};

// A cudaPointerAttributes.
StructureBytes pointer_attributes(const PointerAttributes& attributes, int version);

// cudaFuncAttributes has only ever grown at its end.
struct FunctionAttributes {
  std::uint64_t shared_bytes = 0;
  std::uint64_t constant_bytes = 0;
  std::uint64_t local_bytes = 0;
  int largest_block = 0;
  int registers = 0;
  int ptx_version = 0;
  int binary_version = 0;
  int cache_mode = 0;
  int largest_dynamic_shared = 0;
  int shared_carveout = 0;
  int cluster_must_be_set = 0;
  std::array<std::uint32_t, 3> cluster{};
  int cluster_scheduling = 0;
  int non_portable_cluster = 0;
};

std::size_t function_attributes_bytes(int version);
std::size_t resource_description_bytes(int version);
std::size_t texture_description_bytes(const Function& function, int version);
inline constexpr std::size_t kViewDescriptionBytes = 48;

}  // namespace cuwhy
