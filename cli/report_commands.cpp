// cuwhy show, analyze and suppress: the commands that turn saved files into another form.
#include <cstdio>

#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "reports/suppressions.hpp"
#include "reports/terminal.hpp"

namespace cuwhy {
namespace {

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
           "  xz -dc app.jsonl.xz | cuwhy analyze - -o app.html";
  }

  std::vector<Option> options() override {
    std::vector<Option> options = presentation_.options();
    options.push_back({"TRACE", &path_, "From `cuwhy run --trace` or CUWHY_TRACE; - is standard input", "", true});
    return options;
  }

  int run() override {
    presentation_.prepare({path_});
    return presentation_.present(load_trace(path_, true));
  }

 private:
  std::string path_;
  Presentation presentation_;
};

class SuppressCommand : public Command {
 public:
  std::string name() const override { return "suppress"; }
  std::string summary() const override { return "Print a suppression file for the failures in reports"; }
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
    std::erase_if(failures,
                  [&](const Failure& failure) { return failure.injected || (only_new_ && failure.suppressed); });
    if (failures.empty()) print_to_stderr(message_text("there is no failure to suppress"));
    std::fputs(suppression_file(failures).c_str(), stdout);
    return 0;
  }

 private:
  std::vector<std::string> paths_;
  bool only_new_ = false;
};

const Listed<ShowCommand> show_listed;
const Listed<AnalyzeCommand> analyze_listed;
const Listed<SuppressCommand> suppress_listed;

}  // namespace
}  // namespace cuwhy
