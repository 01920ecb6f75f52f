// What the suspects' pointer arguments tell of a bad access.
#include <algorithm>

#include "analyzers/faults/checks.hpp"
#include "analyzers/launches/signature.hpp"
#include "base/pages.hpp"
#include "base/text.hpp"

namespace cuwhy::faults {
namespace {

enum class Flaw : std::uint8_t { None, Null, Host, Released, Misaligned };

std::uint64_t alignment_of(const PointerArgument& argument) {
  return layout_of(argument.pointee).value_or(TypeLayout{1, 1}).alignment;
}

// The launches that gave the kernel this very pointer, as it is now, and ended well.
std::vector<const PastLaunch*> precedents_of(const Inquiry& inquiry, const PointerArgument& argument) {
  const Allocation* allocation = argument.pointer.allocation;
  const std::uint64_t since = !allocation ? 0 : allocation->released.value_or(allocation->made).serial;
  std::vector<const PastLaunch*> launches = inquiry.state.launches.finished();
  std::erase_if(launches, [&](const PastLaunch* past) {
    const LaunchDetails& details = past->launch.details;
    return past->launch.function != argument.launch->launch.function || past->origin.serial < since ||
           argument.index >= details.argument_count || details.arguments.at(argument.index) != argument.pointer.address;
  });
  return launches;
}

Flaw apparent_flaw_of(const Inquiry& inquiry, const PointerArgument& argument) {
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
      return declared || pointer.address >= kLowestSurePointer ? Flaw::Host : Flaw::None;
    case PointerKind::Nowhere:
      // After a fault the driver may not answer for its own memory, which then looks reserved.
      return declared && pointer.fact && pointer.fact->region == Region::Unmapped ? Flaw::Host : Flaw::None;
    default:
      return Flaw::None;
  }
}

// A kernel that has got through with a null, host or misaligned pointer does not use it so, or not always. Freed memory
// can stay mapped for a while.
Flaw flaw_of(const Inquiry& inquiry, const PointerArgument& argument) {
  const Flaw flaw = apparent_flaw_of(inquiry, argument);
  return flaw == Flaw::None || flaw == Flaw::Released || precedents_of(inquiry, argument).empty() ? flaw : Flaw::None;
}

std::string flaw_fix(const Inquiry& inquiry, const PointerArgument& argument, Flaw flaw) {
  const std::string name =
      fmt::format("{}argument {}", argument.pointee.empty() ? "the pointer in " : "", argument.index + 1);
  switch (flaw) {
    case Flaw::Null:
      return fmt::format(
          "allocate {} with cudaMalloc before the launch, and check the result. If the kernel allows null there, {}.",
          name, kLineFinders);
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
        .fix(flaw_fix(inquiry, argument, kFlaw) +
             (kFlaw == Flaw::Null ? "" : " `cuwhy run --locate` shows whether this is it.") + pinning_advice(suspects));
  }
  return std::nullopt;
}

// Whether the launch also passes that number, as it would for the kernel to stay within it.
bool passes_count(const Launch& launch, std::uint64_t count) {
  const auto words = std::span(launch.details.arguments)
                         .first(std::min<std::size_t>(launch.details.argument_count, kKeptKernelArguments));
  return std::any_of(words.begin(), words.end(),
                     [&](std::uint64_t word) { return static_cast<std::uint32_t>(word) == count; });
}

std::uint64_t threads_of(const Launch& launch) {
  return saturating_product(launch.grid.volume(), launch.block.volume());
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
    const std::uint64_t threads = threads_of(launch);
    const auto as_large = [&](const PastLaunch* past) { return threads_of(past->launch) >= threads; };
    if (elements <= 1 || elements >= threads || passes_count(launch, elements) ||
        std::ranges::any_of(precedents_of(inquiry, argument), as_large)) {
      continue;
    }
    finding.guess(
        fmt::format("{} has room for {} and the launch has {} threads: if each takes one, the buffer is too short or a "
                    "bounds check is missing.",
                    argument_text(inquiry, argument), counted(elements, "element"), threads));
    add_origin(finding, inquiry, argument.pointer);
    return;
  }
}

}  // namespace

std::optional<Finding> host_argument(const Inquiry& inquiry) { return bad_argument<Flaw::Host>(inquiry); }
std::optional<Finding> freed_argument(const Inquiry& inquiry) { return bad_argument<Flaw::Released>(inquiry); }
std::optional<Finding> null_argument_of_kernel(const Inquiry& inquiry) { return bad_argument<Flaw::Null>(inquiry); }
std::optional<Finding> misaligned_argument(const Inquiry& inquiry) { return bad_argument<Flaw::Misaligned>(inquiry); }

std::optional<Finding> bad_access(const Inquiry& inquiry) {
  const cudaError error = inquiry.call.error;
  if (error != cudaErrorIllegalAddress && error != cudaErrorMisalignedAddress) return std::nullopt;
  const Suspects suspects = suspects_of(inquiry);
  const std::vector<PointerArgument> arguments = pointer_arguments(inquiry, suspects);
  const auto flawed = [&](const PointerArgument& argument) { return flaw_of(inquiry, argument) != Flaw::None; };
  if (std::any_of(arguments.begin(), arguments.end(), flawed) || oversized_copy(inquiry) || freed_texture(inquiry))
    return std::nullopt;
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
  for (const PointerArgument& argument : arguments) {
    const Flaw flaw = apparent_flaw_of(inquiry, argument);
    if (flaw == Flaw::None) continue;
    finding.because(fmt::format("{} is {}, but was so too in a launch that ended well.",
                                argument_text(inquiry, argument), flaw_text(inquiry, argument, flaw)),
                    inquiry.site_of(precedents_of(inquiry, argument).front()->origin));
    break;
  }
  if (!misaligned && !unbound_texture(inquiry)) guess_short_buffer(finding, inquiry, arguments);
  return finding.fix(fmt::format("{}.{}", kLineFinders, pinning_advice(suspects)));
}

}  // namespace cuwhy::faults
