#include "investigation/located_fault.hpp"

#include <algorithm>

#include "analyzers/located/words.hpp"
#include "investigation/kernel_findings.hpp"
#include "model/call_text.hpp"
#include "reports/wording.hpp"

namespace cuwhy {

Failure describe_located(const DumpedFault& fault, const Aftermath& aftermath, FactLog& facts) {
  constexpr std::uint32_t kWarpThreads = 32;
  const located::Joined joined(fault, aftermath);
  const Incident& incident = joined.incident;
  if (joined.host) facts.learn_pointer(incident.pointer.value_or(incident.address), *joined.host);
  Failure entry = entry_for(incident, located::explain(joined, facts), facts);
  entry.severity = Severity::FailedCall;
  entry.error = {std::string(error_name(fault.error)), fault.error};
  InKernel& inside = *entry.in_kernel;
  if (!joined.has_address) inside.address.reset();
  if (!joined.has_thread) inside.thread = inside.block = std::nullopt;
  if (!joined.has_thread && fault.threads_are_marked && !fault.threads.empty()) {
    const auto& [block, thread, address] = fault.threads.front();
    inside.block = block;
    inside.warp = ((thread.z * fault.launch.block.y + thread.y) * fault.launch.block.x + thread.x) / kWarpThreads;
  }
  if (joined.launches.empty()) entry.api.clear();
  if (incident.launch.grid.volume() == 0) inside.configuration.clear();
  if (joined.launches.size() != 1) {
    entry.site = inside.launch_site = {};
    entry.stack.clear();
    entry.python_stack.clear();
  }
  return entry;
}

Failure describe_unlocated(const Aftermath& aftermath, const char* signal) {
  Failure entry{.error = {signal, -1},
                .title = "a kernel faulted, and the driver ended the process",
                .causes = {*aftermath.guess}};
  if (aftermath.error) {
    entry.error = {std::string(error_name(static_cast<cudaError>(*aftermath.error))), *aftermath.error};
    entry.title = "a kernel faulted, and no call of the program's said so";
  }
  return entry;
}

void add_located(Report& report, Failure located) {
  // Those only say that the process died.
  std::erase_if(report.gaps, [](const Gap& gap) { return gap.kind == "unfinished" || gap.kind == "trace-cut-off"; });
  std::erase_if(report.failures, [&](const Failure& entry) {
    return entry.severity == Severity::Warning && located.site.known() && entry.site == located.site;
  });
  const auto guess = std::ranges::find_if(report.failures, is_guess_at_fault);
  if (guess == report.failures.end()) return report.failures.push_back(std::move(located));
  *guess = std::move(located);
}

}  // namespace cuwhy
