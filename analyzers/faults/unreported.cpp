#include "analyzers/faults/unreported.hpp"

#include <algorithm>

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
  faults::Suspects suspects = faults::suspects_of(inquiry);
  const std::vector<const PastLaunch*> finished = state.launches.finished();
  const bool is_late = suspects.launches.empty() && !finished.empty();
  if (is_late)
    suspects.launches = {
        *std::ranges::max_element(finished, {}, [](const PastLaunch* each) { return each->origin.serial; })};
  Finding finding = Finding::likely(
      wait.error,
      fmt::format("{} made a bad access, failed an assert or met another fault.", culprit_text(inquiry, suspects)));
  if (is_late) {
    finding
        .because("it was the last launch, and with dumps armed a wait can succeed after a fault.",
                 inquiry.site_of(suspects.launches.front()->origin))
        .guess("if a copy or a fill came after it, that may be at fault in its place.");
  } else {
    add_launches(finding, inquiry, suspects, nullptr);
  }
  finding.fix("run it without --locate, where a call returns the error.");
  finding.cause.rule = "fault.kernel-stopped";
  return finding.cause;
}

}  // namespace cuwhy
