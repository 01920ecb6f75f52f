#include "analyzers/driver/twins.hpp"

#include <algorithm>

#include "api/unlisted.hpp"

namespace cuwhy {
namespace {

// The rest are about checks of the runtime's own, or about arguments that the driver's rows do not record.
constexpr std::string_view kSharedRules =
    "environment.stub-driver environment.driver-mismatch environment.device* environment.no-device "
    "environment.fabric-not-ready environment.used-after-fork fault.* "
    "environment.gpu-out-of-reach environment.unified-memory-module environment.mps environment.shadow-gap "
    "environment.*-limit environment.gpu-full "
    "device.no-such-ordinal device.bus-id-too-short device.unknown-enumerator device.bad-flags device.*limit* "
    "launch.zero-dimension launch.*-too-large launch.unsupported-by-gpu launch.above-launch-bounds "
    "launch.block-differs-from-kernel launch.bad-* launch.cluster-* launch.grid-not-multiple-of-cluster "
    "launch.shared-memory-needs-opt-in launch.too-many-registers "
    "array.zero-width array.exceeds-limit array.freed array.out-of-memory array.cubemap-shape array.no-layers "
    "array.depth-without-height array.invalid-flags array.flag-conflict array.null-handle "
    "copy.*-below-* copy.not-an-array copy.*-exceed*-array copy.null-pointer copy.freed-memory copy.not-device-memory "
    "copy.fill-element copy.pitch-too-large copy.exceeds-allocation "
    "memory.invalid-flags memory.negative-size memory.exceeds-device memory.exhausted memory.already-re* "
    "memory.wrong-release memory.interior-pointer memory.not-allocated memory.cannot-register memory.not-pinned "
    "memory.empty-range memory.invalid-pool memory.pool-properties memory.invalid-attribute "
    "stream.unknown-flags stream.destroy* stream.call-in-callback event.* capture.* "
    "graph.null-handle graph.destroyed graph.bad-flags";

struct Words {
  std::string_view runtime;
  std::string_view driver;
};

// Those that the table's twins do not give.
constexpr auto kWords = std::to_array<Words>({
    {"cudaArray", "CUDA_ARRAY3D"},
    {"cudaArrayCubemap", "CUDA_ARRAY3D_CUBEMAP"},
    {"cudaArrayDeferredMapping", "CUDA_ARRAY3D_DEFERRED_MAPPING"},
    {"cudaArrayLayered", "CUDA_ARRAY3D_LAYERED"},
    {"cudaArraySparse", "CUDA_ARRAY3D_SPARSE"},
    {"cudaArraySurfaceLoadStore", "CUDA_ARRAY3D_SURFACE_LDST"},
    {"cudaArrayTextureGather", "CUDA_ARRAY3D_TEXTURE_GATHER"},
    {"cudaClusterSchedulingPolicy", "CUclusterSchedulingPolicy"},
    {"cudaDevAttr", "CU_DEVICE_ATTRIBUTE"},
    {"cudaDevAttrMaxPersistingL2CacheSize", "CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE"},
    {"cudaDevAttrMaxSharedMemoryPerBlockOptin", "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"},
    {"cudaDevAttrMultiProcessorCount", "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT"},
    {"cudaDeviceLmemResizeToMax", "CU_CTX_LMEM_RESIZE_TO_MAX"},
    {"cudaDeviceMapHost", "CU_CTX_MAP_HOST"},
    {"cudaDeviceSchedule", "CU_CTX_SCHED"},
    {"cudaDeviceScheduleBlockingSync", "CU_CTX_SCHED_BLOCKING_SYNC"},
    {"cudaDeviceScheduleSpin", "CU_CTX_SCHED_SPIN"},
    {"cudaDeviceScheduleYield", "CU_CTX_SCHED_YIELD"},
    {"cudaEventBlockingSync", "CU_EVENT_BLOCKING_SYNC"},
    {"cudaEventCreate", "cuEventCreate"},
    {"cudaEventDefault", "CU_EVENT_DEFAULT"},
    {"cudaEventDisableTiming", "CU_EVENT_DISABLE_TIMING"},
    {"cudaEventInterprocess", "CU_EVENT_INTERPROCESS"},
    {"cudaEventRecordDefault", "CU_EVENT_RECORD_DEFAULT"},
    {"cudaEventRecordExternal", "CU_EVENT_RECORD_EXTERNAL"},
    {"cudaEventWaitDefault", "CU_EVENT_WAIT_DEFAULT"},
    {"cudaEventWaitExternal", "CU_EVENT_WAIT_EXTERNAL"},
    {"cudaFuncAttribute", "CUfunction_attribute"},
    {"cudaFuncAttributeClusterDimMustBeSet", "CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET"},
    {"cudaFuncAttributeClusterSchedulingPolicyPreference", "CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE"},
    {"cudaFuncAttributeMaxDynamicSharedMemorySize", "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"},
    {"cudaFuncAttributeNonPortableClusterSizeAllowed", "CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED"},
    {"cudaFuncAttributePreferredSharedMemoryCarveout", "CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT"},
    {"cudaFuncCache", "CUfunc_cache"},
    {"cudaFuncCachePreferEqual", "CU_FUNC_CACHE_PREFER_EQUAL"},
    {"cudaFuncCachePreferL1", "CU_FUNC_CACHE_PREFER_L1"},
    {"cudaFuncCachePreferNone", "CU_FUNC_CACHE_PREFER_NONE"},
    {"cudaFuncCachePreferShared", "CU_FUNC_CACHE_PREFER_SHARED"},
    {"cudaFuncGetAttributes", "cuFuncGetAttribute"},
    {"cudaGetSymbolAddress", "cuModuleGetGlobal"},
    {"cudaGraphAddChildGraphNode", "cuGraphAddChildGraphNode"},
    {"cudaGraphCreate", "cuGraphCreate"},
    {"cudaGraphInstantiate", "cuGraphInstantiate"},
    {"cudaGraphInstantiateFlag", "CUgraphInstantiate_flags"},
    {"cudaGraphInstantiateFlagAutoFreeOnLaunch", "CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH"},
    {"cudaGraphInstantiateFlagDeviceLaunch", "CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH"},
    {"cudaGraphInstantiateFlagUpload", "CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD"},
    {"cudaHostAllocMapped", "CU_MEMHOSTALLOC_DEVICEMAP"},
    {"cudaHostAllocPortable", "CU_MEMHOSTALLOC_PORTABLE"},
    {"cudaHostAllocWriteCombined", "CU_MEMHOSTALLOC_WRITECOMBINED"},
    {"cudaHostRegisterIoMemory", "CU_MEMHOSTREGISTER_IOMEMORY"},
    {"cudaHostRegisterMapped", "CU_MEMHOSTREGISTER_DEVICEMAP"},
    {"cudaHostRegisterPortable", "CU_MEMHOSTREGISTER_PORTABLE"},
    {"cudaHostRegisterReadOnly", "CU_MEMHOSTREGISTER_READ_ONLY"},
    {"cudaLaunchAttributeClusterDimension", "CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION"},
    {"cudaLaunchKernelEx", "cuLaunchKernelEx"},
    {"cudaLimit", "CUlimit"},
    {"cudaLimitDevRuntimeSyncDepth", "CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH"},
    {"cudaLimitMallocHeapSize", "CU_LIMIT_MALLOC_HEAP_SIZE"},
    {"cudaLimitMaxL2FetchGranularity", "CU_LIMIT_MAX_L2_FETCH_GRANULARITY"},
    {"cudaLimitPersistingL2CacheSize", "CU_LIMIT_PERSISTING_L2_CACHE_SIZE"},
    {"cudaLimitStackSize", "CU_LIMIT_STACK_SIZE"},
    {"cudaMemAllocationTypePinned", "CU_MEM_ALLOCATION_TYPE_PINNED"},
    {"cudaMemAttachGlobal", "CU_MEM_ATTACH_GLOBAL"},
    {"cudaMemAttachHost", "CU_MEM_ATTACH_HOST"},
    {"cudaMemLocationTypeDevice", "CU_MEM_LOCATION_TYPE_DEVICE"},
    {"cudaMemPoolAttr", "CUmemPool_attribute"},
    {"cudaMemPoolAttrReleaseThreshold", "CU_MEMPOOL_ATTR_RELEASE_THRESHOLD"},
    {"cudaMemPoolAttrReservedMemCurrent", "CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT"},
    {"cudaMemPoolAttrUsedMemCurrent", "CU_MEMPOOL_ATTR_USED_MEM_CURRENT"},
    {"cudaMemPoolProps", "CUmemPoolProps"},
    {"cudaMemPoolReuseFollowEventDependencies", "CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES"},
    {"cudaMemset", "cuMemsetD8"},
    {"cudaMemset2D", "cuMemsetD2D8"},
    {"cudaMemset2DAsync", "cuMemsetD2D8Async"},
    {"cudaMemsetAsync", "cuMemsetD8Async"},
    {"cudaOccupancyDefault", "CU_OCCUPANCY_DEFAULT"},
    {"cudaOccupancyDisableCachingOverride", "CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE"},
    {"cudaOccupancyMaxPotentialBlockSize", "cuOccupancyMaxPotentialBlockSize"},
    {"cudaSetDevice", "cuCtxSetCurrent"},
    {"cudaSharedmemCarveoutDefault", "CU_SHAREDMEM_CARVEOUT_DEFAULT"},
    {"cudaStreamCaptureModeGlobal", "CU_STREAM_CAPTURE_MODE_GLOBAL"},
    {"cudaStreamCaptureModeRelaxed", "CU_STREAM_CAPTURE_MODE_RELAXED"},
    {"cudaStreamCaptureModeThreadLocal", "CU_STREAM_CAPTURE_MODE_THREAD_LOCAL"},
    {"cudaStreamCreate", "cuStreamCreate"},
    {"cudaStreamDefault", "CU_STREAM_DEFAULT"},
    {"cudaStreamLegacy", "CU_STREAM_LEGACY"},
    {"cudaStreamNonBlocking", "CU_STREAM_NON_BLOCKING"},
    {"cudaStreamPerThread", "CU_STREAM_PER_THREAD"},
});

// `kept` has the earlier calls that the explanation points to, which may well be the runtime's.
void translate(std::string& text, const std::string& kept) {
  constexpr std::string_view kInName = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  for (std::size_t at = text.find("cuda"); at != std::string::npos; at = text.find("cuda", at + 1)) {
    const std::string word = text.substr(at, text.find_first_not_of(kInName, at) - at);
    const bool starts_word = at == 0 || kInName.find(text[at - 1]) == std::string_view::npos;
    const bool is_kept = std::ranges::any_of(std::string_view(" .,"),
                                             [&](char end) { return kept.find(word + end) != std::string::npos; });
    if (starts_word && !is_kept) text.replace(at, word.size(), drivers_word(word));
  }
}

}  // namespace

std::string_view drivers_word(std::string_view word) {
  if (const auto* known = std::ranges::find(kWords, word, &Words::runtime); known != kWords.end()) return known->driver;
  for (const Function& function : all_functions()) {
    if (function.of_driver() && name_of(function.api) == word) return name_of(function.named);
  }
  return word;
}

bool holds_for_driver(const Rule& rule) { return fits_any(kSharedRules, rule.id); }

void put_in_drivers_words(Finding& finding, const Call& call) {
  const ErrorInfo* error = find_error(finding.error);
  if (error && error->driver_name.empty() && finding.error != call.error) finding.error = cudaErrorInvalidValue;
  put_in_drivers_words(finding.cause);
}

void put_in_drivers_words(Cause& cause) {
  std::string kept;
  for (const Evidence& evidence : cause.evidence) {
    if (evidence.site) kept += evidence.text;
  }
  translate(cause.summary, kept);
  translate(cause.fix, kept);
  for (Evidence& evidence : cause.evidence) translate(evidence.text, kept);
}

std::optional<std::uint64_t> value_of(const Call& call, std::string_view path) {
  const Field* field = call.function->field(path);
  return field && call.has(*field) ? std::optional(call.value(*field)) : std::nullopt;
}

Rule driver_rule(std::string_view id, std::vector<cudaError> errors, bool (*applies)(const Function&),
                 std::optional<Finding> (*check)(const Inquiry&)) {
  Rule rule{id, std::move(errors), applies, check};
  for (const cudaError error : rule.errors) rule.statuses.push_back(find_error(error)->driver_name);
  return rule;
}

}  // namespace cuwhy
