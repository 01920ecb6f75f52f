#include "cli/locating.hpp"

#include "base/text.hpp"
#include "binaries/dump/fault.hpp"
#include "binaries/mapped_file.hpp"
#include "investigation/located_fault.hpp"

namespace cuwhy {

void locate_fault(Report& report, const std::string& dump, const std::optional<Aftermath>& aftermath, FactLog& facts) {
  const Aftermath known = aftermath.value_or(Aftermath{});
  report.calls = std::max(report.calls, known.calls);
  if (known.guess) add_located(report, describe_unlocated(*known.guess));
  try {
    add_located(report, describe_located(fault_in_dump(MappedFile(dump).bytes()), known, facts));
  } catch (const InputError& error) {
    if (!dump.empty())
      report.notes.push_back(
          fmt::format("the fault was not located: the GPU's core dump cannot be used: {}.", error.what()));
  }
}

}  // namespace cuwhy
