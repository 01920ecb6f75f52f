#include "analyzers/families.hpp"
#include "analyzers/memory/checks.hpp"
#include "analyzers/required_pointers.hpp"

namespace cuwhy {
namespace {

using enum Api;

constexpr auto allocates_on_device =
    calls<cudaMalloc, cudaMallocPitch, cudaMalloc3D, cudaMallocAsync, cudaMallocFromPoolAsync>;
constexpr auto releases = calls<cudaFree, cudaFreeAsync, cudaFreeHost, cudaHostUnregister, cudaIpcCloseMemHandle>;
constexpr auto takes_managed_range = calls<cudaMemPrefetchAsync, cudaMemAdvise, cudaMemRangeGetAttribute,
                                           cudaMemRangeGetAttributes, cudaStreamAttachMemAsync>;
constexpr auto takes_pool =
    calls<cudaMallocFromPoolAsync, cudaMemPoolDestroy, cudaMemPoolTrimTo, cudaMemPoolGetAttribute,
          cudaMemPoolSetAttribute, cudaMemPoolGetAccess, cudaMemPoolSetAccess, cudaDeviceSetMemPool>;

bool allocates(const Function& function) {
  return allocates_on_device(function) || calls<cudaMallocManaged, cudaMallocHost, cudaHostAlloc>(function);
}

constexpr auto kResults = std::to_array<RequiredPointer>({
    {cudaMalloc, "devPtr"},
    {cudaMallocPitch, "devPtr"},
    {cudaMallocPitch, "pitch"},
    {cudaMalloc3D, "pitchedDevPtr"},
    {cudaMallocAsync, "devPtr"},
    {cudaMallocFromPoolAsync, "ptr"},
    {cudaMallocManaged, "devPtr"},
    {cudaMallocHost, "ptr"},
    {cudaHostAlloc, "pHost"},
    {cudaHostGetDevicePointer, "pDevice"},
    {cudaHostGetFlags, "pFlags"},
    {cudaPointerGetAttributes, "attributes"},
    {cudaIpcGetMemHandle, "handle"},
    {cudaIpcOpenMemHandle, "devPtr"},
    {cudaMemRangeGetAttribute, "data"},
    {cudaMemPoolCreate, "memPool"},
    {cudaMemPoolGetAttribute, "value"},
    {cudaMemPoolSetAttribute, "value"},
    {cudaDeviceGetDefaultMemPool, "memPool"},
    {cudaDeviceGetMemPool, "memPool"},
});

bool takes_range(const Function& function) { return takes_managed_range(function) || function.api == cudaHostRegister; }

}  // namespace

std::vector<Rule> memory_rules() {
  using namespace memory;
  constexpr cudaError kValue = cudaErrorInvalidValue;
  constexpr cudaError kNoMemory = cudaErrorMemoryAllocation;
  constexpr cudaError kNotRegistered = cudaErrorHostMemoryNotRegistered;
  return {
      {"memory.runtime-unloading", {cudaErrorCudartUnloading}, can_fail, runtime_unloading},
      null_argument_rule<kResults>("memory.null-result"),
      {"memory.invalid-flags",
       {kValue},
       calls<cudaMallocManaged, cudaHostAlloc, cudaHostRegister, cudaHostGetDevicePointer, cudaStreamAttachMemAsync,
             cudaMemPrefetchAsync, cudaIpcOpenMemHandle>,
       invalid_flags},
      {"memory.unsupported",
       {cudaErrorNotSupported, cudaErrorInvalidDevice},
       calls<cudaMallocManaged, cudaMallocAsync, cudaMemPoolCreate, cudaDeviceGetDefaultMemPool, cudaMemPrefetchAsync,
             cudaHostRegister>,
       unsupported},
      {"memory.empty-range", {kValue}, takes_range, empty_range},
      {"memory.invalid-pool", {kValue}, takes_pool, invalid_pool},
      {"memory.pool-properties", {kValue}, calls<cudaMemPoolCreate>, pool_properties},
      {"memory.negative-size", {kNoMemory, kValue}, allocates, negative_size},
      {"memory.exceeds-device", {kNoMemory}, allocates_on_device, exceeds_device},
      {"memory.exhausted", {kNoMemory}, allocates, exhausted},
      {"memory.already-released", {kValue, kNotRegistered}, releases, already_released},
      {"memory.wrong-release", {kValue, kNotRegistered, cudaErrorNotSupported}, releases, wrong_release},
      {"memory.interior-pointer", {kValue}, releases, interior_pointer},
      {"memory.not-allocated", {kValue, kNotRegistered}, releases, not_allocated},
      {"memory.cannot-register", {kValue}, calls<cudaHostRegister>, cannot_register},
      {"memory.already-registered",
       {cudaErrorHostMemoryAlreadyRegistered},
       calls<cudaHostRegister>,
       already_registered},
      {"memory.not-pinned", {kValue}, calls<cudaHostGetDevicePointer, cudaHostGetFlags>, not_pinned},
      {"memory.invalid-attribute",
       {kValue},
       calls<cudaMemAdvise, cudaMemRangeGetAttribute, cudaMemPoolGetAttribute, cudaMemPoolSetAttribute>,
       invalid_attribute},
      {"memory.invalid-location",
       {cudaErrorInvalidDevice, kValue},
       calls<cudaMemPrefetchAsync, cudaMemAdvise>,
       invalid_location},
      {"memory.not-managed", {kValue}, takes_managed_range, not_managed},
      {"memory.partial-attach", {kValue}, calls<cudaStreamAttachMemAsync>, partial_attach},
      {"memory.exceeds-managed", {kValue}, takes_managed_range, exceeds_managed},
      {"memory.cannot-export", {kValue}, calls<cudaIpcGetMemHandle>, cannot_export},
      {"memory.cannot-import",
       {kValue, cudaErrorInvalidResourceHandle, cudaErrorDeviceUninitialized},
       calls<cudaIpcOpenMemHandle>,
       cannot_import},
  };
}

}  // namespace cuwhy
