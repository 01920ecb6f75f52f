// Memory pools, and memory that processes share.
#include "analyzers/memory/checks.hpp"
#include "analyzers/pointers.hpp"
#include "analyzers/required_pointers.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy::memory {

Answer invalid_pool(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Address handle = call.pool.value_or(0);
  if (!handle) {
    return Finding::proven(cudaErrorInvalidValue,
                           fmt::format("{} is null, which does not stand for the default pool.", call.pool.name()))
        .fix("get a pool from cudaDeviceGetDefaultMemPool or cudaMemPoolCreate first.");
  }
  const MemoryPool* pool = inquiry.state.memory.pools().find(handle);
  if (pool && pool->released) {
    // The address may be that of a newer pool, which an untraced library made.
    return (inquiry.simulated() ? Finding::proven : Finding::likely)(
               cudaErrorInvalidValue, fmt::format("{} was already destroyed.", call.pool.name()))
        .because(fmt::format("{} destroyed it.", name_of(pool->released->api)), inquiry.site_of(*pool->released))
        .fix("destroy the pool once, after its last use.");
  }
  if (!pool || !pool->is_default || call.api() != Api::cudaMemPoolDestroy) return std::nullopt;
  return Finding::proven(cudaErrorInvalidValue,
                         fmt::format("{} is the default pool of device {}, which cannot be destroyed.",
                                     call.pool.name(), pool->device))
      .because(fmt::format("it came from {}.", name_of(pool->made.api)), inquiry.site_of(pool->made))
      .fix("remove the call. To give the pool's memory back, call cudaMemPoolTrimTo(pool, 0).");
}

Answer pool_properties(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto refused = [](std::string summary) {
    return Finding::proven(cudaErrorInvalidValue, std::move(summary))
        .fix(
            "zero a cudaMemPoolProps, then set allocType = cudaMemAllocationTypePinned and location = "
            "{cudaMemLocationTypeDevice, ordinal}.");
  };
  const auto& given = call.as<op::ManagePool>();
  if (!given.pool_props.value_or(0)) return refused("poolProps is null.");
  if (!call.get(&op::ManagePool::allocation_type)) return std::nullopt;
  if (!given.allocation_type.value_or(0)) return refused("poolProps.allocType is 0: it was never set.");
  const int type = given.location_type.value_or(0), ordinal = given.location.value_or(0);
  if (!type) return refused("poolProps.location.type is 0: it was never set.");
  if (type != cudaMemLocationTypeDevice || !inquiry.lacks_device(ordinal)) return std::nullopt;
  return refused(fmt::format("poolProps.location.id is {}, but the program sees {}.", ordinal,
                             counted(inquiry.device_count(), "device")));
}

Answer cannot_export(const Inquiry& inquiry) {
  const Pointer pointer = classify(inquiry, inquiry.call.as<op::QueryMemory>().pointer.value_or(0));
  const bool pooled = pointer.kind == PointerKind::Live && pointer.allocation->pooled;
  const bool shareable = pointer.is(MemoryKind::Device) && !pooled;
  if (pointer.mapping) {
    Finding finding =
        invalid(fmt::format("devPtr is {}, and only memory from cudaMalloc or cuMemAlloc has an IPC handle.",
                            pointer_text(inquiry, pointer)),
                "share it with cuMemExportToShareableHandle, or allocate the shared buffer with cudaMalloc.");
    return add_origin(finding, inquiry, pointer);
  }
  // The driver tells what memory is there, and not which of its calls made it.
  if (pointer.kind == PointerKind::Driver && !pointer.variable && inquiry.call.error == cudaErrorInvalidValue &&
      !null_argument(inquiry)) {
    Finding finding =
        Finding::likely(cudaErrorInvalidValue,
                        fmt::format("devPtr is {}, and only memory from cudaMalloc or cuMemAlloc has an IPC handle.",
                                    pointer_text(inquiry, pointer)));
    if (!pointer.device_only()) return finding.fix("allocate the shared buffer with cudaMalloc.");
    return finding.guess("it may be from cuMemMap or from a pool, as with PyTorch's expandable_segments.")
        .fix("allocate the shared buffer with cudaMalloc, or share mapped memory with cuMemExportToShareableHandle.");
  }
  if (shareable || (pointer.kind != PointerKind::Live && !pointer.variable && !pointer.not_cuda_memory()))
    return std::nullopt;
  Finding finding = Finding::proven(cudaErrorInvalidValue,
                                    fmt::format("devPtr is {}{}, and only memory from cudaMalloc has an IPC handle.",
                                                pointer_text(inquiry, pointer), pooled ? " from a pool" : ""));
  return add_origin(finding, inquiry, pointer)
      .fix(pointer.kind == PointerKind::Released ? device_pointer_fix(inquiry, pointer, "devPtr")
           : pooled ? "allocate it with cudaMalloc, or share the pool with cudaMemPoolExportToShareableHandle."
                    : "allocate the shared buffer with cudaMalloc.");
}

// The handle's bytes are the driver's own and are not recorded, so this only explains.
Answer cannot_import(const Inquiry& inquiry) {
  const cudaError error = inquiry.call.error;
  const std::optional<Origin>& exported = inquiry.state.streams.sharing().exported_memory();
  if (error == cudaErrorDeviceUninitialized && exported) {
    return Finding::likely(error, "the handle was made by this same process, and only another can open it.")
        .because("this process called cudaIpcGetMemHandle.", inquiry.site_of(*exported))
        .fix("within one process, threads included, pass the pointer itself.");
  }

  if (error != cudaErrorInvalidValue && error != cudaErrorInvalidResourceHandle) return std::nullopt;
  if (inquiry.call.injected || null_argument(inquiry) || invalid_flags(inquiry)) return std::nullopt;
  return Finding::likely(error,
                         "the other arguments are valid, so the handle names no memory that a running process exports.")
      .fix(
          "send all 64 bytes of the cudaIpcMemHandle_t, and keep the exporting process and its allocation alive until "
          "this one has closed it.");
}

}  // namespace cuwhy::memory
