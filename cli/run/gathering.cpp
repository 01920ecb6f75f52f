#include "cli/run/gathering.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/input_error.hpp"
#include "base/text.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/run/missing_libraries.hpp"
#include "cli/run/preload.hpp"
#include "cli/run/untraced.hpp"
#include "investigation/merge.hpp"
#include "investigation/settings/placeholders.hpp"
#include "investigation/suppressions/suppressions.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

namespace fs = std::filesystem;

constexpr int kTimedOutStatus = 124;

// The row of the exit-status table, where the first that applies wins.
int row_of(const Run& run, bool simulated) {
  if (run.timed_out) return 0;
  if (!simulated && run.program_status != 0) return 1;
  return run.verdict == Verdict::Failed ? 2 : run.verdict == Verdict::Inconclusive ? 3 : 4;
}

int status_of_run(const Run& run, bool simulated) {
  const int row = row_of(run, simulated);
  return row == 0 ? kTimedOutStatus : row == 1 ? run.program_status : status_of(run.verdict);
}

// The start of a sentence, where there are several runs.
std::string on_which_gpu(const Outcome& outcome) {
  return outcome.settings.gpus.size() > 1 ? "on " + outcome.gpu() + ", " : "";
}

Report empty_report(const Outcome& outcome, int pid, std::vector<Gap> reasons) {
  Report report;
  report.complete = true;
  report.simulated = !outcome.gpu().empty();
  report.process = {pid, host_name(), outcome.settings.command.front(), std::nullopt, outcome.gpu()};
  report.gaps = std::move(reasons);
  return report;
}

// The files that are not drafts, in the order of the pids that start their names.
std::vector<std::string> report_files(const std::string& folder, std::error_code& problem) {
  std::vector<std::string> files;
  for (const auto& entry : fs::directory_iterator(folder, problem)) {
    if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
  }
  std::sort(files.begin(), files.end(), [](const std::string& left, const std::string& right) {
    return left.size() == right.size() ? left < right : left.size() < right.size();
  });
  return files;
}

Report report_in(const std::string& file, const Outcome& outcome) {
  const int pid = std::atoi(std::string(base_name(file)).c_str());
  try {
    Report report = load_report(file);
    report.process.simulated_gpu = outcome.gpu();
    // A `cuwhy run` inside this one leaves a merged report.
    report.runs.clear();
    return report;
  } catch (const InputError& error) {
    // The library leaves an empty file where it can make one but not fill it.
    std::error_code unknown;
    const std::string reason =
        fs::is_empty(file, unknown)
            ? fmt::format("process {} could not write its report: is the disk of TMPDIR full, or `ulimit -f` too low?",
                          pid)
            : error.what();
    return empty_report(outcome, pid, {{"unreadable-report", reason}});
  }
}

// A count that a kernel should have written reads as 0 in a simulation.
bool may_be_an_unwritten_count(const Failure& failure) {
  constexpr std::array<std::string_view, 5> kRulesOfZeroSizes{"launch.zero-dimension", "array.zero-width",
                                                              "texture.empty", "copy.empty-node", "memory.empty-range"};
  const auto is_zero_size = [&](const Cause& cause) {
    return std::count(kRulesOfZeroSizes.begin(), kRulesOfZeroSizes.end(), cause.rule) > 0;
  };
  const auto fails_whatever_the_count = [&](const Cause& cause) {
    return cause.certainty == Certainty::Proven && !is_zero_size(cause);
  };
  const std::vector<Cause>& causes = failure.causes;
  return failure.after_unrun_kernel && !failure.suppressed && !causes.empty() && is_zero_size(causes.front()) &&
         std::none_of(causes.begin(), causes.end(), fails_whatever_the_count);
}

void doubt_unwritten_counts(Report& report, std::string_view where) {
  for (const Failure& failure : report.failures) {
    if (!may_be_an_unwritten_count(failure)) continue;
    report.gaps.push_back(
        {"unrun-kernel",
         fmt::format(
             "{}{} [{}], which may be the simulation's doing: the program had read back what "
             "an unrun kernel would have written, and a count there reads as 0. If that is so, suppress the rule here.",
             where, headline(failure), rule_name(failure)),
         failure.site, failure.count});
  }
  std::erase_if(report.failures, may_be_an_unwritten_count);
}

void doubt_failed_program(Report& report, const Outcome& outcome) {
  // With nothing traced, a gap says why already.
  if (outcome.traced.empty()) return;
  const bool ignored = outcome.settings.ignore_program_exit;
  const std::string why_not = why_not_excused(outcome.ending, outcome.traced);
  if (ignored && why_not.empty()) return;
  const std::string rest =
      why_not.empty() ? ". If it checks the results of kernels that did not run, pass --ignore-program-exit."
                      : fmt::format(": {}{}.", why_not, ignored ? ", which --ignore-program-exit does not excuse" : "");
  report.gaps.push_back({"program-exit", fmt::format("{}the program ended with status {}, and may have stopped early{}",
                                                     on_which_gpu(outcome), outcome.ending.status, rest)});
}

