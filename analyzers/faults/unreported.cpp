#include "analyzers/faults/unreported.hpp"

#include "analyzers/faults/checks.hpp"
#include "analyzers/rulebook.hpp"
#include "base/text.hpp"

namespace cuwhy {

Cause guess_at_fault(const State& state, Facts& facts) {
  const std::vector<const PastLaunch*> unfinished = state.launches.unfinished(std::nullopt);
  // A wait by no thread.
  const Call wait(RawCall{.function = find_function("cudaDeviceSynchronize", 0),
                          .error = cudaErrorIllegalAddress,
                          .device = static_cast<std::int16_t>(unfinished.empty() ? 0 : unfinished.back()->device)});
  const Inquiry inquiry{wait, state, facts};
  // The others have found something wrong with a launch or a copy, whatever the fault was.
  for (Cause& cause : explain(inquiry).causes) {
    if (cause.rule != "fault.bad-access") return std::move(cause);
  }
  const faults::Suspects suspects = faults::suspects_of(inquiry);
  Finding finding = Finding::likely(
      wait.error,
      fmt::format("{} made a bad access, failed an assert or met another fault.", culprit_text(inquiry, suspects)));
  add_launches(finding, inquiry, suspects, nullptr).fix("run it without --locate, to learn the error.");
  finding.cause.rule = "fault.kernel-stopped";
  return finding.cause;
}

}  // namespace cuwhy
