#include "analyzers/kernels/incidents.hpp"

#include <algorithm>
#include <array>

#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
#include "analyzers/kernels/scene.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

using namespace incidents;
using Kind = Incident::Kind;

struct KernelRule {
  Kind kind;
  std::string_view id;
  Words (*words)(const Scene&);
  std::array<cudaError, 3> errors{};  // that a GPU can give for it; cudaSuccess fills the rest
  bool is_warning = false;
};

constexpr auto kRules = std::to_array<KernelRule>({
    {Kind::OutOfBounds,
     "kernel.out-of-bounds",
     out_of_bounds,
     {cudaErrorIllegalAddress, cudaErrorInvalidAddressSpace, cudaErrorIllegalInstruction}},
    {Kind::Freed, "kernel.freed-memory", freed_memory, {cudaErrorIllegalAddress}},
    {Kind::HostPointer, "kernel.host-pointer", host_pointer, {cudaErrorIllegalAddress}},
    {Kind::NullPointer, "kernel.null-pointer", null_pointer, {cudaErrorIllegalAddress}},
    {Kind::WildPointer, "kernel.wild-pointer", wild_pointer, {cudaErrorIllegalAddress}},
    {Kind::Misaligned, "kernel.misaligned-access", misaligned_access, {cudaErrorMisalignedAddress}},
    {Kind::WrongSpace, "kernel.wrong-space", wrong_space, {}, true},
    {Kind::Unwritten, "kernel.unwritten-memory", unwritten_memory, {}, true},
    {Kind::BadFree, "kernel.bad-free", bad_free, {cudaErrorLaunchFailure, cudaErrorIllegalAddress}},
    {Kind::FailedAssert, "kernel.failed-assert", failed_assert, {cudaErrorAssert}},
    {Kind::Trap, "kernel.trap", trap, {cudaErrorLaunchFailure}},
    {Kind::StackOverflow, "kernel.stack-overflow", stack_overflow, {cudaErrorIllegalAddress}},
    {Kind::BadCall,
     "kernel.bad-call",
     bad_call,
     {cudaErrorIllegalAddress, cudaErrorMisalignedAddress, cudaErrorInvalidPc}},
    {Kind::SkippedBarrier, "kernel.skipped-barrier", skipped_barrier},
    {Kind::SplitBarrier, "kernel.split-barrier", split_barrier, {}, true},
    {Kind::Deadlock, "kernel.deadlock", deadlock},
    {Kind::TextureType, "kernel.texture-type", texture_type},
    {Kind::TextureUnbound, "kernel.texture-unbound", texture_unbound},
    {Kind::TextureFreed, "kernel.texture-freed", texture_freed, {cudaErrorIllegalAddress}},
    {Kind::SurfaceOutOfBounds, "kernel.surface-out-of-bounds", surface_out_of_bounds, {cudaErrorIllegalAddress}},
});

constexpr bool in_order_of_kinds() {
  for (std::size_t index = 0; index < kRules.size(); ++index) {
    if (static_cast<std::size_t>(kRules.at(index).kind) != index) return false;
  }
  return true;
}
static_assert(in_order_of_kinds());

// Where the kernel stopped itself, or where a GPU may hang, the rule's own words say so.
void add_what_a_gpu_does(Cause& cause, const Incident& incident) {
  constexpr std::array kToldAlready{Kind::FailedAssert, Kind::Trap, Kind::SkippedBarrier, Kind::SplitBarrier,
                                    Kind::Deadlock};
  if (std::ranges::count(kToldAlready, incident.kind) > 0) return;
  const auto first_guess = std::ranges::find(cause.evidence, true, &Evidence::guess);
  const char* unfaulted = incident.kind == Kind::TextureUnbound ? "a GPU may give zeros for this, or fault."
                                                                : "a GPU would not report this.";
  cause.evidence.insert(first_guess, {incident.faults ? "a GPU stops the kernel here." : unfaulted});
}

}  // namespace

IncidentWords incidents::words_for(const Scene& scene, std::string_view rule, Words said) {
  IncidentWords words;
  words.headline = fmt::format("kernel {} {}", scene.kernel, said.deed);
  words.cause = std::move(said.finding.cause);
  words.cause.rule = rule;
  if (scene.by_driver()) put_in_drivers_words(words.cause);
  words.kernel = function_name(scene.incident.launch.kernel);
  words.callers = own_frames(scene.incident.frames);
  if (words.callers.empty()) {
    words.site.function = words.kernel;
  } else {
    words.site = words.callers.front();
    words.callers.erase(words.callers.begin());
  }
  return words;
}

IncidentWords explain_incident(const Incident& incident, Facts& facts) {
  const KernelRule& rule = kRules.at(static_cast<std::size_t>(incident.kind));
  const Scene scene(incident, facts);
  IncidentWords words = words_for(scene, rule.id, rule.words(scene));
  words.is_warning = rule.is_warning;
  return words;
}

IncidentWords explain_simulated(const Incident& incident, Facts& facts) {
  IncidentWords words = explain_incident(incident, facts);
  add_what_a_gpu_does(words.cause, incident);
  return words;
}

std::vector<Rule> kernel_rules() {
  std::vector<Rule> rules;
  for (const KernelRule& rule : kRules) {
    std::vector<cudaError> errors(rule.errors.begin(), rule.errors.end());
    std::erase(errors, cudaSuccess);
    rules.push_back({rule.id, errors, [](const Function& /*function*/) { return false; }, nullptr});
  }
  return rules;
}

}  // namespace cuwhy
