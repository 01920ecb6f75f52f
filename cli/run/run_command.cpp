// cuwhy run: a program under the library, with one verdict for all its processes.
#include <unistd.h>

#include "cli/command.hpp"
#include "cli/outputs.hpp"
#include "cli/run/dumps.hpp"
#include "cli/run/gathering.hpp"
#include "cli/run/settings.hpp"
#include "cli/run/untraced.hpp"
#include "investigation/merge.hpp"
#include "investigation/suppressions/suppressions.hpp"
#include "reports/wording.hpp"
#include "reports/writers/terminal.hpp"

namespace cuwhy {
namespace {

// A process explains its other failures as they come.
void show_located(const Report& report) {
  for (const Failure& failure : report.failures) {
    if ((has_ended_process(failure) || is_guess_at_fault(failure)) && !failure.suppressed)
      print_to_stderr(failure_text(failure, TerminalStyle::for_descriptor(STDERR_FILENO)));
  }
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
           "  cuwhy run --locate -- python train.py\n"
           "  cuwhy run --inject cudaMalloc:3=cudaErrorMemoryAllocation -- ./app\n"
           "\n"
           "Exit status (the first that applies):\n"
           "  125, 126, 127  cuwhy's own error; the program cannot be run; it is not found\n"
           "  124            --timeout ran out\n"
           "  the program's  it failed on a real GPU (128 + N after signal N)\n"
           "  1              a CUDA failure or a kernel's error that is neither suppressed nor handled by the program\n"
           "  3              inconclusive: something was not traced or not simulated, or a simulated program failed\n"
           "  0              clean";
  }

  std::vector<Option> options() override {
    return {
        {"--report", &report_, "Write one JSON report for all processes. Paths take %p, %h and %q{VAR}", "FILE"},
        {"--sarif", &sarif_, "Write SARIF 2.1.0", "FILE"},
        {"--junit", &junit_, "Write JUnit XML", "FILE"},
        {"--html", &html_, "Write a self-contained page", "FILE"},
        {"--trace", &settings_.trace, "Save every call (default: cuwhy-%p.jsonl)", "[FILE]", false, "cuwhy-%p.jsonl"},
        {"--trace-limit", &settings_.trace_limit, "End each trace at this size: 500M, 20G or none (default: 1G)",
         "SIZE"},
        {"--simulate", &settings_.gpus, "Play this GPU (see `cuwhy gpus`) or profile file; repeat to run once for each",
         "GPU"},
        {"--kernels", &settings_.kernels,
         "Which kernels a simulation runs: auto (until a budget is used; the default), all or none", "WHICH"},
        {"--strict", &settings_.strict, "Let warnings fail the run too"},
        {"--suppress", &settings_.suppress, "Known failures, which do not fail the run", "FILE"},
        {"--sync", &settings_.sync, "Wait after each launch, to pin a kernel's fault on it"},
        {"--locate", &settings_.locate,
         "On a real GPU, say which line of which kernel faulted, at full speed. The process then ends at the fault"},
        {"--keep-dumps", &settings_.keep_dumps, "As --locate, and keep the GPU's core dumps in this folder", "FOLDER"},
        {"--timeout", &settings_.timeout, "Stop the program and its children after this long: 90, 10m, 1h", "TIME"},
        {"--ignore-program-exit", &settings_.ignore_program_exit,
         "In a simulated run, an exit status or abort after reading an unrun kernel's output is no reason for doubt"},
        {"--allow-untraced", &settings_.allow_untraced,
         "A CUDA process that is started without the library, beside traced ones, is no reason for doubt"},
        {"--inject", &settings_.injections, "Fail a call on purpose: cudaMalloc:3=cudaErrorMemoryAllocation",
         "CALL:N=ERROR"},
        outputs_.source_root_option(),
        {"--library", &settings_.library, "The libcuwhy.so to use (default: the one that came with this command)",
         "FILE"}};
  }

  std::vector<std::string>* program() override { return &settings_.command; }

  int run() override {
    settings_.complete();
    if (!settings_.suppress.empty()) suppressions_ = Suppressions::from_file(settings_.suppress);
    prepare_outputs();
    try {
      Report report = run_on_each_gpu();
      // An entry is unused only if no run used it.
      if (suppressions_) suppressions_->apply(report);
      print_to_stderr(summary_text(report, TerminalStyle::for_descriptor(STDERR_FILENO)));
      outputs_.write(report);
      return exit_status(report);
    } catch (const StartError& error) {
      print_to_stderr(message_text(error.what()));
      // Last run's files must not stand for this one.
      outputs_.write(report_without_start(settings_, error));
      return error.status;
    }
  }

 private:
  void prepare_outputs() {
    inherit(report_, "CUWHY_REPORT");
    outputs_.add(Format::Json, output_path(report_));
    outputs_.add(Format::Sarif, output_path(sarif_));
    outputs_.add(Format::Junit, output_path(junit_));
    outputs_.add(Format::Html, output_path(html_));
    Outputs with_trace = outputs_;
    with_trace.add(Format::Text, output_path(settings_.trace));
    with_trace.check(settings_.inputs());
  }

  Report run_on_each_gpu() {
    Supervisor supervisor;
    Scratch scratch;
    const std::vector<std::string>& gpus = settings_.gpus;
    const off_t input_start = lseek(STDIN_FILENO, 0, SEEK_CUR);
    Merger merger;
    for (std::size_t index = 0; index < gpus.size(); ++index) {
      if (gpus.size() > 1) print_to_stderr(message_text("simulating " + gpus[index]));
      if (index > 0 && input_start >= 0) lseek(STDIN_FILENO, input_start, SEEK_SET);
      const std::string folder = scratch.new_folder();
      UntracedWatch untraced(settings_.library);
      Job job = settings_.job(index, folder, scratch);
      job.is_awaited = [&](int pid) { return has_report(folder, pid); };
      job.watch = [&](int pid) {
        if (!settings_.allow_untraced) untraced.look_at(pid);
      };
      // A simulation locates every fault by itself.
      std::optional<Dumps> dumps;
      if (settings_.locate && gpus[index].empty()) {
        for (const auto& [name, value] : dumps.emplace(settings_.keep_dumps, scratch).variables())
          job.variables[name] = value;
      }
      Outcome outcome{settings_, index, supervisor.run(job), untraced.gaps()};
      Report report = gather_reports(folder, outcome, [&](Report& part) {
        if (dumps) dumps->locate_in(part);
      });
      if (dumps) dumps->locate_the_rest(report);
      if (suppressions_) suppressions_->apply(report);
      if (dumps) show_located(report);
      if (settings_.strict) report.make_strict();
      conclude(report, outcome);
      merger.add(std::move(report));
      if (outcome.ending.interruption) break;
    }
    return std::move(merger).finish();
  }

  RunSettings settings_;
  std::string report_;
  std::string sarif_;
  std::string junit_;
  std::string html_;
  Outputs outputs_;
  std::optional<Suppressions> suppressions_;
};

const Registration<RunCommand> registration;

}  // namespace
}  // namespace cuwhy
