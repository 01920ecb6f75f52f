#include "analyzers/located/join.hpp"

#include <algorithm>
#include <cstring>

#include "analyzers/launches/signature.hpp"
#include "base/pages.hpp"
#include "model/state/virtual_memory.hpp"

namespace cuwhy::located {
namespace {

using Kind = Incident::Kind;
using Thread = DumpedFault::Thread;

bool same_shape(const Dim3& left, const Dim3& right) {
  return left.x == right.x && left.y == right.y && left.z == right.z;
}

// The process may have known only the start of a structure, or no argument at all.
bool same_arguments(const PendingLaunch& launch, const LaunchFacts& dumped) {
  for (std::size_t index = 0; index < std::min(launch.words.size(), dumped.arguments.size()); ++index) {
    const std::vector<unsigned char>& value = dumped.arguments[index];
    if (!value.empty() && std::memcmp(value.data(), &launch.words[index], std::min(value.size(), sizeof(Address))) != 0)
      return false;
  }
  return true;
}

using Launches = std::vector<const PendingLaunch*>;

std::uint64_t serial_of(const PendingLaunch* launch) { return launch->graph_launch.value_or(launch->origin).serial; }

Launches launches_like(const LaunchFacts& dumped, const Aftermath& aftermath, bool waited_for = false) {
  Launches found;
  for (const PendingLaunch& launch : aftermath.launches) {
    const bool may_be_kernel =
        launch.kernel.empty() ? !launch.words.empty() && !dumped.arguments.empty() : launch.kernel == dumped.kernel;
    if (launch.waited_for == waited_for && may_be_kernel && same_shape(launch.grid, dumped.grid) &&
        same_shape(launch.block, dumped.block) && same_arguments(launch, dumped)) {
      found.push_back(&launch);
    }
  }
  return found.empty() && !waited_for ? launches_like(dumped, aftermath, true) : found;
}

// No kernel starts after a fault. So one whose grid had ended is the last that was waited for, or a later one.
Launches ended_launches_of(const std::string& kernel, const Aftermath& aftermath) {
  std::uint64_t last_waited_for = 0;
  for (const PendingLaunch& launch : aftermath.launches) {
    if (launch.waited_for) last_waited_for = std::max(last_waited_for, serial_of(&launch));
  }
  Launches found;
  for (const PendingLaunch& launch : aftermath.launches) {
    if (launch.kernel == kernel && (!launch.waited_for || serial_of(&launch) == last_waited_for))
      found.push_back(&launch);
  }
  return found;
}

// Fills in what the dump lacks, as far as all those launches agree on it.
void complete(LaunchFacts& dumped, const Launches& launches) {
  const auto agree = [&](auto same) {
    return !launches.empty() &&
           std::ranges::all_of(launches, [&](const PendingLaunch* each) { return same(*each, *launches.front()); });
  };
  if (agree([](auto& one, auto& other) {
        return same_shape(one.grid, other.grid) && same_shape(one.block, other.block);
      }))
    std::tie(dumped.grid, dumped.block) = std::pair(launches.front()->grid, launches.front()->block);
  if (!agree([&](auto& one, auto& other) {
        return one.words == other.words && one.words.size() == dumped.arguments.size();
      }))
    dumped.arguments.clear();
  for (std::size_t index = 0; index < dumped.arguments.size(); ++index) {
    std::vector<unsigned char>& value = dumped.arguments[index];
    std::copy_n(reinterpret_cast<const unsigned char*>(&launches.front()->words[index]),
                std::min(value.size(), sizeof(Address)), value.begin());
  }
}

Launches one_for_each_place(const Launches& launches) {
  Launches found;
  for (const PendingLaunch* launch : launches) {
    const auto same_place = [&](const PendingLaunch* other) {
      return std::ranges::equal(other->origin.stack.frames(), launch->origin.stack.frames());
    };
    if (std::ranges::none_of(found, same_place)) found.push_back(launch);
  }
  return found;
}

// The memory as it was when the kernel was launched: the host may have gone on.
class Memory {
 public:
  Memory(const DumpedFault& fault, const Aftermath& aftermath, std::uint64_t launch)
      : fault_(fault), aftermath_(aftermath), launch_(launch) {}

