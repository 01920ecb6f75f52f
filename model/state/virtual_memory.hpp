// The driver's virtual memory: reserved addresses, physical memory, and the mappings that join them.
#pragma once

#include "model/state/lifetime.hpp"

namespace cuwhy {

// The least that every GPU so far maps.
inline constexpr std::uint64_t kGranuleBytes = 2 << 20;

struct Span : Lifetime {
  std::uint64_t size = 0;
  bool accessible = false;  // of a mapping: cuMemSetAccess has let a device reach it
  Address physical = 0;     // of a mapping

  Address end() const { return address + size; }
};

class VirtualMemory {
 public:
  static bool follows(Api api) { return can_be<op::MapMemory>(api); }
  void apply(const Call& call, const Origin& origin);

  const Span* reservation_at(Address address) const { return at(reservations_, address); }
  const Span* mapping_at(Address address) const { return at(mappings_, address); }
  // The first that has a byte in that range.
  const Span* mapping_in(Address start, std::uint64_t size) const;
  const Registry<Span>& physical() const { return physical_; }
  const Registry<Span>& mappings() const { return mappings_; }
  bool has_reservations() const { return !reservations_.live().empty(); }

 private:
  static const Span* at(const Registry<Span>& spans, Address address);

  Registry<Span> reservations_;
  Registry<Span> physical_;  // by handle
  Registry<Span> mappings_;
};

}  // namespace cuwhy
