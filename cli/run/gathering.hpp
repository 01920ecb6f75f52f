// One report for one start of the program: from its processes' files, and from what only their supervisor knows.
#pragma once

#include "cli/run/process_tree.hpp"
#include "cli/run/program_exit.hpp"
#include "cli/run/settings.hpp"
#include "reports/report.hpp"

namespace cuwhy {

// What is known of the run on settings.gpus[index].
struct Outcome {
  const RunSettings& settings;
  std::size_t index;
  Ending ending;
  std::vector<Gap> untraced;  // the processes that were seen without the library
  std::vector<ProcessEnd> traced;

  const std::string& gpu() const { return settings.gpus[index]; }
};

// Whether that process has written a report into `folder`.
bool has_report(const std::string& folder, int pid);
// Merges the reports in `folder`. Each one that cannot be read is a gap, and so is finding none. It fills
// in outcome.traced, and first gives each process's report to `complete`.
Report gather_reports(const std::string& folder, Outcome& outcome, const std::function<void(Report&)>& complete);
// Adds the gaps and notes that the ending gives, and the run with its verdict and exit status.
void conclude(Report& report, const Outcome& outcome);
Report report_without_start(const RunSettings& settings, const StartError& error);
// Over all the report's runs.
int exit_status(const Report& report);

}  // namespace cuwhy
