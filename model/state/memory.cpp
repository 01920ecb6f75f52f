#include "model/state/memory.hpp"

namespace cuwhy {

bool MemoryState::follows(Api api) {
  using enum Api;
  return is_one_of(api, {cudaMalloc, cudaMallocAsync, cudaMallocFromPoolAsync, cudaMallocManaged, cudaMallocHost,
                         cudaHostAlloc, cudaHostRegister, cudaMallocPitch, cudaMalloc3D, cudaIpcOpenMemHandle, cudaFree,
                         cudaFreeAsync, cudaFreeHost, cudaHostUnregister, cudaIpcCloseMemHandle, cudaGetSymbolAddress,
                         cudaMemPoolCreate, cudaMemPoolDestroy, cudaDeviceGetDefaultMemPool});
}

void MemoryState::apply(const Call& call, const Origin& origin) {
  switch (call.api()) {
    case Api::cudaMalloc:
    case Api::cudaMallocAsync:
      add(call, origin, call.value("*devPtr"), call.value("size"), MemoryKind::Device);
      break;
    case Api::cudaMallocFromPoolAsync:
      add_pooled(call, origin);
      break;
    case Api::cudaMallocManaged:
      add(call, origin, call.value("*devPtr"), call.value("size"), MemoryKind::Managed);
      break;
    case Api::cudaMallocHost:
      add(call, origin, call.value("*ptr"), call.value("size"), MemoryKind::Pinned);
      break;
    case Api::cudaHostAlloc:
      add(call, origin, call.value("*pHost"), call.value("size"), MemoryKind::Pinned);
      break;
    case Api::cudaHostRegister:
      add(call, origin, call.value("ptr"), call.value("size"), MemoryKind::Registered);
      break;
    case Api::cudaIpcOpenMemHandle:
      add(call, origin, call.value("*devPtr"), 0, MemoryKind::Imported);
      break;
    case Api::cudaMallocPitch:
      add_pitched(call, origin, call.value("*devPtr"), call.value("*pitch"),
                  {call.value("width"), call.value("height"), 1});
      break;
    case Api::cudaMalloc3D:
      add_pitched(call, origin, call.value("*pitchedDevPtr.ptr"), call.value("*pitchedDevPtr.pitch"),
                  call.load<Extent>("extent.width"));
      break;
    case Api::cudaFree:
    case Api::cudaFreeAsync:
    case Api::cudaFreeHost:
    case Api::cudaHostUnregister:
    case Api::cudaIpcCloseMemHandle:
      allocations_.release(call.word_at(0), origin);
      break;
    case Api::cudaGetSymbolAddress:
      symbol_addresses_[call.value("*devPtr")] = call.value("symbol");
      break;
    case Api::cudaMemPoolCreate:
      add_pool(call, origin);
      break;
    case Api::cudaDeviceGetDefaultMemPool:
      if (const Address pool = call.value("*memPool"); !pools_.find_live(pool)) {
        pools_.add(pool, call.int_value("device"), origin).is_default = true;
      }
      break;
    case Api::cudaMemPoolDestroy:
      pools_.release(call.value("memPool"), origin);
      break;
    case Api::cudaDeviceReset:
    case Api::cudaThreadExit:
      reset(call.device, origin);
      break;
    default:
      break;
  }
}

const Allocation* MemoryState::live_at(Address pointer) const {
  const auto after = allocations_.live().upper_bound(pointer);
  if (after == allocations_.live().begin()) return nullptr;
  const Allocation& candidate = std::prev(after)->second;
  return candidate.contains(pointer) ? &candidate : nullptr;
}

const Allocation* MemoryState::find(Address pointer) const {
  if (const Allocation* live = live_at(pointer)) return live;
  return allocations_.last_released([&](const Allocation& allocation) { return allocation.contains(pointer); });
}

Allocation* MemoryState::add(const Call& call, const Origin& origin, Address address, std::uint64_t size,
                             MemoryKind kind) {
  if (!address) return nullptr;
  Allocation& allocation = allocations_.add(address, call.device, origin);
  allocation.kind = kind;
  allocation.size = size;
  allocation.flags = static_cast<unsigned>(call.value("flags"));
  allocation.pooled = is_one_of(call.api(), {Api::cudaMallocAsync, Api::cudaMallocFromPoolAsync});
  forget_overlaps(allocation);
  return &allocation;
}

// The driver API, a library and a graph can all free memory unseen. What lay where new memory does must be gone.
void MemoryState::forget_overlaps(const Allocation& newer) {
  const auto& live = allocations_.live();
  const auto self = live.find(newer.address);
  if (self != live.begin() && std::prev(self)->second.contains(newer.address))
    allocations_.forget(std::prev(self)->first);
  while (std::next(self) != live.end() && newer.contains(std::next(self)->first))
    allocations_.forget(std::next(self)->first);
}

// What a pool of host or managed memory gives is no MemoryKind: the probes say what it is.
void MemoryState::add_pooled(const Call& call, const Origin& origin) {
  const MemoryPool* pool = pools_.find_live(call.value("memPool"));
  if (pool && !pool->on_device) return;
  Allocation* allocation = add(call, origin, call.value("*ptr"), call.value("size"), MemoryKind::Device);
  if (allocation && pool) allocation->device = pool->device;
}

void MemoryState::add_pool(const Call& call, const Origin& origin) {
  const bool on_device = call.value("poolProps.allocType") == cudaMemAllocationTypePinned &&
                         call.value("poolProps.location.type") == cudaMemLocationTypeDevice;
  const int device = on_device ? call.int_value("poolProps.location.id") : call.device;
  pools_.add(call.value("*memPool"), device, origin).on_device = on_device;
}

void MemoryState::add_pitched(const Call& call, const Origin& origin, Address address, std::uint64_t pitch,
                              const Extent& extent) {
  if (Allocation* allocation = add(call, origin, address, pitch * extent.height * extent.depth, MemoryKind::Device)) {
    allocation->pitch = pitch;
    allocation->extent = extent;
  }
}

void MemoryState::reset(int device, const Origin& origin) {
  allocations_.release_if([&](const Allocation& each) { return each.device == device && !each.pooled; }, origin);
  symbol_addresses_.clear();
}

}  // namespace cuwhy
