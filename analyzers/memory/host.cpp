// Pinning host memory, and asking about it.
#include "analyzers/memory/checks.hpp"
#include "analyzers/pointers.hpp"
#include "analyzers/slips.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy::memory {
namespace {

const Allocation* first_overlap(const State& state, Address start, std::uint64_t size) {
  if (const Allocation* around = state.memory.live_at(start)) return around;
  const auto& live = state.memory.allocations().live();
  const auto after = live.upper_bound(start);
  return after != live.end() && after->first - start < size ? &after->second : nullptr;
}

// The facts do not say whether a mapping is writable, so this only explains.
Answer not_writable(const Inquiry& inquiry, const Pointer& pointer) {
  const Call& call = inquiry.call;
  const auto& range = call.as<op::RegisterMemory>();
  if (pointer.kind != PointerKind::Host || !pointer.fact || call.error != cudaErrorInvalidValue || call.injected ||
      !range.size.value_or(0) || invalid_flags(inquiry)) {
    return std::nullopt;
  }
  const std::uint64_t size = range.size.value_or(0),
                      room = pointer.fact->size - (pointer.address - pointer.fact->start);
  if (size > room) {
    return Finding::likely(cudaErrorInvalidValue,
                           fmt::format("size is {}, but the mapping that holds ptr ends after {}.", bytes_text(size),
                                       bytes_text(room)))
        .fix("pass the buffer's own size, in bytes.");
  }
  if (call.flags.value_or(0) & cudaHostRegisterReadOnly) return std::nullopt;
  return Finding::likely(cudaErrorInvalidValue, fmt::format("the range is mapped, so it may be read-only: ptr is {}.",
                                                            pointer_text(inquiry, pointer)))
      .fix("add the flag cudaHostRegisterReadOnly, or map the memory with PROT_READ | PROT_WRITE.");
}

}  // namespace

Answer cannot_register(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& range = call.as<op::RegisterMemory>();
  const std::uint64_t size = range.size.value_or(0);
  if (is_negative(size)) {
    Finding finding = Finding::proven(
        cudaErrorInvalidValue, fmt::format("size is negative: {}.", static_cast<std::int64_t>(range.size.value_or(0))));
    return add_overflow(finding, "size", size);
  }
  const Pointer pointer = classify(inquiry, range.pointer);
  const bool allocated = pointer.kind == PointerKind::Live && !pointer.is(MemoryKind::Registered);
  const bool vacant = pointer.kind == PointerKind::Null || pointer.kind == PointerKind::Nowhere;
  if (!allocated && !vacant && !pointer.device_only()) return not_writable(inquiry, pointer);
  Finding finding = Finding::proven(
      cudaErrorInvalidValue,
      fmt::format("ptr is {}, and only ordinary host memory can be registered.", pointer_text(inquiry, pointer)));
  return add_origin(finding, inquiry, pointer)
      .fix(vacant                  ? "allocate the memory first, with malloc or new: cudaHostRegister only pins it."
           : pointer.device_only() ? "pass the host's buffer, from malloc or new, and not the device's."
                                   : "remove the call: the GPU can reach this memory already.");
}

Answer already_registered(const Inquiry& inquiry) {
  const auto& range = inquiry.call.as<op::RegisterMemory>();
  const Address start = range.pointer;
  const std::uint64_t size = range.size.value_or(0);
  const Allocation* other = first_overlap(inquiry.state, start, size);
  if (!other || other->kind != MemoryKind::Registered) return std::nullopt;
  const bool same = other->address == start;
  Finding finding =
      Finding::proven(cudaErrorHostMemoryAlreadyRegistered,
                      fmt::format("the {} at ptr overlap an already registered range of {}, which starts {}.",
                                  bytes_text(size), bytes_text(other->size),
                                  same                     ? "at the same address"
                                  : other->address < start ? counted(start - other->address, "byte") + " earlier"
                                                           : counted(other->address - start, "byte") + " later"));
  finding.because(fmt::format("{} registered that range.", name_of(other->made.api)), inquiry.site_of(other->made));
  if (same)
    finding.guess(
        "either one buffer is registered twice, or the first was freed while still registered and its address used "
        "again.");
  return finding.fix("call cudaHostUnregister on the first range before this, or register the whole buffer once.");
}

Answer not_pinned(const Inquiry& inquiry) {
  const Pointer pointer = classify(inquiry, inquiry.call.as<op::QueryMemory>().pointer.value_or(0));
  const bool on_device =
      pointer.device_only() || (pointer.is(MemoryKind::Managed) && inquiry.call.api() == Api::cudaHostGetDevicePointer);
  if (!pointer.not_cuda_memory() && !on_device) return std::nullopt;
  Finding finding =
      Finding::proven(cudaErrorInvalidValue, fmt::format("pHost is {}, but {} needs pinned host memory.",
                                                         pointer_text(inquiry, pointer), api_name(inquiry.call)));
  add_origin(finding, inquiry, pointer);
  if (pointer.kind == PointerKind::Released) return finding.fix(device_pointer_fix(inquiry, pointer, "pHost"));
  if (on_device) return finding.fix("give kernels this pointer as it is, or allocate with cudaHostAlloc.");
  return finding.fix(
      "allocate it with cudaHostAlloc(&pointer, bytes, cudaHostAllocMapped), or pin it first with "
      "cudaHostRegister(pointer, bytes, cudaHostRegisterMapped).");
}

}  // namespace cuwhy::memory
