// cuwhy run: a program under the library, with one verdict for all its processes.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "cli/run/preload.hpp"
#include "cli/run/process_tree.hpp"
#include "model/input_error.hpp"
#include "model/text.hpp"
#include "reports/injection.hpp"
#include "reports/merge.hpp"
#include "reports/placeholders.hpp"
#include "reports/suppressions.hpp"
#include "reports/terminal.hpp"
#include "simulator/profiles.hpp"

namespace cuwhy {
namespace {

constexpr int kTimedOutStatus = 124;

std::chrono::duration<double> parse_duration(const std::string& text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits{
      {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
  constexpr double kLongest = 366 * 86400;
  char* unit = nullptr;
  const double number = std::strtod(text.c_str(), &unit);
  for (const auto& [name, seconds] : kUnits) {
    const double total = number * seconds;
    if (lower_case(trimmed(unit)) == name && total > 0 && total <= kLongest)
      return std::chrono::duration<double>(total);
  }
  throw InputError(
      fmt::format("--timeout takes a time above 0 and up to a year, such as 90, 2.5s, 10m or 1h, not {}", text));
}

// A GPU's name wins over a file of that name, which may well be a build folder or a program.
bool is_profile_file(const std::string& name) {
  if (access(name.c_str(), F_OK) != 0) return false;
  try {
    find_profile(name);
    return false;
  } catch (const InputError&) {
    return true;
  }
}

// The program may change its folder, so each file in the list gets its whole path.
std::string simulation_setting(std::string_view gpus) {
  std::vector<std::string> parts;
  while (!gpus.empty()) {
    const std::string_view part = gpus.substr(0, gpus.find(','));
    const std::string name(trimmed(part));
    parts.push_back(is_profile_file(name) ? absolute_path(name) : name);
    gpus.remove_prefix(std::min(part.size() + 1, gpus.size()));
  }
  return join(parts, ",");
}

std::string without_placeholders(std::string_view text) {
  std::string plain;
  for (const char letter : text) plain.append(letter == '%' ? 2 : 1, letter);
  return plain;
}

template <class Work>
auto for_option(std::string_view option, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", option, error.what()));
  }
}

// The row of the exit-status table, where the first that applies wins.
int row_of(const Run& run, bool simulated) {
  if (run.timed_out) return 0;
  if (!simulated && run.program_status != 0) return 1;
  return run.verdict == Verdict::Failed ? 2 : run.verdict == Verdict::Inconclusive ? 3 : 4;
}

int exit_status(const Run& run, bool simulated) {
  const int row = row_of(run, simulated);
  return row == 0 ? kTimedOutStatus : row == 1 ? run.program_status : status_of(run.verdict);
}

class RunCommand : public Command {
 public:
  std::string name() const override { return "run"; }
  std::string summary() const override {
    return "Run a program, explain each CUDA call that fails, and give a verdict";
  }
  std::string examples() const override {
    return "  cuwhy run -- ./app --frames 10\n"
           "  cuwhy run --simulate gtx-1050 --simulate h100 --ignore-program-exit -- ./app\n"
           "  cuwhy run --suppress cuwhy.supp --junit cuwhy.xml --html cuwhy.html --timeout 10m -- ./smoke.sh\n"
           "  cuwhy run --inject cudaMalloc:3=cudaErrorMemoryAllocation -- ./app\n"
           "\n"
           "Exit status (the first that applies):\n"
           "  125, 126, 127  cuwhy's own error; the program cannot be run; it is not found\n"
           "  124            --timeout ran out\n"
           "  the program's  it failed on a real GPU (128 + N after signal N)\n"
           "  1              a CUDA failure that is not suppressed\n"
           "  3              inconclusive: something was not traced or not simulated, or a simulated program failed\n"
           "  0              clean";
  }

  std::vector<Option> options() override {
    return {
        {"--report", &report_, "Write one JSON report for all processes. Paths take %p, %h and %q{VAR}", "FILE"},
        {"--sarif", &sarif_, "Write SARIF 2.1.0", "FILE"},
        {"--junit", &junit_, "Write JUnit XML", "FILE"},
        {"--html", &html_, "Write a self-contained page", "FILE"},
        {"--trace", &trace_, "Save every call (default: cuwhy-%p.jsonl)", "[FILE]", false, "cuwhy-%p.jsonl"},
        {"--simulate", &gpus_, "Play this GPU (see `cuwhy gpus`) or profile file; repeat to run once for each", "GPU"},
        {"--suppress", &suppress_, "Known failures, which do not fail the run", "FILE"},
        {"--sync", &sync_, "Wait after each launch, to pin a kernel's fault on it"},
        {"--timeout", &timeout_, "Stop the program and its children after this long: 90, 10m, 1h", "TIME"},
        {"--ignore-program-exit", &ignore_program_exit_,
         "In a simulated run, a program that fails is no reason for doubt"},
        {"--inject", &injections_, "Fail a call on purpose: cudaMalloc:3=cudaErrorMemoryAllocation", "CALL:N=ERROR"},
        outputs_.source_root_option(),
        {"--library", &library_, "The libcuwhy.so to use (default: the one that came with this command)", "FILE"}};
  }

  std::vector<std::string>* program() override { return &job_.command; }

  int run() override {
    if (job_.command.empty()) throw InputError("run needs a program: cuwhy run [OPTIONS] -- PROGRAM [ARGUMENTS...]");
    take_inherited_settings();
    check_options();
    Supervisor supervisor;
    Scratch scratch;
    set_variables(scratch);
    try {
      return finish(run_on_each_gpu(supervisor, scratch));
    } catch (const StartError& error) {
      print_to_stderr(message_text(error.what()));
      // Last run's files must not stand for this one.
      outputs_.write(report_without_start(error));
      return error.status;
    }
  }

 private:
  // The library would obey these variables anyway, and the verdict must know of them.
  void take_inherited_settings() {
    const auto inherit = [](std::string& setting, const char* name) {
      const char* value = std::getenv(name);
      if (setting.empty() && value) setting = value;
    };
    if (gpus_.empty()) inherit(gpus_.emplace_back(), "CUWHY_SIMULATE");
    if (injections_.empty()) inherit(injections_.emplace_back(), "CUWHY_INJECT");
    inherit(report_, "CUWHY_REPORT");
    inherit(trace_, "CUWHY_TRACE");
    inherit(suppress_, "CUWHY_SUPPRESS");
  }

  void check_options() {
    if (!timeout_.empty()) job_.timeout = parse_duration(timeout_);
    if (!injections_.front().empty()) for_option("--inject", [&] { return parse_injections(join(injections_, ",")); });
    for (const std::string& gpu : gpus_) {
      if (!gpu.empty()) for_option("--simulate", [&] { return load_profiles(gpu); });
      if (std::count(gpus_.begin(), gpus_.end(), gpu) > 1)
        throw InputError(fmt::format("--simulate: {} is given twice", gpu));
    }
    if (!suppress_.empty()) suppressions_ = Suppressions::from_file(suppress_);
    const auto expanded = [](const std::string& path) {
      return for_option(path, [&] { return expand_placeholders(path); });
    };
    outputs_.add(Format::Json, expanded(report_));
    outputs_.add(Format::Sarif, expanded(sarif_));
    outputs_.add(Format::Junit, expanded(junit_));
    outputs_.add(Format::Html, expanded(html_));
    const std::vector<std::string> inputs{suppress_, find_program(job_.command.front())};
    if (trace_ == "-") trace_ = "/dev/stdout";
    Outputs with_trace = outputs_;
    with_trace.add(Format::Text, expanded(trace_));
    with_trace.check(inputs);
    library_ = find_library(library_);
  }

  void set_variables(const Scratch& scratch) {
    job_.variables = preload_variables(library_, scratch);
    // It would pass a CUDA failure off as the program's own.
    job_.variables["CUWHY_ERROR_EXITCODE"] = "";
    job_.variables["CUWHY_INJECT"] = join(injections_, ",");
    if (!suppress_.empty()) job_.variables["CUWHY_SUPPRESS"] = absolute_path(suppress_);
    if (sync_) job_.variables["CUWHY_SYNC"] = "1";
  }

  Report run_on_each_gpu(Supervisor& supervisor, Scratch& scratch) {
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    Merger merger;
    for (std::size_t index = 0; index < gpus_.size(); ++index) {
      if (gpus_.size() > 1) print_to_stderr(message_text("simulating " + gpus_[index]));
      if (index > 0 && input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
      const std::string folder = scratch.new_folder();
      const Ending ending = supervisor.run(job_for(index, folder));
      Report report = gathered(folder, gpus_[index], ending);
      judge(report, index, ending);
      merger.add(std::move(report));
      if (ending.interruption) break;
    }
    return std::move(merger).finish();
  }

  Job job_for(std::size_t index, const std::string& folder) const {
    Job job = job_;
    job.variables["CUWHY_REPORT"] = folder + "/%p-%h.json";
    job.variables["CUWHY_SIMULATE"] = simulation_setting(gpus_[index]);
    if (!trace_.empty()) {
      const std::string trace =
          trace_.starts_with('/') ? trace_ : without_placeholders(absolute_path(".")) + '/' + trace_;
      const bool shared_name =
          gpus_.size() > 1 && trace_.find("%p") == std::string::npos && !trace_.starts_with("/dev/");
      job.variables["CUWHY_TRACE"] = shared_name ? fmt::format("{}.{}", trace, index + 1) : trace;
    }
    job.is_awaited = [folder](int pid) {
      return access(fmt::format("{}/{}-{}.json", folder, pid, host_name()).c_str(), F_OK) == 0;
    };
    return job;
  }

  Report empty_report(int pid, const std::string& gpu, Gap reason) const {
    Report report;
    report.complete = true;
    report.simulated = !gpu.empty();
    report.process = {pid, host_name(), job_.command.front(), std::nullopt, gpu};
    report.gaps.push_back(std::move(reason));
    return report;
  }

  Report report_without_start(const StartError& error) const {
    Report report = empty_report(0, gpus_.front(), {"not-started", std::string(error.what()) + '.'});
    report.runs.push_back({job_.command, gpus_.front(), 0, false, Verdict::Inconclusive, error.status});
    return report;
  }

  Report gathered(const std::string& folder, const std::string& gpu, const Ending& ending) const {
    const std::vector<std::string> files = report_files(folder);
    if (files.empty()) return empty_report(ending.pid, gpu, untraced_gap(job_.command));
    Merger merger;
    for (const std::string& file : files) {
      Report part;
      try {
        part = load_report(file);
      } catch (const InputError& error) {
        part = empty_report(std::atoi(std::string(base_name(file)).c_str()), gpu, {"unreadable-report", error.what()});
      }
      part.process.simulated_gpu = gpu;
      // A `cuwhy run` inside this one leaves a merged report.
      part.runs.clear();
      merger.add(std::move(part));
    }
    return std::move(merger).finish();
  }

  // Adds what only the supervisor knows, and the run with its verdict.
  void judge(Report& report, std::size_t index, const Ending& ending) {
    const std::string& gpu = gpus_[index];
    const std::string where = gpus_.size() > 1 ? "on " + gpu + ", " : "";
    report.simulated = report.simulated || !gpu.empty();
    if (suppressions_) suppressions_->apply(report);
    std::erase_if(report.notes, names_unused_suppression);
    const bool cut_short = index + 1 < gpus_.size() || ending.left_running || (report.simulated && ending.status != 0);
    if (ending.timed_out) {
      report.gaps.push_back(
          {"timeout", fmt::format("{}the program was stopped when --timeout {} ran out.", where, timeout_)});
    } else if (ending.interruption && cut_short) {
      report.gaps.push_back(
          {"interrupted", fmt::format("{}the run was ended by signal {}.", where, ending.interruption)});
    } else if (report.simulated && ending.status != 0 && !ignore_program_exit_) {
      report.gaps.push_back(
          {"program-exit", fmt::format("{}the program ended with status {}, and may have stopped early. If it checks "
                                       "its kernels' results, which a simulation lacks, pass --ignore-program-exit.",
                                       where, ending.status)});
    }
    if (report.simulated && ending.status != 0 && ignore_program_exit_) {
      // The user expects it to fail its own checks, and an assert is one way to.
      std::erase_if(report.gaps, [](const Gap& gap) { return gap.kind == "unfinished"; });
    }
    if (!report.simulated && ending.status != 0 && ignore_program_exit_) {
      report.notes.emplace_back("--ignore-program-exit applies only to simulated runs.");
    }
    if (ending.left_running) {
      report.notes.push_back(
          fmt::format("{}the program left {} running in the background, and later calls are not seen.", where,
                      ending.left_running == 1 ? "a process" : "processes"));
    }
    Run run{job_.command, gpu, ending.status, ending.timed_out, report.verdict()};
    run.status = exit_status(run, report.simulated);
    report.runs.push_back(std::move(run));
  }

  int finish(Report report) {
    if (suppressions_) suppressions_->apply(report);
    print_to_stderr(summary_text(report, TerminalStyle::for_descriptor(STDERR_FILENO)));
    outputs_.write(report);
    const auto comes_first = [&](const Run& left, const Run& right) {
      return row_of(left, report.simulated) < row_of(right, report.simulated);
    };
    return std::min_element(report.runs.begin(), report.runs.end(), comes_first)->status;
  }

  std::string report_;
  std::string sarif_;
  std::string junit_;
  std::string html_;
  std::string trace_;
  std::string suppress_;
  std::string timeout_;
  std::string library_;
  std::vector<std::string> gpus_;  // one empty name for a real run
  std::vector<std::string> injections_;
  bool sync_ = false;
  bool ignore_program_exit_ = false;
  Outputs outputs_;
  Job job_;
  std::optional<Suppressions> suppressions_;
};

const Listed<RunCommand> listed;

}  // namespace
}  // namespace cuwhy
