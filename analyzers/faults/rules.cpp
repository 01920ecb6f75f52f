// Faults inside kernels, explained at whichever call first sees one. No kernel is watched, so no cause is proven.
#include <algorithm>

#include "analyzers/families.hpp"
#include "analyzers/faults/suspects.hpp"
#include "analyzers/launches/signature.hpp"
#include "model/pages.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

using namespace faults;

constexpr std::string_view kSanitizer = "build with -lineinfo and run under compute-sanitizer";

enum class Flaw : std::uint8_t { None, Null, Host, Released, Misaligned };

std::uint64_t alignment_of(const PointerArgument& argument) {
  return layout_of(argument.pointee).value_or(TypeLayout{1, 1}).alignment;
}

Flaw flaw_of(const Inquiry& inquiry, const PointerArgument& argument) {
  const Pointer& pointer = argument.pointer;
  const bool declared = !argument.pointee.empty();
  if (inquiry.call.error == cudaErrorMisalignedAddress)
    return pointer.address % alignment_of(argument) != 0 ? Flaw::Misaligned : Flaw::None;
  if (pointer.address < kLowestMapping) return declared ? Flaw::Null : Flaw::None;
  if (pointer.pageable() && inquiry.limit(cudaDevAttrPageableMemoryAccess) == 1) return Flaw::None;
  switch (pointer.kind) {
    case PointerKind::Released:
      return pointer.allocation->released->serial < argument.launch->origin.serial ? Flaw::Released : Flaw::None;
    case PointerKind::Host:
    case PointerKind::Symbol:
    case PointerKind::Array:
      return Flaw::Host;
    case PointerKind::Nowhere:
      // After a fault the driver may not answer for its own memory, which then looks reserved.
      return declared && pointer.fact && pointer.fact->region == Region::Unmapped ? Flaw::Host : Flaw::None;
    default:
      return Flaw::None;
  }
}

std::string flaw_fix(const Inquiry& inquiry, const PointerArgument& argument, Flaw flaw) {
  const std::string name =
      fmt::format("{}argument {}", argument.pointee.empty() ? "the pointer in " : "", argument.index + 1);
  switch (flaw) {
    case Flaw::Null:
      return fmt::format(
          "allocate {} with cudaMalloc before the launch, and check the result. If the kernel allows null there, {}.",
          name, kSanitizer);
    case Flaw::Released:
      return "free the memory after the last launch that uses it, or allocate it again and pass the new pointer.";
    case Flaw::Misaligned:
      return fmt::format(
          "make the byte offset of {} a multiple of {}, or have the kernel read it as bytes, with memcpy.", name,
          alignment_of(argument));
    default:
      return device_pointer_fix(inquiry, argument.pointer, name);
  }
}

std::string flaw_text(const Inquiry& inquiry, const PointerArgument& argument, Flaw flaw) {
  const Address address = argument.pointer.address;
  if (flaw == Flaw::Misaligned) {
    return fmt::format("{}, {} past the {}-byte alignment that {} needs", hex(address),
                       counted(address % alignment_of(argument), "byte"), alignment_of(argument), argument.pointee);
  }
  if (flaw == Flaw::Null) return address ? fmt::format("null plus {}", counted(address, "byte")) : "null";
  return pointer_text(inquiry, argument.pointer) + (flaw == Flaw::Host ? ", which a kernel cannot reach" : "");
}

template <Flaw kFlaw>
std::optional<Finding> bad_argument(const Inquiry& inquiry) {
  const cudaError error = kFlaw == Flaw::Misaligned ? cudaErrorMisalignedAddress : cudaErrorIllegalAddress;
  if (inquiry.call.error != error) return std::nullopt;
  const Suspects suspects = suspects_of(inquiry);
  for (const PointerArgument& argument : pointer_arguments(inquiry, suspects)) {
    if (flaw_of(inquiry, argument) != kFlaw) continue;
    Finding finding = Finding::likely(
        error, fmt::format("{} is {}.", argument_text(inquiry, argument), flaw_text(inquiry, argument, kFlaw)));
    add_origin(finding, inquiry, argument.pointer);
    return add_launches(finding, inquiry, suspects, argument.launch)
        .fix(flaw_fix(inquiry, argument, kFlaw) + pinning_advice(suspects));
  }
  return std::nullopt;
}

// A buffer with fewer elements than the launch has threads, as when its size lacks a sizeof.
void guess_short_buffer(Finding& finding, const Inquiry& inquiry, const std::vector<PointerArgument>& arguments) {
  for (const PointerArgument& argument : arguments) {
    const std::optional<TypeLayout> element = layout_of(argument.pointee);
    if (!element || argument.pointer.kind != PointerKind::Live) continue;
    const Allocation& allocation = *argument.pointer.allocation;
    const Launch& launch = argument.launch->launch;
    const std::uint64_t elements =
        (allocation.size - std::min(allocation.size, argument.pointer.offset)) / element->size;
    const std::uint64_t threads = saturating_product(launch.grid.volume(), launch.block.volume());
    if (elements <= 1 || elements >= threads) continue;
    finding.guess(
        fmt::format("{} has room for {} and the launch has {} threads: if each takes one, the buffer is too short or a "
                    "bounds check is missing.",
                    argument_text(inquiry, argument), counted(elements, "element"), threads));
    add_origin(finding, inquiry, argument.pointer);
    return;
  }
}

