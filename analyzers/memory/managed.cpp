// Prefetching, advising on and attaching managed memory.
#include "analyzers/memory/checks.hpp"
#include "analyzers/pointers.hpp"
#include "analyzers/slips.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy::memory {
namespace {

constexpr int kCpuDeviceId = -1;

bool uses_location(const Call& call) {
  const int advice = call.as<op::ManageRange>().advice.value_or(0);
  return call.api() == Api::cudaMemPrefetchAsync || advice == cudaMemAdviseSetPreferredLocation ||
         advice == cudaMemAdviseSetAccessedBy || advice == cudaMemAdviseUnsetAccessedBy;
}

Answer unknown_enumerator(const Argument<int>& given) {
  if (!given) return std::nullopt;
  // The driver's rows name no enumeration, and its pools' attributes have the runtime's numbers.
  const Enumeration& known =
      given.field->enumeration < 0 ? enumeration("cudaMemPoolAttr") : all_enumerations()[given.field->enumeration];
  if (known.name_of(*given)) return std::nullopt;
  return Finding::proven(cudaErrorInvalidValue,
                         fmt::format("{} is {}, which is no {}.", given.name(), *given, known.name))
      .fix(fmt::format("pass one by name, such as {}.", known.values.front().name));
}

Answer wrong_data_size(const Call& call) {
  if (!call.get(&op::ManageRange::data_size)) return std::nullopt;
  const std::uint64_t size = call.as<op::ManageRange>().data_size.value_or(0);
  const bool list = call.attribute.value_or(0) == cudaMemRangeAttributeAccessedBy;
  if (list ? size && size % 4 == 0 : size == 4) return std::nullopt;
  return Finding::proven(cudaErrorInvalidValue,
                         fmt::format("dataSize is {}, but {} is {}.", size,
                                     enum_text("cudaMemRangeAttribute", call.attribute.value_or(0)),
                                     list ? "a list of 4-byte ints" : "one 4-byte int"))
      .fix(list ? "pass an array of int, and its sizeof." : "pass the address of an int, and dataSize=4.");
}

Answer read_only_pool_attribute(const Call& call) {
  const int attribute = call.attribute.value_or(0);
  if (call.api() != Api::cudaMemPoolSetAttribute ||
      (attribute != cudaMemPoolAttrReservedMemCurrent && attribute != cudaMemPoolAttrUsedMemCurrent)) {
    return std::nullopt;
  }
  return Finding::proven(cudaErrorInvalidValue,
                         fmt::format("{} can only be read.", enum_text("cudaMemPoolAttr", attribute)))
      .fix("to shrink a pool, call cudaMemPoolTrimTo or set cudaMemPoolAttrReleaseThreshold.");
}

// A device that reads pageable memory takes advice on it too. Where that is unknown, it may.
bool takes_pageable_memory(const Inquiry& inquiry) { return inquiry.limit(cudaDevAttrPageableMemoryAccess) != 0; }

}  // namespace

Answer invalid_attribute(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (call.api() == Api::cudaMemAdvise) return unknown_enumerator(call.as<op::ManageRange>().advice);
  if (Answer answer = unknown_enumerator(call.attribute)) return answer;
  if (Answer answer = wrong_data_size(call)) return answer;
  return read_only_pool_attribute(call);
}

