// cuwhy show, analyze and suppress: the commands that turn saved files into another form.
#include <cstdio>

#include "base/input_error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "cli/locating.hpp"
#include "cli/outputs.hpp"
#include "cli/run/settings.hpp"
#include "investigation/suppressions/suppressions.hpp"
#include "reports/writers/terminal.hpp"

namespace cuwhy {
namespace {

// The options that `show` and `analyze` share, and what they do with a report.
class Presentation {
 public:
  std::vector<Option> options() {
    return {
        {"--format", &format_, "text, json, sarif, junit or html (default: by the ending of -o, or text)", "FORMAT"},
        {"-o,--output", &output_, "Write to this file, not to standard output", "FILE"},
        {"--report", &report_, "Also write the JSON report", "FILE"},
        {"--suppress", &suppress_, "Mark the known failures that this file lists", "FILE"},
        {"--check", &check_, "Exit with 1 if the verdict is failed, and 3 if it is inconclusive"},
        {"--strict", &strict_, "Let warnings make the verdict failed"},
        outputs_.source_root_option()};
  }

  // A typo should not wait for the end of a long trace.
  void prepare(std::vector<std::string> inputs) {
    inherit(strict_, "CUWHY_STRICT");
    const Format format = format_for(format_, output_);
    const bool only_report = report_ == "-" && output_.empty();
    if (only_report && !format_.empty() && format != Format::Json) {
      throw InputError(fmt::format("--report - and --format {} both want standard output; add -o FILE", format_));
    }
    outputs_.add(Format::Json, report_);
    if (!only_report) outputs_.add(format, output_.empty() ? "-" : output_);
    inputs.push_back(suppress_);
    outputs_.check(inputs);
    if (!suppress_.empty()) suppressions_ = Suppressions::from_file(suppress_);
  }

  // Returns the exit status.
  int present(Report report) {
    if (suppressions_) suppressions_->apply(report);
    if (strict_) report.make_strict();
    outputs_.write(report);
    return check_ ? status_of(report.verdict()) : 0;
  }

 private:
  std::string format_;
  std::string output_;
  std::string report_;
  std::string suppress_;
  bool check_ = false;
  bool strict_ = false;
  Outputs outputs_;
  std::optional<Suppressions> suppressions_;
};

class ShowCommand : public Command {
 public:
  std::string name() const override { return "show"; }
  std::string summary() const override { return "Merge reports, and print them as text, JSON, SARIF, JUnit or HTML"; }
  std::string examples() const override {
    return "  cuwhy show cuwhy-4242.json\n"
           "  cuwhy show rank-*.json -o job.html\n"
           "  cuwhy show reports/*.json --format sarif --suppress cuwhy.supp --check > cuwhy.sarif";
  }

  std::vector<Option> options() override {
    std::vector<Option> options = presentation_.options();
    options.push_back({"REPORT", &paths_, "JSON reports; - is standard input", "", true});
    return options;
  }

  int run() override {
    presentation_.prepare(paths_);
    return presentation_.present(load_reports(paths_));
  }

 private:
  std::vector<std::string> paths_;
  Presentation presentation_;
};

class AnalyzeCommand : public Command {
 public:
  std::string name() const override { return "analyze"; }
  std::string summary() const override { return "Explain the failures in a saved trace, on any machine"; }
  std::string examples() const override {
    return "  cuwhy analyze app.jsonl\n"
           "  cuwhy analyze app.jsonl --report app.json --check\n"
           "  cuwhy analyze --dump 4242-node1.core 4242-node1.jsonl\n"
           "  xz -dc app.jsonl.xz | cuwhy analyze - -o app.html";
  }

  std::vector<Option> options() override {
    std::vector<Option> options = presentation_.options();
    options.push_back({"--dump", &dump_, "A GPU's core dump from the same process, which locates its fault", "FILE"});
    options.push_back({"TRACE", &path_, "From `cuwhy run --trace` or CUWHY_TRACE; - is standard input", "", true});
    return options;
  }

  int run() override {
    presentation_.prepare({path_, dump_});
    const auto locate = [&](Report& report, const std::optional<Aftermath>& aftermath, FactLog& facts) {
      locate_fault(report, dump_, aftermath, facts);
    };
    return presentation_.present(load_trace(path_, true, {.conclude = locate}));
  }

 private:
  std::string dump_;
  std::string path_;
  Presentation presentation_;
};

class SuppressCommand : public Command {
 public:
  std::string name() const override { return "suppress"; }
  std::string summary() const override { return "Print a suppression file for the failures and findings in reports"; }
  std::string examples() const override {
    return "  cuwhy suppress report.json > cuwhy.supp\n"
           "  cuwhy suppress --new report.json >> cuwhy.supp";
  }

  std::vector<Option> options() override {
    return {{"--new", &only_new_, "Leave out the failures that are suppressed already"},
            {"REPORT", &paths_, "JSON reports; - is standard input", "", true}};
  }

  int run() override {
    std::vector<Failure> failures = load_reports(paths_).failures;
    std::erase_if(failures, [&](const Failure& failure) {
      return failure.injected || !failure.handled.empty() || (only_new_ && failure.suppressed);
    });
    if (failures.empty()) print_to_stderr(message_text("there is no failure to suppress"));
    if (only_new_ && failures.empty()) return 0;
    // The file that this is added to may lack its last newline, and a # straight after a name is part of the name.
    if (only_new_) std::fputs("\n", stdout);
    std::fputs(suppression_file(failures).c_str(), stdout);
    return 0;
  }

 private:
  std::vector<std::string> paths_;
  bool only_new_ = false;
};

const Registration<ShowCommand> show_registration;
const Registration<AnalyzeCommand> analyze_registration;
const Registration<SuppressCommand> suppress_registration;

}  // namespace
}  // namespace cuwhy
