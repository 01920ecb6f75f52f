#include <algorithm>
#include <map>

#include "model/split.hpp"
#include "model/text.hpp"
#include "reports/formats.hpp"
#include "reports/terminal.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

struct TestCase {
  std::string name;
  std::string outcome = {};  // "failure", "error" or "skipped"; empty for a pass
  std::string type = {};
  std::string message = {};
  std::string details = {};
  Site site = {};
};

std::string markup_lines(std::string_view text) {
  std::string escaped;
  for (const std::string_view line : split(text, '\n')) escaped += markup_text(line) + '\n';
  return escaped;
}

// CI systems follow a test by its name, so the name has no line number.
TestCase failure_case(const Failure& failure) {
  const std::string owner(failure.site.function.empty() ? base_name(failure.site.module) : failure.site.function);
  std::string details = failure_text(failure, {});
  if (failure.processes.size() > 1) details += "  in: " + printable(processes_text(failure.processes)) + '\n';
  const char* excuse = !failure.suppressed ? "" : failure.handled.empty() ? "suppressed: " : "handled: ";
  return {fmt::format("{}{}{} [{}]", failure.api, owner.empty() ? "" : " in ", owner, rule_name(failure)),
          failure.suppressed ? "skipped" : "failure",
          failure.error.name,
          fmt::format("{}{}: {}", excuse, headline(failure), why_text(failure)),
          details,
          failure.site};
}

std::vector<TestCase> test_cases(const Report& report) {
  std::vector<TestCase> cases;
  cases.reserve(report.failures.size() + report.gaps.size());
  for (const Failure& failure : report.failures) cases.push_back(failure_case(failure));
  for (const Gap& gap : report.gaps) {
    cases.push_back({"not checked: " + gap.kind, "error", gap.kind, gap_sentence(gap), "", gap.site.value_or(Site{})});
  }
  if (report.calls == 0 && report.gaps.empty()) {
    cases.push_back({"not checked: no-calls", "error", "no-calls", "no CUDA call was seen."});
  }
  for (const Run& run : report.runs) {
    if (!report.simulated && !run.timed_out && run.program_status != 0) {
      cases.push_back({"the program's own exit status", "error", "exit-status", ending_text(run)});
    } else if (report.runs.size() > 1 && run.status == 0 && !run.simulated_gpu.empty()) {
      cases.push_back({"no CUDA call fails on " + run.simulated_gpu});
    }
  }
  if (report.verdict() == Verdict::Clean) cases.push_back({"no CUDA call fails"});
  std::map<std::string, int> uses;
  for (TestCase& test : cases) {
    if (const int use = ++uses[test.name]; use > 1) test.name += fmt::format(" #{}", use);
  }
  return cases;
}

std::string case_xml(const TestCase& test, const std::string& suite, const SourceTree& sources) {
  std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" time="0")", suite, markup_text(test.name));
  if (!test.site.file.empty()) {
    xml += fmt::format(R"( file="{}" line="{}")",
                       markup_text(sources.relative_path(test.site.file).value_or(test.site.file)), test.site.line);
  }
  if (test.outcome.empty()) return xml + "/>\n";
  const std::string type = test.outcome == "skipped" ? "" : fmt::format(R"( type="{}")", markup_text(test.type));
  return xml + fmt::format(">\n      <{0}{1} message=\"{2}\">{3}</{0}>\n    </testcase>\n", test.outcome, type,
                           markup_text(test.message), markup_lines(test.details));
}

}  // namespace

std::string report_junit(const Report& report, const SourceTree& sources) {
  const std::vector<TestCase> cases = test_cases(report);
  const auto count = [&](std::string_view outcome) {
    return std::count_if(cases.begin(), cases.end(), [&](const TestCase& test) { return test.outcome == outcome; });
  };
  const std::string counts =
      fmt::format(R"(tests="{}" failures="{}" errors="{}")", cases.size(), count("failure"), count("error"));
  const std::string_view program = base_name(report.process.executable);
  const std::string suite = program.empty() ? "cuwhy" : "cuwhy." + markup_text(program);
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  xml += fmt::format("<testsuites name=\"cuwhy\" {}>\n", counts);
  xml += fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\" time=\"0\">\n", suite, counts, count("skipped"));
  xml += "    <properties>\n";
  xml += fmt::format("      <property name=\"verdict\" value=\"{}\"/>\n", name_of(report.verdict()));
  xml += fmt::format("      <property name=\"mode\" value=\"{}\"/>\n", report.simulated ? "simulated" : "real");
  xml += fmt::format("      <property name=\"calls\" value=\"{}\"/>\n", report.calls);
  xml += "    </properties>\n";
  for (const TestCase& test : cases) xml += case_xml(test, suite, sources);
  xml += "    <system-out>" + markup_lines(summary_text(report, {})) + "</system-out>\n";
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace cuwhy
