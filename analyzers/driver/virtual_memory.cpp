// Reserving addresses, and mapping physical memory to them.
#include <bit>

#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"
#include "model/copy.hpp"

namespace cuwhy {
namespace {

using enum Api;

constexpr std::uint64_t kNoAccess = 0, kRead = 1, kReadAndWrite = 3;
constexpr int kLastAllocationType = 2;

// `owner` is the parameter that has it.
std::optional<Finding> bad_location(const Inquiry& inquiry, const std::string& owner) {
  const std::optional<std::uint64_t> type = value_of(inquiry.call, owner + ".location.type");
  if (!type) return std::nullopt;
  const std::string fix = fmt::format("set {}.location = {{CU_MEM_LOCATION_TYPE_DEVICE, device}}.", owner);
  if (*type == 0) return invalid(fmt::format("{}.location.type is 0: it was never set.", owner), fix);
  if (*type > cudaMemLocationTypeInvisible)
    return invalid(fmt::format("{}.location.type is {}, which is no CUmemLocationType.", owner, *type), fix);
  const auto device = static_cast<int>(value_of(inquiry.call, owner + ".location.id").value_or(0));
  if (*type != cudaMemLocationTypeDevice || !inquiry.lacks_device(device)) return std::nullopt;
  return Finding::proven(inquiry.call.api() == cuMemCreate ? cudaErrorInvalidDevice : cudaErrorInvalidValue,
                         fmt::format("{}.location.id is {}, but the program sees {}.", owner, device,
                                     counted(inquiry.device_count(), "device")))
      .fix("pass the CUdevice that cuDeviceGet or cuCtxGetDevice gives.");
}

std::optional<Finding> bad_access(const Inquiry& inquiry) {
  if (value_of(inquiry.call, "count") == 0U)
    return invalid("count is 0, so the call sets no access.", "pass the number of CUmemAccessDesc items at desc.");
  const std::uint64_t flags = inquiry.call.as<op::MapMemory>().access.value_or(kNoAccess);
  if (flags == kNoAccess || flags == kRead || flags == kReadAndWrite) return bad_location(inquiry, "desc");
  return invalid(fmt::format("desc.flags is {}, which is no CUmemAccess_flags value.", flags),
                 "pass CU_MEM_ACCESS_FLAGS_PROT_READWRITE, _READ or _NONE.");
}

std::optional<Finding> bad_properties(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& given = call.as<op::MapMemory>();
  if (call.api() == cuMemSetAccess) return bad_access(inquiry);
  if (const std::uint64_t flags = value_of(call, "flags").value_or(0))
    return invalid(fmt::format("flags is {}, and {} has none yet.", flags, api_name(call)), "pass flags=0.");
  if (given.handle == 0U)
    return invalid("handle is null.", "pass the handle that cuMemCreate gave, and check that call's result.");
  const std::optional<int> type = given.allocation_type;
  if (!type || (*type > 0 && *type <= kLastAllocationType)) return std::nullopt;
  return invalid(
      fmt::format("prop.type is {}{}.", *type, *type ? ", which is no CUmemAllocationType" : ": it was never set"),
      "set prop.type = CU_MEM_ALLOCATION_TYPE_PINNED and prop.location = {CU_MEM_LOCATION_TYPE_DEVICE, device}.");
}

bool is_whole(std::uint64_t size) { return size != 0 && size % kGranuleBytes == 0; }

// cuMemCreate looks at the size before the place.
std::optional<Finding> bad_properties_or_place(const Inquiry& inquiry) {
  std::optional<Finding> finding = bad_properties(inquiry);
  const bool has_place = inquiry.call.api() == cuMemCreate && is_whole(*inquiry.call.as<op::MapMemory>().size);
  return finding || !has_place ? finding : bad_location(inquiry, "prop");
}

Finding& add_span(Finding& finding, const Inquiry& inquiry, const Span& span, std::string_view verb) {
  return finding.because(fmt::format("{} {} {}.", name_of(span.made.api), verb, bytes_text(span.size)),
                         inquiry.site_of(span.made));
}

std::optional<Finding> part_of_handle(const Inquiry& inquiry) {
  const auto& given = inquiry.call.as<op::MapMemory>();
  const std::uint64_t size = given.size.value_or(0);
  if (inquiry.call.api() != cuMemMap || size == 0) return std::nullopt;
  if (const std::uint64_t offset = given.offset.value_or(0)) {
    return Finding::proven(cudaErrorNotSupported, fmt::format("offset is {}, but a handle is mapped whole.", offset))
        .fix("pass offset=0, and create a handle for each piece that is to be mapped apart.");
  }
  const Span* physical = inquiry.state.virtual_memory.physical().find(given.handle.value_or(0));
  if (!physical || !physical->live() || physical->size == size) return std::nullopt;
  Finding finding = Finding::proven(cudaErrorNotSupported,
                                    fmt::format("size is {}, which is not the size of the handle's memory.", size));
  return add_span(finding, inquiry, *physical, "created").fix(fmt::format("pass size={}.", physical->size));
}

std::optional<Finding> not_a_granule(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& given = call.as<op::MapMemory>();
  const std::uint64_t size = given.size.value_or(0);
  if (part_of_handle(inquiry)) return std::nullopt;
  if (const std::uint64_t alignment = given.alignment.value_or(0); alignment && !std::has_single_bit(alignment))
    return invalid(fmt::format("alignment is {}, which is no power of two.", alignment),
                   "pass 0, which gives the default.");
  const std::string_view name = call.api() == cuMemMap ? "ptr" : "addr";
  if (const Address past = value_of(call, name).value_or(0) % kGranuleBytes) {
    return invalid(fmt::format("{} is {} past a multiple of the granularity, {}.", name, counted(past, "byte"),
                               bytes_text(kGranuleBytes)),
                   call.api() == cuMemMap ? "map at the reserved address plus a multiple of that."
                                          : "pass such a multiple, or 0.");
  }
  if (is_whole(size)) return std::nullopt;
  return invalid(
      fmt::format("size is {}, but {} takes whole granules of {}.", size, api_name(call), bytes_text(kGranuleBytes)),
      fmt::format("round it up to {}. cuMemGetAllocationGranularity gives the granularity.",
                  (size / kGranuleBytes + 1) * kGranuleBytes));
}

Finding not_reserved(const Inquiry& inquiry) {
  return doubtful(inquiry, "ptr is in no range that cuMemAddressReserve was seen to give.")
      .fix("pass addresses that are reserved, and not freed yet.");
}

std::optional<Finding> bad_map(const Inquiry& inquiry, Address start, std::uint64_t size) {
  const VirtualMemory& memory = inquiry.state.virtual_memory;
  if (std::optional<Finding> finding = part_of_handle(inquiry)) return finding;
  if (const Span* earlier = memory.mapping_in(start, size)) {
    Finding finding = invalid("part of the range is mapped already.",
                              "map each handle at addresses of its own, or call cuMemUnmap first.");
    return add_span(finding, inquiry, *earlier, "mapped");
  }
  const Span* reserved = memory.reservation_at(start);
  if (!reserved) return not_reserved(inquiry);
  if (size <= reserved->end() - start || (!inquiry.call.failed() && memory.reservation_at(reserved->end())))
    return std::nullopt;
  // The driver reserves more than is asked for, and notices only where that ends.
  Finding finding = doubtful(
      inquiry, fmt::format("the mapping ends {} past its reservation.", bytes_text(size - (reserved->end() - start))));
  return add_span(finding, inquiry, *reserved, "reserved")
      .fix(fmt::format("reserve {} bytes.", saturating_sum(start - reserved->address, size)));
}

std::optional<Finding> bad_free(const Inquiry& inquiry, Address start, std::uint64_t size) {
  const VirtualMemory& memory = inquiry.state.virtual_memory;
  const Span* reserved = memory.reservation_at(start);
  if (!reserved) return not_reserved(inquiry);
  if (const Span* left = memory.mapping_in(reserved->address, reserved->size)) {
    Finding finding = invalid("part of the range is still mapped.", "call cuMemUnmap for each mapping first.");
    return add_span(finding, inquiry, *left, "mapped");
  }
  if (reserved->address == start && reserved->size == size) return std::nullopt;
  Finding finding = invalid("ptr and size are not those of the reservation.", "pass both as they were reserved.");
  return add_span(finding, inquiry, *reserved, "reserved");
}

// cuMemUnmap and cuMemSetAccess take whole mappings. The first lets there be gaps between them.
std::optional<Finding> bad_mappings(const Inquiry& inquiry, Address start, std::uint64_t size) {
  const VirtualMemory& memory = inquiry.state.virtual_memory;
  if (size == 0) return invalid("size is 0.", "pass the size that was given to cuMemMap.");
  const Address end = saturating_sum(start, size);
  for (const Address edge : {start, end}) {
    const Span* cut = memory.mapping_at(edge);
    if (!cut || cut->address == edge) continue;
    Finding finding = invalid(fmt::format("the range {} {} into a mapping.", edge == start ? "starts" : "ends",
                                          counted(edge - cut->address, "byte")),
                              "pass whole mappings, with ptr and size as they were given to cuMemMap.");
    return add_span(finding, inquiry, *cut, "mapped");
  }
  Address reached = start;
  while (const Span* mapping = reached < end ? memory.mapping_at(reached) : nullptr) reached = mapping->end();
  if (reached == end || (inquiry.call.api() == cuMemUnmap && memory.mapping_in(start, size))) return std::nullopt;
  return doubtful(inquiry,
                  fmt::format("size is {}, but only {} from ptr are mapped.", size, bytes_text(reached - start)))
      .fix("pass a range that cuMemMap has mapped, and that is not unmapped yet.");
}

std::optional<Finding> bad_range(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto check = call.api() == cuMemMap ? bad_map : call.api() == cuMemAddressFree ? bad_free : bad_mappings;
  return check(inquiry, call.as<op::MapMemory>().pointer.value_or(0), call.as<op::MapMemory>().size.value_or(0));
}

bool touches_memory(const Function& function) { return is_copy_or_fill(function.api) || is_launch(function.api); }

std::optional<Finding> no_access(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const VirtualMemory& memory = inquiry.state.virtual_memory;
  if (!memory.has_reservations()) return std::nullopt;
  std::vector<Address> pointers;
  if (const std::optional<Copy> copy = copy_of(call, inquiry.state); copy && !copy->empty()) {
    for (const CopyEnd* end : {&copy->to, &copy->from}) {
      if (end->linear() && (memory.reservation_at(end->address) || memory.mapping_at(end->address)))
        pointers.insert(pointers.end(),
                        {end->address + end->offset_of(0, 0), end->address + end->reach(copy->extent) - 1});
    }
  }
  // A launch succeeds whatever its arguments are, so only a simulation asks.
  if (const auto details = call.failed() ? std::nullopt : call.get(&op::Launch::details))
    pointers.assign(details->arguments.begin(),
                    details->arguments.begin() + std::min(details->argument_count, details->arguments.size()));
  for (const Address pointer : pointers) {
    const Span* mapping = memory.mapping_at(pointer);
    const Span* reserved = memory.reservation_at(pointer);
    // A kernel may be given an address that it only compares, such as the end of a buffer.
    if (mapping ? mapping->accessible : !reserved || is_launch(call.api())) continue;
    const std::string summary =
        mapping ? fmt::format("{} is mapped, but no cuMemSetAccess has let a device reach it.", hex(pointer))
                : fmt::format("the call reaches byte {} of a reserved range, where no memory is mapped.",
                              pointer - reserved->address);
    Finding finding =
        is_launch(call.api()) ? doubtful(inquiry, summary) : Finding::proven(cudaErrorInvalidValue, summary);
    if (!mapping)
      return add_span(finding, inquiry, *reserved, "reserved")
          .fix("map memory there first, with cuMemCreate and cuMemMap.");
    return add_span(finding, inquiry, *mapping, "mapped")
        .fix(
            "after cuMemMap, call cuMemSetAccess with CU_MEM_ACCESS_FLAGS_PROT_READWRITE for each device that uses "
            "it.");
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> virtual_memory_rules() {
  const std::vector<cudaError> value{cudaErrorInvalidValue};
  return {
      driver_rule("virtual.bad-properties", {cudaErrorInvalidValue, cudaErrorInvalidDevice},
                  calls<cuMemCreate, cuMemRelease, cuMemAddressReserve, cuMemMap, cuMemSetAccess>,
                  bad_properties_or_place),
      driver_rule("virtual.not-a-granule", value, calls<cuMemCreate, cuMemAddressReserve, cuMemMap>, not_a_granule),
      driver_rule("virtual.bad-range", {cudaErrorInvalidValue, cudaErrorNotSupported},
                  calls<cuMemMap, cuMemUnmap, cuMemSetAccess, cuMemAddressFree>, bad_range),
      driver_rule("virtual.no-access", value, touches_memory, no_access),
  };
}

}  // namespace cuwhy