Answer invalid_location(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& range = call.as<op::ManageRange>();
  if (!range.pointer) return std::nullopt;
  const bool typed = call.get(&op::ManageRange::location_type).has_value();
  const int type = range.location_type.value_or(0);
  if (typed && (type < cudaMemLocationTypeDevice || type > cudaMemLocationTypeInvisible)) {
    return Finding::proven(cudaErrorInvalidValue, fmt::format("location.type is {}, which names no place.", type))
        .fix("pass {cudaMemLocationTypeDevice, ordinal} or {cudaMemLocationTypeHost, 0}.");
  }
  if (!uses_location(call)) return std::nullopt;
  const Argument<int>& location = range.location;
  const std::string_view name = location.name();
  const int ordinal = location.value_or(0);
  if (typed ? type != cudaMemLocationTypeDevice : ordinal == kCpuDeviceId) return std::nullopt;
  if (!inquiry.lacks_device(ordinal)) return std::nullopt;
  return Finding::proven(typed && call.api() == Api::cudaMemAdvise ? cudaErrorInvalidValue : cudaErrorInvalidDevice,
                         fmt::format("{} is {}, but the program sees {}.", name, ordinal,
                                     counted(inquiry.device_count(), "device")))
      .fix(fmt::format("pass what cudaGetDevice gives, {}; for the host, {}.", call.device,
                       typed ? "the type cudaMemLocationTypeHost" : "cudaCpuDeviceId"));
}

Answer not_managed(const Inquiry& inquiry) {
  const Pointer pointer = classify(inquiry, inquiry.call.as<op::ManageRange>().pointer);
  const Region region = pointer.fact ? pointer.fact->region : Region::Unmapped;
  if (pointer.kind == PointerKind::Unknown || pointer.is(MemoryKind::Managed) || region == Region::Managed) {
    return std::nullopt;
  }
  if (pointer.address && !pointer.device_only() && takes_pageable_memory(inquiry)) return std::nullopt;
  Finding finding =
      Finding::proven(cudaErrorInvalidValue, fmt::format("devPtr is {}, but {} needs managed memory.",
                                                         pointer_text(inquiry, pointer), api_name(inquiry.call)));
  return add_origin(finding, inquiry, pointer)
      .fix(pointer.kind == PointerKind::Released
               ? device_pointer_fix(inquiry, pointer, "devPtr")
               : "allocate it with cudaMallocManaged, or remove the call: other memory never migrates.");
}

Answer exceeds_managed(const Inquiry& inquiry) {
  const auto& range = inquiry.call.as<op::ManageRange>();
  const Address start = range.pointer;
  const Allocation* allocation = inquiry.state.memory.live_at(start);
  if (!allocation || allocation->kind != MemoryKind::Managed) return std::nullopt;
  const std::uint64_t count = range.count.value_or(0), offset = start - allocation->address;
  if (count <= allocation->size - offset) return std::nullopt;
  const Pointer pointer = classify(inquiry, start);
  Finding finding =
      Finding::proven(cudaErrorInvalidValue,
                      fmt::format("count is {}, but devPtr is {}.", bytes_text(count), pointer_text(inquiry, pointer)));
  add_origin(finding, inquiry, pointer);
  if (is_negative(count)) return add_overflow(finding, "count", count);
  if (const std::uint64_t factor = sizeof_factor(count, allocation->size)) {
    finding.guess(
        fmt::format("{} is {} x {}: the allocation's size may lack a sizeof.", count, allocation->size, factor));
  }
  return finding.drawn({Figure::Kind::Range, "devPtr", "the range", allocation->size, 0, offset, 0, count, 0, {}})
      .fix(fmt::format("allocate {}, or pass at most count={}.", counted(saturating_sum(offset, count), "byte"),
                       allocation->size - offset));
}

Answer partial_attach(const Inquiry& inquiry) {
  const auto& range = inquiry.call.as<op::ManageRange>();
  const Address start = range.pointer;
  const Allocation* allocation = inquiry.state.memory.live_at(start);
  const std::uint64_t length = range.length.value_or(0);
  if (!allocation || allocation->kind != MemoryKind::Managed ||
      (start == allocation->address && (!length || length == allocation->size))) {
    return std::nullopt;
  }
  const Pointer pointer = classify(inquiry, start);
  Finding finding = Finding::proven(
      cudaErrorInvalidValue, fmt::format("devPtr is {} and length is {}, but only a whole allocation can be attached.",
                                         pointer_text(inquiry, pointer), length));
  return add_origin(finding, inquiry, pointer)
      .fix("pass the allocation's start and length=0. Give each stream an allocation of its own.");
}

}  // namespace cuwhy::memory