// A program that went on with CUDA and ended well has done without them.
std::vector<std::string> missing_library_texts(const std::string& folder) {
  std::vector<std::string> texts;
  for (const auto& [name, needed_by] : libraries_sought_in_vain(folder)) {
    texts.push_back(fmt::format("dlopen could not load {}{}. {}", needed_by.empty() ? "" : needed_by + ", which needs ",
                                name, advice_on_missing(name)));
  }
  return texts;
}

}  // namespace

bool has_report(const std::string& folder, int pid) {
  return access(fmt::format("{}/{}-{}.json", folder, pid, host_name()).c_str(), F_OK) == 0;
}

Report gather_reports(const std::string& folder, Outcome& outcome, const std::function<void(Report&)>& complete) {
  std::error_code problem;
  const std::vector<std::string> files = report_files(folder, problem);
  if (problem) {
    const std::string reason = fmt::format(
        "the processes' reports in {} are lost ({}). If the program empties /tmp, set TMPDIR to another folder.",
        folder, problem.message());
    return empty_report(outcome, outcome.ending.pid, {{"unreadable-report", reason}});
  }
  if (files.empty()) {
    const bool simulated = !outcome.gpu().empty();
    const Gap gap = untraced_gap(outcome.settings.command, outcome.ending.status, simulated,
                                 simulated && !stand_in_beside(outcome.settings.library).empty());
    const bool says_most = gap.kind != "no-calls" || outcome.untraced.empty();
    Report report = empty_report(outcome, outcome.ending.pid, says_most ? std::vector{gap} : outcome.untraced);
    if (const auto texts = missing_library_texts(folder); !texts.empty()) {
      std::erase_if(report.gaps, [](const Gap& each) { return each.kind == "no-calls"; });
      report.gaps.push_back({"no-calls", fmt::format("no CUDA call was seen: {}", join(texts, " "))});
    }
    if (!outcome.settings.trace.empty()) {
      report.notes.push_back(on_which_gpu(outcome) +
                             "no call was traced, so a file of the trace's name is from an earlier run.");
    }
    return report;
  }
  Merger merger;
  for (const std::string& file : files) {
    Report part = report_in(file, outcome);
    complete(part);
    const ProcessEnd& end = outcome.traced.emplace_back(end_of(part, outcome.ending));
    if (outcome.settings.ignore_program_exit && aborted_after_reading(end))
      std::erase_if(part.gaps, [](const Gap& gap) { return gap.kind == "unfinished"; });
    merger.add(std::move(part));
  }
  Report report = std::move(merger).finish();
  report.gaps.insert(report.gaps.end(), outcome.untraced.begin(), outcome.untraced.end());
  // Frameworks look for libraries that they can do without.
  const bool is_explained = std::ranges::any_of(
      report.failures, [](const Failure& failure) { return failure.fails_run() && !failure.causes.empty(); });
  if ((outcome.ending.status != 0 && !is_explained) || report.calls == 0) {
    for (std::string& text : missing_library_texts(folder)) report.notes.push_back(std::move(text));
  }
  return report;
}

void conclude(Report& report, const Outcome& outcome) {
  const RunSettings& settings = outcome.settings;
  const Ending& ending = outcome.ending;
  const std::string where = on_which_gpu(outcome);
  report.simulated = report.simulated || !outcome.gpu().empty();
  std::erase_if(report.notes, names_unused_suppression);
  const bool cut_short =
      outcome.index + 1 < settings.gpus.size() || ending.left_running || (report.simulated && ending.status != 0);
  if (ending.timed_out) {
    report.gaps.push_back(
        {"timeout", fmt::format("{}the program was stopped when --timeout {} ran out.", where, settings.timeout)});
  } else if (ending.interruption && cut_short) {
    report.gaps.push_back(
        {"interrupted", fmt::format("{}the run was ended by signal {}.", where, ending.interruption)});
  } else if (report.simulated && ending.status != 0) {
    doubt_failed_program(report, outcome);
  }
  if (settings.ignore_program_exit) doubt_unwritten_counts(report, where);
  if (!report.simulated && ending.status != 0 && settings.ignore_program_exit) {
    report.notes.emplace_back("--ignore-program-exit applies only to simulated runs.");
  }
  if (ending.left_running) {
    report.notes.push_back(fmt::format("{}the program left {} running in the background, and later calls are not seen.",
                                       where, ending.left_running == 1 ? "a process" : "processes"));
  }
  Run run{settings.command, outcome.gpu(), ending.status, ending.timed_out, report.verdict()};
  run.status = status_of_run(run, report.simulated);
  report.runs.push_back(std::move(run));
}

Report report_without_start(const RunSettings& settings, const StartError& error) {
  const Outcome outcome{settings, 0};
  Report report = empty_report(outcome, 0, {{"not-started", std::string(error.what()) + '.'}});
  report.runs.push_back({settings.command, outcome.gpu(), 0, false, Verdict::Inconclusive, error.status});
  return report;
}

int exit_status(const Report& report) {
  const auto comes_first = [&](const Run& left, const Run& right) {
    return row_of(left, report.simulated) < row_of(right, report.simulated);
  };
  return std::min_element(report.runs.begin(), report.runs.end(), comes_first)->status;
}

}  // namespace cuwhy
