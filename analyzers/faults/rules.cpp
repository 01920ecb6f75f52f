// Faults inside kernels, explained at whichever call first sees one. No kernel is watched, so no cause is proven.
#include "analyzers/families.hpp"
#include "analyzers/faults/checks.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

using namespace faults;

std::optional<Finding> failed_assert(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorAssert) return std::nullopt;
  const Suspects suspects = suspects_of(inquiry);
  Finding finding =
      Finding::likely(cudaErrorAssert, fmt::format("an assert failed in {}.", culprit_text(inquiry, suspects)));
  return add_launches(finding, inquiry, suspects, nullptr)
      .fix(
          "find \"Assertion\" in the program's stderr: that line gives the file, the thread and the condition that the "
          "kernel's input broke. `cuwhy run --locate` adds the launch and its arguments." +
          pinning_advice(suspects));
}

constexpr auto kStops = std::to_array<Stop>({
    {cudaErrorLaunchFailure, "was stopped by __trap() or by a bad access", ""},
    {cudaErrorIllegalInstruction,
     "ran an illegal instruction, as from a bad function pointer, a misused barrier or a wild index", ""},
    {cudaErrorInvalidPc,
     "jumped to an address with no code, as through a host function's pointer or a host object's vtable", ""},
    {cudaErrorInvalidAddressSpace,
     "used an address in the wrong kind of memory: a wild index or pointer can land there, and so does an atomic on a "
     "local variable",
     ""},
    {cudaErrorHardwareStackError, "overflowed or corrupted its call stack",
     "bound the recursion, or raise the stack with cudaDeviceSetLimit(cudaLimitStackSize, bytes)"},
    {cudaErrorLaunchTimeout, "ran longer than the display's watchdog allows",
     "split the work into shorter launches, or use a GPU that drives no display"},
    {cudaErrorTensorMemoryLeak, "ended with tensor memory still allocated",
     "match each tcgen05.alloc with a tcgen05.dealloc on every path"},
    {cudaErrorContained, "made a bad access to another GPU's memory over NVLink, or met a fault of the hardware",
     "check its pointers into peer memory, and look for an Xid line in dmesg"},
});

std::optional<Finding> kernel_stopped(const Inquiry& inquiry) {
  for (const Stop& stop : kStops) {
    if (inquiry.call.error != stop.error) continue;
    const Suspects suspects = suspects_of(inquiry);
    Finding finding = Finding::likely(stop.error, fmt::format("{} {}.", culprit_text(inquiry, suspects), stop.what));
    const std::string fix = stop.fix.empty() ? std::string(kLineFinders) : std::string(stop.fix);
    return add_launches(finding, inquiry, suspects, nullptr).fix(fix + "." + pinning_advice(suspects));
  }
  return std::nullopt;
}

}  // namespace

const Stop& faults::stop_for(cudaError error) {
  const auto* found = std::ranges::find(kStops, error, &Stop::error);
  return found == kStops.end() ? kStops.front() : *found;
}

std::vector<Rule> fault_rules() {
  std::vector<cudaError> stops;
  stops.reserve(kStops.size());
  for (const Stop& stop : kStops) stops.push_back(stop.error);
  // Null comes after the other bad pointers, since kernels often take null for an optional buffer.
  return {
      {"fault.oversized-copy", {cudaErrorIllegalAddress}, can_fail, oversized_copy},
      {"fault.host-argument", {cudaErrorIllegalAddress}, can_fail, host_argument},
      {"fault.freed-argument", {cudaErrorIllegalAddress}, can_fail, freed_argument},
      {"fault.freed-texture", {cudaErrorIllegalAddress}, can_fail, freed_texture},
      {"fault.null-argument", {cudaErrorIllegalAddress}, can_fail, null_argument_of_kernel},
      {"fault.unbound-texture", {cudaErrorIllegalAddress}, can_fail, unbound_texture},
      {"fault.misaligned-argument", {cudaErrorMisalignedAddress}, can_fail, misaligned_argument},
      {"fault.bad-access", {cudaErrorIllegalAddress, cudaErrorMisalignedAddress}, can_fail, bad_access},
      {"fault.failed-assert", {cudaErrorAssert}, can_fail, failed_assert},
      {"fault.kernel-stopped", stops, can_fail, kernel_stopped},
  };
}

}  // namespace cuwhy