  GivenPointer at(Address address) const {
    GivenPointer place{.address = address};
    for (const auto* objects : {&aftermath_.memory, &fault_.variables}) {
      for (const MemoryObject& object : *objects) {
        if (address - object.start >= object.size || (object.made && object.made->serial > launch_)) continue;
        const bool freed = object.released && object.released->serial < launch_;
        if (!freed) return {.address = address, .object = &object};
        if (!place.object) place = {.address = address, .object = &object, .freed = true};
      }
    }
    const PointerFact* mapping = mapping_at(address);
    if (!place.object && mapping && mapping->region != Region::Reserved) place.host = mapping;
    return place;
  }

  // The driver keeps the addresses of all its memory from the host, so memory that was not traced can only be there.
  bool may_be_drivers(Address address) const {
    const PointerFact* mapping = mapping_at(address);
    return aftermath_.mappings.empty() || (mapping && mapping->region == Region::Reserved);
  }

 private:
  const PointerFact* mapping_at(Address address) const {
    const auto found = std::ranges::find_if(
        aftermath_.mappings, [&](const PointerFact& mapping) { return address - mapping.start < mapping.size; });
    return found == aftermath_.mappings.end() ? nullptr : &*found;
  }

  const DumpedFault& fault_;
  const Aftermath& aftermath_;
  std::uint64_t launch_;
};

std::vector<std::string> types_of(const LaunchFacts& launch) {
  std::vector<std::string> types = parameter_types(launch.kernel).value_or(std::vector<std::string>{});
  return types.size() == launch.arguments.size() ? types : std::vector<std::string>(launch.arguments.size());
}

std::vector<GivenPointer> pointers_given(const LaunchFacts& launch, const Memory& memory) {
  const std::vector<std::string> types = types_of(launch);
  std::vector<GivenPointer> pointers;
  for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
    const std::vector<unsigned char>& value = launch.arguments[index];
    const bool declared = pointee_of(types[index]).has_value();
    if (!declared && layout_of(types[index])) continue;
    for (std::size_t offset = 0; offset + sizeof(Address) <= value.size(); offset += sizeof(Address)) {
      Address address = 0;
      std::memcpy(&address, &value[offset], sizeof address);
      GivenPointer pointer = memory.at(address);
      pointer.argument = index;
      pointer.offset = offset;
      // A structure's padding holds what was on the host's stack.
      const bool is_hosts = pointer.host && value.size() == sizeof address && address >= kLowestSurePointer;
      if (declared || pointer.object || is_hosts) pointers.push_back(pointer);
    }
  }
  return pointers;
}

// The last that starts at or before the address, or else the first.
template <class Predicate>
const GivenPointer* pointer_before(const Joined& joined, Address address, Predicate fits) {
  const GivenPointer* found = nullptr;
  for (const GivenPointer& pointer : joined.pointers) {
    if (fits(pointer) && (!found || address - pointer.address < address - found->address)) found = &pointer;
  }
  return found;
}

const GivenPointer* pointer_into(const Joined& joined, const MemoryObject* object, Address address) {
  return pointer_before(joined, address,
                        [&](const GivenPointer& pointer) { return object && pointer.object == object; });
}

void lay_on(Incident& incident, const GivenPointer* pointer) {
  if (!pointer) return;
  incident.argument = pointer->argument;
  incident.argument_offset = pointer->offset;
  incident.pointer = pointer->address;
  if (!pointer->object) return;
  incident.object = *pointer->object;
  if (!pointer->freed) incident.object->released.reset();
}

// The kernel's only pointer, if that leads to numbers. A structure, or what has no known type, may hold others.
const GivenPointer* sole_pointer(const Joined& joined) {
  if (joined.pointers.size() != 1) return nullptr;
  const std::string pointee =
      pointee_of(types_of(joined.incident.launch)[joined.pointers.front().argument]).value_or("");
  return layout_of(pointee) && !pointee_of(pointee) ? &joined.pointers.front() : nullptr;
}

void take_threads(Joined& joined, const std::vector<const Thread*>& bad) {
  Incident& incident = joined.incident;
  incident.block = bad.front()->block;
  incident.thread = bad.front()->thread;
  incident.threads =
      std::ranges::count_if(bad, [&](const Thread* each) { return same_shape(each->block, incident.block); });
  joined.has_thread = true;
  if (!bad.front()->address) return;
  incident.address = incident.lowest = incident.highest = *bad.front()->address;
  for (const Thread* each : bad) {
    if (!same_shape(each->block, incident.block)) break;
    incident.lowest = std::min(incident.lowest, *each->address);
    incident.highest = std::max(incident.highest, *each->address);
  }
  joined.has_address = true;
}

template <class Predicate>
std::vector<const Thread*> threads_where(const DumpedFault& fault, Predicate is_bad) {
  std::vector<const Thread*> found;
  for (const Thread& thread : fault.threads) {
    if (thread.address && is_bad(*thread.address)) found.push_back(&thread);
  }
  return found;
}

void set_kind(Joined& joined, Kind kind) {
  joined.incident.kind = kind;
  joined.has_kind = true;
}

void join_misaligned(Joined& joined, const Memory& memory) {
  const auto bad = threads_where(joined.fault, [&](Address address) { return address % joined.incident.bytes != 0; });
  if (bad.empty()) return;
  take_threads(joined, bad);
  set_kind(joined, Kind::Misaligned);
  if (joined.fault.access->space == DumpedFault::Space::Shared) return;
  const MemoryObject* object = memory.at(joined.incident.address).object;
  if (object) joined.incident.object = *object;
  lay_on(joined.incident, pointer_into(joined, object, joined.incident.address));
}

void join_shared(Joined& joined) {
  if (joined.launches.empty()) return;
  const std::uint64_t size = joined.fault.static_shared_bytes + joined.incident.launch.shared_bytes;
  const auto bad = threads_where(joined.fault, [&](Address address) { return address >= size; });
  if (!bad.empty()) take_threads(joined, bad);
  // A dump does not tell where one static array ends and the next begins.
  if (joined.fault.static_shared_bytes > 0 || (bad.empty() && size > 0)) return;
  joined.incident.object = MemoryObject{MemoryObject::Kind::DynamicShared, 0, size};
  set_kind(joined, Kind::OutOfBounds);
}

// The memory that the same instruction reached in other threads, if that is all one object.
GivenPointer where_others_went(const DumpedFault& fault, const Memory& memory) {
  GivenPointer found;
  for (const Thread& thread : fault.threads) {
    if (!thread.address || (found.object && distance_from(*found.object, *thread.address) == 0)) continue;
    const GivenPointer place = memory.at(*thread.address);
    if (!place.object || place.freed) continue;
    if (found.object) return {};
    found = place;
  }
  return found;
}

void join_stray(Joined& joined) {
  Incident& incident = joined.incident;
  const auto gap = [&](const GivenPointer& pointer) {
    return pointer.object && !pointer.freed ? distance_from(*pointer.object, incident.address) : UINT64_MAX;
  };
  const auto nearest = std::ranges::min_element(joined.pointers, {}, gap);
  const GivenPointer* sole = sole_pointer(joined);
  // An overrun faults at the first page that is not mapped.
  const GivenPointer* likeliest = nearest == joined.pointers.end() || gap(*nearest) == UINT64_MAX ? nullptr : &*nearest;
  if (likeliest && (sole || gap(*likeliest) <= kGranuleBytes)) {
    lay_on(incident, likeliest);
    joined.is_guess = !sole;
    return set_kind(joined, Kind::OutOfBounds);
  }
  joined.nearest = likeliest;
  set_kind(joined, Kind::WildPointer);
}

void join_global(Joined& joined, const Memory& memory) {
  const DumpedFault& fault = joined.fault;
  Incident& incident = joined.incident;
  auto bad = threads_where(fault, [&](Address address) {
    const GivenPointer place = memory.at(address);
    return !place.object || place.freed;
  });
  if (bad.empty()) return;
  const GivenPointer others = where_others_went(fault, memory);
  const bool is_in_one_mapping = std::ranges::all_of(
      bad, [&](const Thread* each) { return memory.at(*each->address).host == memory.at(*bad.front()->address).host; });
  const auto is_far_from_first = [&](const Thread* each) {
    return *each->address / kGranuleBytes != *bad.front()->address / kGranuleBytes;
  };
  if (!others.object && std::ranges::any_of(bad, is_far_from_first)) {
    std::erase_if(bad, [&](const Thread* each) {
      return memory.may_be_drivers(*each->address) && !memory.at(*each->address).freed;
    });
    if (bad.empty()) return;
  }
  take_threads(joined, bad);
  const Address address = incident.address;
  const GivenPointer place = memory.at(address);
  const GivenPointer* freed = place.freed ? pointer_into(joined, place.object, address) : nullptr;
  const GivenPointer* host =
      pointer_before(joined, address, [&](const GivenPointer& each) { return place.host && each.host == place.host; });
  const GivenPointer* sole = sole_pointer(joined);
  if (address < kLowestMapping || (sole && sole->address == 0 && !others.object && fault.variables.empty())) {
    if (sole && sole->address == 0) lay_on(incident, sole);
    set_kind(joined, Kind::NullPointer);
  } else if (others.object &&
             (others.object->kind == MemoryObject::Kind::Variable || pointer_into(joined, others.object, address))) {
    incident.object = *others.object;
    lay_on(incident, pointer_into(joined, others.object, others.address));
    set_kind(joined, Kind::OutOfBounds);
  } else if (place.freed && (freed || !sole)) {
    incident.object = *place.object;
    lay_on(incident, freed);
    set_kind(joined, Kind::Freed);
  } else if (place.host && (host || (!sole && is_in_one_mapping))) {
    lay_on(incident, host);
    joined.host = place.host;
    // A wild index can land there too.
    joined.is_guess = !host;
    set_kind(joined, Kind::HostPointer);
  } else {
    join_stray(joined);
  }
}

// With no address. A null one is not blamed, since kernels often take null for an optional buffer.
void blame_argument(Joined& joined) {
  const auto is_bad = [](const GivenPointer& pointer) { return pointer.freed || pointer.host; };
  const auto bad = std::ranges::find_if(joined.pointers, is_bad);
  const GivenPointer* sole = sole_pointer(joined);
  if (bad == joined.pointers.end() && (!sole || sole->address != 0)) return;
  const GivenPointer& pointer = bad == joined.pointers.end() ? *sole : *bad;
  lay_on(joined.incident, &pointer);
  joined.host = pointer.host;
  joined.is_guess = !sole;
  set_kind(joined, pointer.freed ? Kind::Freed : pointer.host ? Kind::HostPointer : Kind::NullPointer);
}

void join_access(Joined& joined, const Memory& memory) {
  const DumpedFault::Access& access = *joined.fault.access;
  joined.incident.action = access.action;
  joined.incident.bytes = access.bytes;
  if (joined.fault.error == cudaErrorMisalignedAddress) return join_misaligned(joined, memory);
  if (access.space == DumpedFault::Space::Shared) return join_shared(joined);
  if (access.space == DumpedFault::Space::Stack) return set_kind(joined, Kind::StackOverflow);
  if (access.space == DumpedFault::Space::Local) return;
  join_global(joined, memory);
  if (!joined.has_kind) blame_argument(joined);
}

}  // namespace

