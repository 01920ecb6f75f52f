// Accesses outside an object, and reads of its unwritten bytes.
#include <algorithm>

#include "analyzers/kernels/overrun.hpp"
#include "analyzers/launches/signature.hpp"
#include "base/text.hpp"

namespace cuwhy::incidents {
namespace {

using Kind = MemoryObject::Kind;

// No address space is this large, and within it the slips' sums cannot overflow.
constexpr std::int64_t kFarthest = std::int64_t{1} << 60;

std::int64_t distance(Address from, Address to) {
  return std::clamp(static_cast<std::int64_t>(to - from), -kFarthest, kFarthest);
}

std::int64_t floor_quotient(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// A structure's size is not in the kernel's name. It shows where each thread takes one member of its own element.
std::optional<std::int64_t> stride_of(const Incident& incident, std::int64_t offset) {
  const std::int64_t own = std::int64_t{incident.block.x} * incident.launch.block.x + incident.thread.x;
  if (own == 0 || offset <= 0) return std::nullopt;
  const std::int64_t span = distance(incident.lowest, incident.highest);
  const auto steps = static_cast<std::int64_t>(incident.threads) - 1;
  if (steps <= 0 || span <= 0 || span % steps != 0) return std::nullopt;
  const std::int64_t stride = span / steps;
  return offset / stride == own && offset % stride + incident.bytes <= stride ? std::optional(stride) : std::nullopt;
}

// "the 4000 bytes of argument 1 (float*)".
std::string extent_text(const Scene& scene, const MemoryObject& object) {
  const Incident& incident = scene.incident;
  const std::string size = bytes_text(object.size);
  if (object.kind != Kind::Allocation) return fmt::format("the {} of {}", size, object_text(object));
  if (!incident.argument) {
    return fmt::format("the {} of {}", size, incident.pointer ? "its buffer" : "the nearest allocation");
  }
  if (incident.pointer.value_or(object.start) == object.start) {
    const std::string pointer = scene.pointer_name();
    return fmt::format("the {} {} {}", size, pointer.starts_with("argument") ? "of" : "behind", pointer);
  }
  return fmt::format("the {} from which {} was derived", size, scene.pointer_name());
}

// "just past", "28 bytes before".
std::string side_text(const Incident& incident, const MemoryObject& object) {
  const std::int64_t offset = distance(object.start, incident.address);
  if (offset < 0) return -offset <= incident.bytes ? " just before" : fmt::format(", {} before", bytes_text(-offset));
  const std::int64_t gap = offset - static_cast<std::int64_t>(object.size);
  if (gap < 0) return " that reach past";
  return gap == 0 ? " just past" : fmt::format(", {} past", bytes_text(gap));
}

std::string_view short_object_text(const MemoryObject& object) {
  switch (object.kind) {
    case Kind::Variable:
      return "a __device__ variable";
    case Kind::Constant:
      return "a __constant__ variable";
    case Kind::Shared:
      return "a shared array";
    case Kind::DynamicShared:
      return "its dynamic shared memory";
    case Kind::LocalFrame:
      return "its local arrays";
    case Kind::Parameters:
      return "its parameters";
    default:
      return "its buffer";
  }
}

void add_elements(Finding& finding, const Scene& scene, const Overrun& overrun) {
  // One frame holds several arrays, so its elements are not the source's.
  if (overrun.object.size == 0 || overrun.object.kind == Kind::LocalFrame || overrun.object.kind == Kind::Parameters) {
    return;
  }
  const std::string touched = overrun.lowest == overrun.highest
                                  ? fmt::format("element {}", overrun.lowest)
                                  : fmt::format("elements {} to {}", overrun.lowest, overrun.highest);
  finding.because(fmt::format("{}there is room for {}, and this line {} {}.",
                              overrun.from_start ? "" : "from that pointer on, ", overrun.elements_text(overrun.room),
                              scene.verb(), touched));
}

void add_neighbour(Finding& finding, const Scene& scene, const MemoryObject& neighbour) {
  if (neighbour.kind == Kind::Allocation && neighbour.made) {
    scene.add_call(finding, fmt::format("the access landed in another buffer, the {} from", bytes_text(neighbour.size)),
                   *neighbour.made);
  } else {
    finding.because(fmt::format("the access landed in {}.", object_text(neighbour)));
  }
}

std::string plain_fix(const Overrun& overrun) {
  const MemoryObject& object = overrun.object;
  if (object.kind == Kind::LocalFrame) return "keep the index within the local array, or declare the array larger.";
  if (object.kind == Kind::Parameters) return "keep the index within the array that the argument holds.";
  // With no type, the source's elements may be structures or rows, and a count of them would mislead.
  if (overrun.type.empty()) return "find where the index comes from, and keep it within the array.";
  if (overrun.room == 0 && overrun.index >= 0) {
    return fmt::format("make room for at least {}.", overrun.elements_text(overrun.highest + 1));
  }
  return fmt::format(
      "find where the index comes from, and keep it in range: `assert(i >= 0 && i < {});` stops at a bad one.",
      overrun.room);
}

// With none given, every access is outside, so this needs no guess.
Words no_dynamic_shared_memory(const Scene& scene, const Overrun& overrun) {
  Finding finding = scene.proven(fmt::format(
      "{} of an extern __shared__ array, and the launch gives 0 bytes of dynamic shared memory.", scene.access_text()));
  const std::uint64_t threads = scene.incident.launch.block.volume();
  const auto reach = static_cast<std::uint64_t>(std::max<std::int64_t>(overrun.highest + 1, 1));
  finding.fix(
      fmt::format("give the array's size in bytes{}, as in {}. This line alone needs {}{}.",
                  scene.by_driver() ? "" : " as the launch's third parameter",
                  scene.shared_size_text((reach == threads ? std::to_string(threads) : "count") + " * sizeof(T)"),
                  reach == threads ? "" : "at least ", bytes_text(saturating_product(reach, overrun.element))));
  return {"used dynamic shared memory, and its launch gave none", finding};
}

}  // namespace

Overrun::Overrun(const Scene& scene, const MemoryObject& missed) : object(missed) {
  const Incident& incident = scene.incident;
  const std::int64_t bytes = std::max<std::int64_t>(incident.bytes, 1);
  element = bytes;
  // A pointer to bytes that is read in wider pieces was cast, and its type says nothing.
  const std::optional<TypeLayout> layout = layout_of(scene.pointee());
  if (layout && (layout->size > 1 || bytes == 1)) {
    type = scene.pointee();
    element = static_cast<std::int64_t>(layout->size);
  }
  const Address pointer = incident.argument ? incident.pointer.value_or(object.start) : object.start;
  const Address base = pointer - object.start <= object.size ? pointer : object.start;
  from_start = base == object.start;
  offset = distance(base, incident.address);
  const std::optional<std::int64_t> stride = layout ? std::nullopt : stride_of(incident, offset);
  // No element is larger than all of its array.
  if (stride && std::cmp_less_equal(*stride, object.size)) {
    element = *stride;
    if (scene.pointee() != "void") type = cut(scene.pointee(), kLongestType);
    of_structures = !type.empty();
  }
  room = distance(base, object.start + object.size) / element;
  index = floor_quotient(offset, element);
  lowest = floor_quotient(std::min(offset, distance(base, incident.lowest)), element);
  highest = floor_quotient(std::max(offset, distance(base, incident.highest)) + bytes - 1, element);
  // A wide access may begin inside.
  if (lowest >= 0) lowest = std::min(std::max(lowest, room), highest);
}

std::string Overrun::elements_text(std::int64_t count) const {
  if (type.ends_with('*')) return counted(count, "pointer");
  if (of_structures) return fmt::format("{} of {}", counted(count, "element"), type);
  if (!type.empty()) return counted(count, type);
  return fmt::format("{} of {}", counted(count, "value"), counted(element, "byte"));
}

std::string Overrun::sizeof_text() const { return fmt::format("sizeof({})", type.empty() ? "T" : type); }

Words out_of_bounds(const Scene& scene) {
  const Incident& incident = scene.incident;
  if (!incident.object) return wild_pointer(scene);
  const MemoryObject& object = *incident.object;
  const Overrun overrun(scene, object);
  if (object.kind == Kind::DynamicShared && object.size == 0) return no_dynamic_shared_memory(scene, overrun);

  Finding finding = scene.proven(
      fmt::format("{}{} {}.", scene.access_text(), side_text(incident, object), extent_text(scene, object)));
  scene.add_lifetime(finding, object);
  add_elements(finding, scene, overrun);
  if (incident.neighbour) add_neighbour(finding, scene, *incident.neighbour);
  if (const std::optional<Slip> slip = slip_behind(scene, overrun)) {
    finding.guess(slip->guess).fix(slip->fix);
  } else {
    finding.fix(plain_fix(overrun));
  }
  // A drawing has no room to the left of its bounds.
  if (overrun.lowest >= 0) {
    const Address first = std::min(incident.lowest, incident.address);
    finding.drawn({.bounds_label = object.kind == Kind::Allocation ? "the buffer" : object_text(object),
                   .request_label = "the accesses",
                   .bounds_width = object.size,
                   .x = first - object.start,
                   .width = std::max(incident.highest, incident.address) - first + incident.bytes});
  }
  const bool before = distance(object.start, incident.address) < 0;
  return {
      fmt::format("{} {} of {}", scene.verb(), before ? "before the start" : "past the end", short_object_text(object)),
      finding};
}

Words unwritten_memory(const Scene& scene) {
  const Incident& incident = scene.incident;
  const MemoryObject object = incident.object.value_or(MemoryObject{});
  const std::string place =
      incident.object ? fmt::format("byte {} of {}", incident.address - object.start, extent_text(scene, object))
                      : hex(incident.address);
  Finding finding =
      scene.proven(fmt::format("{} at {}, where no copy, fill or kernel had written.", scene.access_text(), place));
  scene.add_lifetime(finding, object);
  if (incident.object && incident.highest > incident.lowest) {
    finding.because(fmt::format("this line met unwritten memory from byte {} to byte {}.",
                                incident.lowest - object.start, incident.highest - object.start + incident.bytes - 1));
  }
  finding.because("new memory often holds zeros, but may hold whatever was there before.");
  if (object.kind == Kind::Allocation && incident.object) {
    finding.fix(fmt::format("before the launch, copy the data there, or clear it with `cudaMemset(pointer, 0, {})`.",
                            object.size));
  } else {
    finding.fix("store a value there before the first read.");
  }
  return {"read memory that nothing had written", finding};
}

}  // namespace cuwhy::incidents
