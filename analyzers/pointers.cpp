#include "analyzers/pointers.hpp"

#include "base/pages.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

std::string_view memory_name(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::Device:
      return "device memory";
    case MemoryKind::Managed:
      return "managed memory";
    case MemoryKind::Pinned:
      return "pinned host memory";
    case MemoryKind::Registered:
      return "registered host memory";
    case MemoryKind::Imported:
      break;
  }
  return "another process's device memory";
}

bool is_drivers(Region region) {
  return region == Region::Device || region == Region::Managed || region == Region::Pinned;
}

bool is_vacant(Region region) { return region == Region::Unmapped || region == Region::Reserved; }

const Variable* variable_around(const State& state, Address address) {
  for (const auto& [start, variable] : state.code.variables()) {
    if (!variable.managed && address - start < variable.size) return &variable;
  }
  return nullptr;
}

void classify_drivers(const State& state, Pointer& pointer, const PointerFact& fact) {
  pointer.kind = PointerKind::Driver;
  pointer.mapping = state.virtual_memory.mapping_at(pointer.address);
  pointer.offset = pointer.address - fact.start;
  if (const Variable* loaded = state.code.loaded_variable(fact.start); loaded && loaded->size == fact.size) {
    pointer.variable = loaded;
    return;
  }
  const auto& symbols = state.memory.symbol_addresses();
  const auto after = symbols.upper_bound(pointer.address);
  if (after == symbols.begin()) return;
  const auto [start, symbol] = *std::prev(after);
  const Variable* variable = state.code.variable(symbol);
  if (!variable || pointer.address - start >= variable->size) return;
  pointer.variable = variable;
  pointer.offset = pointer.address - start;
}

bool is_live(const Lifetime* object) { return object && object->live(); }

// Handles are addresses on the host's heap, so one that was released may be anything by now.
bool classify_known(const State& state, Pointer& pointer, Region region) {
  const Address address = pointer.address;
  if (const Array* array = state.arrays.find(address); is_live(array)) {
    pointer.kind = PointerKind::Array;
    pointer.array = array;
  } else if (is_live(state.streams.streams().find(address)) || is_live(state.streams.events().find(address))) {
    pointer.kind = PointerKind::Handle;
  } else if (const Variable* variable = variable_around(state, address)) {
    pointer.kind = PointerKind::Symbol;
    pointer.variable = variable;
    pointer.offset = address - variable->address;
  } else if (const Allocation* allocation = state.memory.find(address);
             allocation && (is_vacant(region) || allocation->kind == MemoryKind::Registered)) {
    pointer.kind = PointerKind::Released;
    pointer.allocation = allocation;
    pointer.offset = address - allocation->address;
  }
  return pointer.kind != PointerKind::Unknown;
}

std::string at_offset(std::uint64_t offset, const std::string& whole) {
  return offset ? fmt::format("{} into {}", counted(offset, "byte"), whole) : whole;
}

std::string host_text(const PointerFact& fact) {
  const std::string name = plain_name(fact.symbol);
  switch (fact.region) {
    case Region::Stack:
      return "an address on the host's stack";
    case Region::Static:
      return name.empty() ? "a host variable" : fmt::format("the host variable {}", name);
    case Region::Constant:
      return name.empty() ? "a constant of the host program" : fmt::format("the host constant {}", name);
    case Region::Code:
      return name.empty() ? "host code" : fmt::format("the function {}", name);
    default:
      return "ordinary host memory (malloc or new)";
  }
}

std::string drivers_text(const Pointer& pointer, const PointerFact& fact) {
  if (pointer.variable) return at_offset(pointer.offset, fmt::format("the GPU's copy of {}", pointer.variable->name()));
  if (pointer.mapping) return at_offset(pointer.address - pointer.mapping->address, "device memory from cuMemMap");
  const MemoryKind kind = fact.region == Region::Managed  ? MemoryKind::Managed
                          : fact.region == Region::Pinned ? MemoryKind::Pinned
                                                          : MemoryKind::Device;
  return at_offset(pointer.offset, fmt::format("{} that no traced call allocated", memory_name(kind)));
}

// The allocation that ends shortly before the address: pointer arithmetic may have run off its end.
const Allocation* overshot(const State& state, Address address) {
  const auto& live = state.memory.allocations().live();
  const auto after = live.upper_bound(address);
  if (after == live.begin()) return nullptr;
  const Allocation& before = std::prev(after)->second;
  constexpr std::uint64_t kWidestElement = 16;
  return address - before.address <= saturating_product(before.size, kWidestElement) ? &before : nullptr;
}

void add_lifetime(Finding& finding, const Inquiry& inquiry, const std::string& subject, const Lifetime& object) {
  finding.because(fmt::format("{} came from {}.", subject, name_of(object.made.api)), inquiry.site_of(object.made));
  if (!object.released) return;
  finding.because(fmt::format("{} released it.", name_of(object.released->api)), inquiry.site_of(*object.released));
}

}  // namespace

bool Pointer::device_only() const {
  return is(MemoryKind::Device) || is(MemoryKind::Imported) ||
         (kind == PointerKind::Driver && fact && fact->region == Region::Device);
}

