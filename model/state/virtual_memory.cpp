#include "model/state/virtual_memory.hpp"

namespace cuwhy {

const Span* VirtualMemory::at(const Registry<Span>& spans, Address address) {
  const auto after = spans.live().upper_bound(address);
  const Span* before = after == spans.live().begin() ? nullptr : &std::prev(after)->second;
  return before && address - before->address < before->size ? before : nullptr;
}

const Span* VirtualMemory::mapping_in(Address start, std::uint64_t size) const {
  if (const Span* first = mapping_at(start)) return first;
  const auto next = mappings_.live().upper_bound(start);
  return next != mappings_.live().end() && next->first - start < size ? &next->second : nullptr;
}

void VirtualMemory::apply(const Call& call, const Origin& origin) {
  using enum Api;
  const auto& given = call.as<op::MapMemory>();
  const Address start = given.pointer.value_or(0);
  const std::uint64_t size = given.size.value_or(0);
  switch (call.api()) {
    case cuMemAddressReserve:
      reservations_.add(call.made.value_or(0), call.device, origin).size = size;
      break;
    case cuMemAddressFree:
      reservations_.release(start, origin);
      break;
    case cuMemCreate:
      physical_.add(call.made.value_or(0), given.location.value_or(0), origin).size = size;
      break;
    case cuMemRelease:
      physical_.release(given.handle.value_or(0), origin);
      break;
    case cuMemMap: {
      const Span* memory = physical_.find(given.handle.value_or(0));
      Span& mapping = mappings_.add(start, memory ? memory->device : call.device, origin);
      mapping.size = size;
      mapping.physical = given.handle.value_or(0);
      break;
    }
    case cuMemUnmap:
      while (const Span* mapping = mapping_in(start, size)) {
        const Address address = mapping->address;
        mappings_.find_live(address)->releases_to_ignore = 0;
        mappings_.release(address, origin);
      }
      break;
    case cuMemSetAccess:
      for (auto next = mappings_.live().lower_bound(start);
           next != mappings_.live().end() && next->first - start < size; ++next) {
        mappings_.find_live(next->first)->accessible = given.access != 0U;
      }
      break;
    default:
      break;
  }
}

}  // namespace cuwhy
