#include "investigation/kernel_findings.hpp"

#include "analyzers/launches/request.hpp"
#include "base/text.hpp"
#include "investigation/describe.hpp"
#include "investigation/hashing.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

std::string configuration_of(const LaunchFacts& launch) {
  return launch_text("", {.grid = launch.grid,
                          .block = launch.block,
                          .shared_bytes = launch.shared_bytes,
                          .by_driver = is_drivers(launch.origin.api)});
}

bool has_address(const Incident& incident) {
  return incident.address != 0 || incident.kind == Incident::Kind::NullPointer;
}

}  // namespace

Occurrence occurrence_of(const Incident& incident) {
  std::uint64_t key = mixed(std::hash<std::string>()(incident.launch.kernel), incident.launch.origin.stack.frames());
  key = mixed(mixed(key, static_cast<std::uint64_t>(incident.kind)), incident.ptx_line);
  for (const Site& frame : incident.frames) key = mixed(key, frame.line);
  return {key, incident.launch.number};
}

Failure entry_for(const Incident& incident, IncidentWords words, Facts& facts) {
  const Origin& origin = incident.launch.origin;
  Failure entry;
  entry.severity = words.is_warning && incident.error == cudaSuccess ? Severity::Warning : Severity::Error;
  entry.title = std::move(words.headline);
  entry.api = name_of(origin.api);
  entry.thread = origin.thread;
  entry.site = user_site(origin.stack.frames(), facts);
  entry.stack = stack_sites(origin.stack.frames(), facts);
  entry.python_stack = python_sites(origin.stack, facts);
  entry.causes.push_back(std::move(words.cause));
  entry.in_kernel = {.kernel = std::move(words.kernel),
                     .site = std::move(words.site),
                     .callers = std::move(words.callers),
                     .ptx_line = incident.ptx_line,
                     .block = incident.block,
                     .thread = incident.thread,
                     .threads = incident.threads,
                     .address = has_address(incident) ? std::optional(incident.address) : std::nullopt,
                     .launch_site = entry.site,
                     .configuration = configuration_of(incident.launch)};
  return entry;
}

KernelFinding describe_incident(const Incident& incident, Facts& facts) {
  return {occurrence_of(incident), incident.error, entry_for(incident, explain_simulated(incident, facts), facts)};
}

Gap running_kernel_gap(const LaunchFacts& launch, Facts& facts) {
  return {
      "running-kernel",
      fmt::format("kernel {} had not ended: it may loop for ever, or be too slow to simulate. It was launched as {}.",
                  plain_name(launch.kernel), configuration_of(launch)),
      user_site(launch.origin.stack.frames(), facts)};
}

bool is_same_kernel_line(const Failure& left, const Failure& right) {
  if (!left.in_kernel || !right.in_kernel) return false;
  const InKernel& first = *left.in_kernel;
  const InKernel& second = *right.in_kernel;
  if (first.site.line) return first.site.line == second.site.line && first.site.file == second.site.file;
  // With no -lineinfo, the copies of a line in an unrolled loop have only their rule in common.
  return !second.site.line && first.kernel == second.kernel &&
         (first.ptx_line == second.ptx_line || rule_name(left) == rule_name(right));
}

}  // namespace cuwhy
