// Joins what a GPU's core dump says of a fault to the launches and the memory that the process knew of.
#pragma once

#include "model/aftermath.hpp"
#include "model/dumped_fault.hpp"

namespace cuwhy::located {

// A pointer among the kernel's arguments, or inside one of them.
struct GivenPointer {
  std::size_t argument = 0;
  std::size_t offset = 0;
  Address address = 0;
  const MemoryObject* object = nullptr;
  bool freed = false;                 // before the launch
  const PointerFact* host = nullptr;  // the process's own memory, where it is in no object
};

// It points into the fault and the aftermath.
struct Joined {
  const DumpedFault& fault;
  // One for each place in the program that made such a launch. Mostly there is just one.
  std::vector<const PendingLaunch*> launches;
  std::vector<GivenPointer> pointers;
  Incident incident;  // its kind holds only if `has_kind`
  bool has_kind = false;
  bool has_thread = false;
  bool has_address = false;
  bool is_guess = false;                  // nothing ties the access to `incident.argument` but that it is the likeliest
  const GivenPointer* nearest = nullptr;  // to an address that is laid on no argument
  const PointerFact* host = nullptr;      // that the access reached

  Joined(const DumpedFault& dumped, const Aftermath& aftermath);
  Joined(const Joined&) = delete;
  Joined& operator=(const Joined&) = delete;
};

// 0 inside it.
std::uint64_t distance_from(const MemoryObject& object, Address address);

}  // namespace cuwhy::located