Pointer classify(const Inquiry& inquiry, Address address) {
  Pointer pointer;
  pointer.address = address;
  if (!address) {
    pointer.kind = PointerKind::Null;
    return pointer;
  }
  if (const Allocation* allocation = inquiry.state.memory.live_at(address)) {
    pointer.kind = PointerKind::Live;
    pointer.allocation = allocation;
    pointer.offset = address - allocation->address;
    return pointer;
  }
  const std::optional<PointerFact> fact = inquiry.facts.pointer(address);
  if (!fact) return pointer;
  pointer.fact = fact;
  if (is_drivers(fact->region)) {
    classify_drivers(inquiry.state, pointer, *fact);
  } else if (!classify_known(inquiry.state, pointer, fact->region)) {
    pointer.kind = is_vacant(fact->region) ? PointerKind::Nowhere : PointerKind::Host;
  }
  return pointer;
}

std::string allocation_text(const Allocation& allocation) {
  if (allocation.kind == MemoryKind::Imported) return std::string(memory_name(allocation.kind));
  return fmt::format("{} of {}", bytes_text(allocation.size), memory_name(allocation.kind));
}

std::string pointer_text(const Inquiry& inquiry, const Pointer& pointer) {
  const State& state = inquiry.state;
  switch (pointer.kind) {
    case PointerKind::Null:
      return "null";
    case PointerKind::Live:
      return at_offset(pointer.offset, allocation_text(*pointer.allocation));
    case PointerKind::Released:
      if (pointer.allocation->kind == MemoryKind::Registered) return "host memory that is no longer registered";
      return fmt::format("{} that was already freed", memory_name(pointer.allocation->kind));
    case PointerKind::Array:
      return fmt::format("the handle of {} ({})", array_name(pointer.address, state), shape_text(*pointer.array));
    case PointerKind::Handle:
      return "the handle of " + (is_live(state.streams.streams().find(pointer.address))
                                     ? stream_name(pointer.address, state)
                                     : event_name(pointer.address, state));
    case PointerKind::Symbol:
      return at_offset(pointer.offset, fmt::format("the host's stand-in for the {} variable {}",
                                                   pointer.variable->constant ? "__constant__" : "__device__",
                                                   pointer.variable->name()));
    case PointerKind::Host:
      return host_text(pointer.fact.value_or(PointerFact{}));
    case PointerKind::Driver:
      return drivers_text(pointer, pointer.fact.value_or(PointerFact{}));
    case PointerKind::Nowhere:
      return fmt::format("{}, where no memory is allocated", hex(pointer.address));
    case PointerKind::Unknown:
      break;
  }
  return fmt::format("{}, which no traced call allocated", hex(pointer.address));
}

const FailedCall* failed_allocation(const Inquiry& inquiry) {
  const auto& failures = inquiry.state.failures;
  // NOLINTNEXTLINE(modernize-loop-convert): clang 14 cannot compile libstdc++'s views::reverse
  for (auto failure = failures.rbegin(); failure != failures.rend(); ++failure) {
    if (!failure->redone && failure->call.has_trait(Trait::GivesPointer)) return &*failure;
  }
  return nullptr;
}

Finding& add_origin(Finding& finding, const Inquiry& inquiry, const Pointer& pointer) {
  if (pointer.allocation) {
    add_lifetime(finding, inquiry, "the " + allocation_text(*pointer.allocation), *pointer.allocation);
  } else if (pointer.mapping) {
    add_lifetime(finding, inquiry, "the mapping", *pointer.mapping);
  } else if (pointer.array) {
    add_lifetime(finding, inquiry, array_name(pointer.address, inquiry.state), *pointer.array);
  } else if (pointer.kind == PointerKind::Null || pointer.kind == PointerKind::Nowhere) {
    if (const Allocation* before = overshot(inquiry.state, pointer.address)) {
      finding.because(fmt::format("it lies {} past the end of {} from {}.",
                                  counted(pointer.address - before->address - before->size, "byte"),
                                  allocation_text(*before), name_of(before->made.api)),
                      inquiry.site_of(before->made));
    } else if (const FailedCall* failure = failed_allocation(inquiry)) {
      finding.because(fmt::format("an earlier {} failed with {}, and so gave no pointer.", api_name(failure->call),
                                  name_of(failure->call.status())),
                      inquiry.site_of(failure->origin));
    } else if (pointer.address && pointer.address < kLowestMapping) {
      finding.guess("so small an address may be a null pointer plus an offset, or a number in a pointer's place.");
    }
  }
  return finding;
}

std::string device_pointer_fix(const Inquiry& inquiry, const Pointer& pointer, std::string_view name) {
  if (pointer.kind == PointerKind::Released && pointer.allocation->released) {
    return fmt::format("move the {} after the last use of {}, or allocate it again.",
                       name_of(pointer.allocation->released->api), name);
  }
  if (pointer.kind == PointerKind::Symbol) {
    return fmt::format("get the variable's address on the GPU with cudaGetSymbolAddress(&pointer, {}), and pass that.",
                       pointer.variable->name());
  }
  if (pointer.kind == PointerKind::Nowhere && overshot(inquiry.state, pointer.address)) {
    return fmt::format("keep {} inside its allocation: an offset added to a typed pointer counts elements, not bytes.",
                       name);
  }
  if (pointer.kind == PointerKind::Null || pointer.kind == PointerKind::Nowhere) {
    if (const FailedCall* failure = failed_allocation(inquiry)) {
      return fmt::format("check the result of that {}, and mend its failure first.", api_name(failure->call));
    }
    return "allocate it first, with cudaMalloc(&pointer, bytes). A function that allocates for its caller must take "
           "the pointer by reference.";
  }
  if (pointer.fact && pointer.fact->region == Region::Stack) {
    return fmt::format("for {}, pass the pointer that cudaMalloc gave, with no & before it.", name);
  }
  return fmt::format("for {}, pass memory from cudaMalloc or cudaMallocManaged.", name);
}

}  // namespace cuwhy