std::optional<Finding> bad_access(const Inquiry& inquiry) {
  const cudaError error = inquiry.call.error;
  if (error != cudaErrorIllegalAddress && error != cudaErrorMisalignedAddress) return std::nullopt;
  const Suspects suspects = suspects_of(inquiry);
  const std::vector<PointerArgument> arguments = pointer_arguments(inquiry, suspects);
  const auto flawed = [&](const PointerArgument& argument) { return flaw_of(inquiry, argument) != Flaw::None; };
  if (std::any_of(arguments.begin(), arguments.end(), flawed)) return std::nullopt;
  const bool misaligned = error == cudaErrorMisalignedAddress;
  Finding finding = Finding::likely(
      error, fmt::format("{} {}.", culprit_text(inquiry, suspects),
                         misaligned ? "used an address that is not aligned for the type that it read or wrote"
                                    : "read or wrote at an address where it has no memory"));
  add_launches(finding, inquiry, suspects, nullptr);
  if (!arguments.empty()) {
    finding.because(fmt::format("no fault shows in the pointer arguments themselves, so look at {}.",
                                misaligned ? "casts to wider types" : "indices, and at pointers stored in memory"));
  }
  if (!misaligned) guess_short_buffer(finding, inquiry, arguments);
  return finding.fix(fmt::format("{}, which gives the line and the thread.{}", kSanitizer, pinning_advice(suspects)));
}

std::optional<Finding> failed_assert(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorAssert) return std::nullopt;
  const Suspects suspects = suspects_of(inquiry);
  Finding finding =
      Finding::likely(cudaErrorAssert, fmt::format("an assert failed in {}.", culprit_text(inquiry, suspects)));
  return add_launches(finding, inquiry, suspects, nullptr)
      .fix(
          "find \"Assertion\" in the program's stderr: that line gives the file, the thread and the condition that the "
          "kernel's input broke." +
          pinning_advice(suspects));
}

struct Stop {
  cudaError error;
  std::string_view what;
  std::string_view fix;  // empty where only compute-sanitizer can tell more
};

constexpr auto kStops = std::to_array<Stop>({
    {cudaErrorLaunchFailure, "was stopped by __trap() or by a bad access", ""},
    {cudaErrorIllegalInstruction, "ran an illegal instruction, as from a bad function pointer or a misused barrier",
     ""},
    {cudaErrorInvalidPc,
     "jumped to an address with no code, as through a host function's pointer or a host object's vtable", ""},
    {cudaErrorInvalidAddressSpace,
     "used an instruction on the wrong kind of memory, such as an atomic on a local variable", ""},
    {cudaErrorHardwareStackError, "overflowed or corrupted its call stack",
     "bound the recursion, or raise the stack with cudaDeviceSetLimit(cudaLimitStackSize, bytes)"},
    {cudaErrorLaunchTimeout, "ran longer than the display's watchdog allows",
     "split the work into shorter launches, or use a GPU that drives no display"},
    {cudaErrorTensorMemoryLeak, "ended with tensor memory still allocated",
     "match each tcgen05.alloc with a tcgen05.dealloc on every path"},
});

std::optional<Finding> kernel_stopped(const Inquiry& inquiry) {
  for (const Stop& stop : kStops) {
    if (inquiry.call.error != stop.error) continue;
    const Suspects suspects = suspects_of(inquiry);
    Finding finding = Finding::likely(stop.error, fmt::format("{} {}.", culprit_text(inquiry, suspects), stop.what));
    const std::string fix =
        stop.fix.empty() ? fmt::format("{}, which gives the line and the thread", kSanitizer) : std::string(stop.fix);
    return add_launches(finding, inquiry, suspects, nullptr).fix(fix + "." + pinning_advice(suspects));
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> fault_rules() {
  std::vector<cudaError> stops;
  stops.reserve(kStops.size());
  for (const Stop& stop : kStops) stops.push_back(stop.error);
  // Null comes last of the three, since kernels often take null for an optional buffer.
  return {
      {"fault.host-argument", {cudaErrorIllegalAddress}, can_fail, bad_argument<Flaw::Host>},
      {"fault.freed-argument", {cudaErrorIllegalAddress}, can_fail, bad_argument<Flaw::Released>},
      {"fault.null-argument", {cudaErrorIllegalAddress}, can_fail, bad_argument<Flaw::Null>},
      {"fault.misaligned-argument", {cudaErrorMisalignedAddress}, can_fail, bad_argument<Flaw::Misaligned>},
      {"fault.bad-access", {cudaErrorIllegalAddress, cudaErrorMisalignedAddress}, can_fail, bad_access},
      {"fault.failed-assert", {cudaErrorAssert}, can_fail, failed_assert},
      {"fault.kernel-stopped", stops, can_fail, kernel_stopped},
  };
}

}  // namespace cuwhy