std::uint64_t distance_from(const MemoryObject& object, Address address) {
  if (address < object.start) return object.start - address;
  return address - object.start < object.size ? 0 : address - object.start - object.size + 1;
}

Joined::Joined(const DumpedFault& dumped, const Aftermath& aftermath)
    : fault(dumped),
      launches(dumped.has_grid ? launches_like(dumped.launch, aftermath)
                               : ended_launches_of(dumped.launch.kernel, aftermath)),
      incident{.faults = true, .error = dumped.error, .launch = dumped.launch, .frames = dumped.frames} {
  if (!dumped.has_grid) complete(incident.launch, launches);
  launches = one_for_each_place(launches);
  std::uint64_t serial = UINT64_MAX;
  if (!launches.empty()) {
    const PendingLaunch& first = *launches.front();
    incident.launch.origin = first.origin;
    incident.launch.shared_bytes = first.shared_bytes;
    serial = serial_of(&first);
  }
  const Memory memory(fault, aftermath, serial);
  pointers = pointers_given(incident.launch, memory);
  if (fault.access) join_access(*this, memory);
  if (fault.kind == DumpedFault::Kind::Assert) set_kind(*this, Kind::FailedAssert);
  if (fault.kind == DumpedFault::Kind::Trap) set_kind(*this, Kind::Trap);
  if (fault.kind == DumpedFault::Kind::StackOverflow) set_kind(*this, Kind::StackOverflow);
  if (has_kind && incident.kind == Kind::StackOverflow && !fault.frames.empty())
    incident.text = fault.frames.front().function;
  if (fault.kind == DumpedFault::Kind::Assert) incident.text = fault.condition;
  // A bad access marks the whole warp.
  if (!has_thread && fault.threads_are_marked &&
      (fault.threads.size() == 1 || (!fault.threads.empty() && fault.kind != DumpedFault::Kind::Access))) {
    std::vector<const Thread*> all;
    all.reserve(fault.threads.size());
    for (const Thread& thread : fault.threads) all.push_back(&thread);
    take_threads(*this, all);
    has_address = false;
  }
}

}  // namespace cuwhy::located
