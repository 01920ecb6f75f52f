// What a pointer is, and how explanations say so.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

enum class PointerKind : std::uint8_t {
  Null,
  Live,      // in `allocation`, which may be pinned or registered host memory
  Released,  // in `allocation`, and nothing else has been put there since
  Array,     // the handle of `array`
  Handle,    // of a stream or an event
  Symbol,    // in the host's stand-in for `variable`
  Host,      // pageable memory: the stack, the heap, static data or code
  Driver,    // device, managed or pinned memory that no traced call allocated, such as a symbol's
  Nowhere,   // no memory is there
  Unknown,   // the probes cannot tell, so nothing is proven
};

struct Pointer {
  Address address = 0;
  PointerKind kind = PointerKind::Unknown;
  const Allocation* allocation = nullptr;
  const Array* array = nullptr;
  const Span* mapping = nullptr;       // for Driver, when it came from cuMemMap
  const Variable* variable = nullptr;  // also for Driver, when it came from cudaGetSymbolAddress or cuModuleGetGlobal
  std::uint64_t offset = 0;            // into the allocation, the variable or the driver's memory
  std::optional<PointerFact> fact;     // not asked for Null and Live

  bool is(MemoryKind memory) const { return kind == PointerKind::Live && allocation->kind == memory; }
  // Memory that CUDA manages: device, managed, pinned or registered.
  bool cuda_memory() const { return kind == PointerKind::Live || kind == PointerKind::Driver; }
  // Certainly not that. Both are false for Unknown.
  bool not_cuda_memory() const { return !cuda_memory() && kind != PointerKind::Unknown; }
  // Ordinary host memory, also where it was once registered.
  bool pageable() const {
    return kind == PointerKind::Host || (kind == PointerKind::Released && allocation->kind == MemoryKind::Registered);
  }
  // Memory that the CPU cannot touch.
  bool device_only() const;
};

// Null and live pointers cost a look-up. Any other costs a probe, so test state.memory.live_at first where it will do.
Pointer classify(const Inquiry& inquiry, Address address);

// What follows "dst is": "null", "128 bytes into 4096 bytes of device memory", "an address on the host's stack".
std::string pointer_text(const Inquiry& inquiry, const Pointer& pointer);
// "4096 bytes of device memory".
std::string allocation_text(const Allocation& allocation);

// Adds where it was made and released, with the sites. For null, the failed allocation that may have left it.
Finding& add_origin(Finding& finding, const Inquiry& inquiry, const Pointer& pointer);
// The latest failed call that should have produced memory or an array; null if there is none.
const FailedCall* failed_allocation(const Inquiry& inquiry);

// The change to make where `name` ("dst") should have been device memory.
std::string device_pointer_fix(const Inquiry& inquiry, const Pointer& pointer, std::string_view name);

}  // namespace cuwhy
