#include "cli/locating.hpp"

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "binaries/dump/fault.hpp"
#include "binaries/mapped_file.hpp"
#include "investigation/located_fault.hpp"
#include "reports/wording.hpp"

namespace cuwhy {

void locate_fault(Report& report, const std::string& dump, const std::optional<Aftermath>& aftermath, FactLog& facts) {
  const Aftermath known = aftermath.value_or(Aftermath{});
  report.calls = std::max(report.calls, known.calls);
  // A call that met the fault has its error too.
  const auto is_this_fault = [&](const Failure& each) {
    return is_guess_at_fault(each) || each.error.code == known.error;
  };
  if (known.guess && std::ranges::none_of(report.failures, is_this_fault))
    add_located(report, describe_unlocated(known, report.exit_status == 128 + SIGSEGV ? "SIGSEGV" : "SIGABRT"));
  try {
    add_located(report, describe_located(fault_in_dump(MappedFile(dump).bytes()), known, facts));
  } catch (const InputError& error) {
    if (dump.empty()) return;
    const std::string problem = fmt::format("the GPU's core dump cannot be used: {}.", error.what());
    if (std::ranges::any_of(report.failures, is_guess_at_fault)) {
      report.notes.push_back("the fault was not located: " + problem);
    } else {
      report.gaps.push_back({"unreadable-dump", "a kernel may have faulted unseen: " + problem});
    }
  }
}

}  // namespace cuwhy
