#include "simulator/machine/layouts.hpp"

#include <cstddef>
#include <cstring>
#include <limits>

namespace cuwhy {
namespace {

enum class Kind : std::uint8_t { Int, Size, TotalMemory, UnfilledSize };

// A member of cudaDeviceProp, or a run of them, in the runtimes from `since` to before `until`.
struct Member {
  Kind kind;
  std::array<int, 3> attributes;  // a cudaDeviceAttr for each element, then 0s
  int since = 0;
  int until = std::numeric_limits<int>::max();
};

using enum Kind;

// The driver's attribute for unifiedFunctionPointers has no name in the runtime, and came with clusters.
constexpr int kUnifiedFunctionPointers = cudaDevAttrClusterLaunch;

// What follows the name and the identifiers. The reserved members at the end are left as they are.
constexpr Member kProperties[] = {
    {TotalMemory, {1}},
    {Size, {cudaDevAttrMaxSharedMemoryPerBlock}},
    {Int, {cudaDevAttrMaxRegistersPerBlock, cudaDevAttrWarpSize}},
    {Size, {cudaDevAttrMaxPitch}},
    {Int, {cudaDevAttrMaxThreadsPerBlock}},
    {Int, {cudaDevAttrMaxBlockDimX, cudaDevAttrMaxBlockDimY, cudaDevAttrMaxBlockDimZ}},
    {Int, {cudaDevAttrMaxGridDimX, cudaDevAttrMaxGridDimY, cudaDevAttrMaxGridDimZ}},
    {Int, {cudaDevAttrClockRate}, 0, 13000},
    {Size, {cudaDevAttrTotalConstantMemory}},
    {Int, {cudaDevAttrComputeCapabilityMajor, cudaDevAttrComputeCapabilityMinor}},
    {Size, {cudaDevAttrTextureAlignment, cudaDevAttrTexturePitchAlignment}},
    {Int, {cudaDevAttrGpuOverlap}, 0, 13000},
    {Int, {cudaDevAttrMultiProcessorCount}},
    {Int, {cudaDevAttrKernelExecTimeout}, 0, 13000},
    {Int, {cudaDevAttrIntegrated, cudaDevAttrCanMapHostMemory}},
    {Int, {cudaDevAttrComputeMode}, 0, 13000},
    {Int, {cudaDevAttrMaxTexture1DWidth, cudaDevAttrMaxTexture1DMipmappedWidth}},
    {Int, {cudaDevAttrMaxTexture1DLinearWidth}, 0, 13000},
    {Int, {cudaDevAttrMaxTexture2DWidth, cudaDevAttrMaxTexture2DHeight}},
    {Int, {cudaDevAttrMaxTexture2DMipmappedWidth, cudaDevAttrMaxTexture2DMipmappedHeight}},
    {Int,
     {cudaDevAttrMaxTexture2DLinearWidth, cudaDevAttrMaxTexture2DLinearHeight, cudaDevAttrMaxTexture2DLinearPitch}},
    {Int, {cudaDevAttrMaxTexture2DGatherWidth, cudaDevAttrMaxTexture2DGatherHeight}},
    {Int, {cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxTexture3DHeight, cudaDevAttrMaxTexture3DDepth}},
    {Int, {cudaDevAttrMaxTexture3DWidthAlt, cudaDevAttrMaxTexture3DHeightAlt, cudaDevAttrMaxTexture3DDepthAlt}},
    {Int, {cudaDevAttrMaxTextureCubemapWidth}},
    {Int, {cudaDevAttrMaxTexture1DLayeredWidth, cudaDevAttrMaxTexture1DLayeredLayers}},
    {Int,
     {cudaDevAttrMaxTexture2DLayeredWidth, cudaDevAttrMaxTexture2DLayeredHeight, cudaDevAttrMaxTexture2DLayeredLayers}},
    {Int, {cudaDevAttrMaxTextureCubemapLayeredWidth, cudaDevAttrMaxTextureCubemapLayeredLayers}},
    {Int, {cudaDevAttrMaxSurface1DWidth, cudaDevAttrMaxSurface2DWidth, cudaDevAttrMaxSurface2DHeight}},
    {Int, {cudaDevAttrMaxSurface3DWidth, cudaDevAttrMaxSurface3DHeight, cudaDevAttrMaxSurface3DDepth}},
    {Int, {cudaDevAttrMaxSurface1DLayeredWidth, cudaDevAttrMaxSurface1DLayeredLayers}},
    {Int,
     {cudaDevAttrMaxSurface2DLayeredWidth, cudaDevAttrMaxSurface2DLayeredHeight, cudaDevAttrMaxSurface2DLayeredLayers}},
    {Int, {cudaDevAttrMaxSurfaceCubemapWidth}},
    {Int, {cudaDevAttrMaxSurfaceCubemapLayeredWidth, cudaDevAttrMaxSurfaceCubemapLayeredLayers}},
    {Size, {cudaDevAttrSurfaceAlignment}},
    {Int, {cudaDevAttrConcurrentKernels, cudaDevAttrEccEnabled}},
    {Int, {cudaDevAttrPciBusId, cudaDevAttrPciDeviceId, cudaDevAttrPciDomainId}},
    {Int, {cudaDevAttrTccDriver, cudaDevAttrAsyncEngineCount, cudaDevAttrUnifiedAddressing}},
    {Int, {cudaDevAttrMemoryClockRate}, 0, 13000},
    {Int, {cudaDevAttrGlobalMemoryBusWidth, cudaDevAttrL2CacheSize}},
    {Int, {cudaDevAttrMaxPersistingL2CacheSize}, 11000},
    {Int, {cudaDevAttrMaxThreadsPerMultiProcessor, cudaDevAttrStreamPrioritiesSupported}},
    {Int, {cudaDevAttrGlobalL1CacheSupported, cudaDevAttrLocalL1CacheSupported}},
    {Size, {cudaDevAttrMaxSharedMemoryPerMultiprocessor}},
    {Int, {cudaDevAttrMaxRegistersPerMultiprocessor, cudaDevAttrManagedMemory}},
    {Int, {cudaDevAttrIsMultiGpuBoard, cudaDevAttrMultiGpuBoardGroupID, cudaDevAttrHostNativeAtomicSupported}},
    {Int, {cudaDevAttrSingleToDoublePrecisionPerfRatio}, 0, 13000},
    {Int, {cudaDevAttrPageableMemoryAccess, cudaDevAttrConcurrentManagedAccess, cudaDevAttrComputePreemptionSupported}},
    {Int, {cudaDevAttrCanUseHostPointerForRegisteredMem, cudaDevAttrCooperativeLaunch}},
    {Int, {cudaDevAttrCooperativeMultiDeviceLaunch}, 0, 13000},
    {UnfilledSize, {cudaDevAttrMaxSharedMemoryPerBlockOptin}, 0, 10010},
    {Size, {cudaDevAttrMaxSharedMemoryPerBlockOptin}, 10010},
    {Int, {cudaDevAttrPageableMemoryAccessUsesHostPageTables, cudaDevAttrDirectManagedMemAccessFromHost}},
    {Int, {cudaDevAttrMaxBlocksPerMultiprocessor, cudaDevAttrMaxAccessPolicyWindowSize}, 11000},
    {Size, {cudaDevAttrReservedSharedMemoryPerBlock}, 11000},
    {Int, {cudaDevAttrHostRegisterSupported, cudaDevAttrSparseCudaArraySupported}, 12000},
    {Int, {cudaDevAttrHostRegisterReadOnlySupported, cudaDevAttrTimelineSemaphoreInteropSupported}, 12000},
    {Int, {cudaDevAttrMemoryPoolsSupported, cudaDevAttrGPUDirectRDMASupported}, 12000},
    {Int, {cudaDevAttrGPUDirectRDMAFlushWritesOptions, cudaDevAttrGPUDirectRDMAWritesOrdering}, 12000},
    {Int, {cudaDevAttrMemoryPoolSupportedHandleTypes, cudaDevAttrDeferredMappingCudaArraySupported}, 12000},
    {Int, {cudaDevAttrIpcEventSupport, cudaDevAttrClusterLaunch, kUnifiedFunctionPointers}, 12000},
    {Int, {cudaDevAttrNumaConfig, cudaDevAttrNumaId, cudaDevAttrMpsEnabled}, 13000},
    {Int, {cudaDevAttrHostNumaId, cudaDevAttrGpuPciDeviceId, cudaDevAttrGpuPciSubsystemId}, 13000},
    {Int, {cudaDevAttrHostNumaMultinodeIpcSupported}, 13000},
};

// As C lays a member out.
template <class Value>
void append(StructureBytes& bytes, const Value& value) {
  const std::size_t offset = (bytes.size() + alignof(Value) - 1) / alignof(Value) * alignof(Value);
  bytes.resize(offset + sizeof value);
  std::memcpy(&bytes[offset], &value, sizeof value);
}

void append_member(StructureBytes& bytes, const Member& member, const Device& device) {
  for (const int which : member.attributes) {
    if (which == 0) break;
    const std::int64_t value = device.attribute(static_cast<cudaDeviceAttr>(which)).value_or(0);
    if (member.kind == Int) append(bytes, static_cast<int>(value));
    if (member.kind == Size) append(bytes, value);
    if (member.kind == UnfilledSize) append(bytes, std::uint64_t{0});
    if (member.kind == TotalMemory) append(bytes, device.total_memory);
  }
}

}  // namespace

StructureBytes device_properties(const Device& device, const std::array<unsigned char, 16>& uuid, int version) {
  constexpr std::size_t kNameBytes = 256;
  constexpr std::size_t kLuidBytes = 12;  // with its node mask; only Windows has them
  StructureBytes bytes(kNameBytes);
  device.name.copy(reinterpret_cast<char*>(bytes.data()), kNameBytes - 1);
  if (version >= 10000) {
    append(bytes, uuid);
    bytes.resize(bytes.size() + kLuidBytes);
  }
  for (const Member& member : kProperties) {
    if (version >= member.since && version < member.until) append_member(bytes, member, device);
  }
  return bytes;
}

StructureBytes pointer_attributes(const PointerAttributes& attributes, int version) {
  const bool managed = attributes.type == PointerAttributes::Managed;
  StructureBytes bytes;
  if (version < 11000) append<int>(bytes, managed ? PointerAttributes::Device : attributes.type);
  if (version >= 10000) append<int>(bytes, attributes.type);
  append(bytes, attributes.device);
  append(bytes, attributes.on_device);
  append(bytes, attributes.on_host);
  if (version < 11000) append<int>(bytes, managed);
  return bytes;
}

std::size_t function_attributes_bytes(int version) {
  return version < 12000 ? offsetof(FunctionAttributes, cluster_must_be_set)
                         : offsetof(FunctionAttributes, non_portable_cluster) + sizeof(int);
}

std::size_t resource_description_bytes(int version) { return version < 13000 ? 64 : 144; }

std::size_t texture_description_bytes(const Function& function, int version) {
  if (version >= 12000 || function.symbol.ends_with("_v2")) return 72;
  return version >= 11000 ? 68 : 64;
}

}  // namespace cuwhy
