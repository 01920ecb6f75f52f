#include <algorithm>
#include <map>

#include "base/split.hpp"
#include "base/text.hpp"
#include "reports/programs.hpp"
#include "reports/wording.hpp"
#include "reports/writers/formats.hpp"
#include "reports/writers/terminal.hpp"

namespace cuwhy {
namespace {

struct TestCase {
  std::string name;
  std::string outcome = {};  // "failure", "error" or "skipped"; empty for a pass
  std::string type = {};
  std::string message = {};
  std::string details = {};
  Site site = {};
  std::string program = {};
};

std::string markup_lines(std::string_view text) {
  std::string escaped;
  for (const std::string_view line : split(text, '\n')) escaped += markup_text(line) + '\n';
  return escaped;
}

// CI systems follow a test by its name, so the name has no line number.
TestCase failure_case(const Failure& failure, const std::string& origin) {
  const std::string owner(failure.site.function.empty() ? base_name(failure.site.module) : failure.site.function);
  const bool of_kernel = failure.is_kernels_own();
  std::string details = failure_text(failure, {});
  if (!origin.empty()) details += "  in: " + printable(origin);
  const char* excuse = !failure.suppressed ? "" : failure.handled.empty() ? "suppressed: " : "handled: ";
  return {fmt::format("{}{}{} [{}]", of_kernel ? "kernel " + failure.in_kernel->kernel : failure.api,
                      owner.empty() ? "" : " in ", owner, rule_name(failure)),
          failure.fails_run() ? "failure" : "skipped",
          failure.is_finding() ? std::string(name_of(failure.severity)) : failure.error.name,
          fmt::format("{}{}: {}", excuse, headline(failure), why_text(failure)),
          details,
          failure.in_kernel ? main_site(failure) : failure.site};
}

// GitLab shows an element's content, and not its message.
TestCase error_case(const std::string& name, const std::string& type, const std::string& message,
                    const Site& site = {}) {
  return {name, "error", type, message, printable(message), site};
}

std::optional<TestCase> run_case(std::size_t index, const Report& report, const Programs& programs) {
  const Run& run = report.runs[index];
  const std::string command = programs.telling_command(index);
  if (run.simulated_gpu.empty() && !run.timed_out && run.program_status != 0 && run.status == run.program_status) {
    return error_case(with_remark("the program's own exit status", command), "exit-status", ending_text(run));
  }
  if (report.runs.size() == 1 || run.status != 0 || run.simulated_gpu.empty()) return std::nullopt;
  return TestCase{with_remark("no CUDA call fails on " + run.simulated_gpu, command)};
}

Programs::Names clean_programs(const Report& report, const Programs& programs) {
  if (report.calls == 0) return {};
  Programs::Names clean = programs.all();
  for (const Failure& failure : report.failures) {
    if (!failure.fails_run()) continue;
    for (const std::string& name : programs.of(failure)) clean.erase(name);
  }
  for (const Gap& gap : report.gaps) {
    const Programs::Names names = programs.of(gap);
    // A gap of nobody's, or of a script's, may hide a failure of any of them.
    if (names.empty()) return {};
    for (const std::string& name : names) {
      if (!programs.all().contains(name)) return {};
      clean.erase(name);
    }
  }
  return clean;
}

std::vector<TestCase> test_cases(const Report& report, const Programs& programs) {
  std::vector<TestCase> cases;
  std::map<std::pair<std::string, std::string>, int> uses;
  const auto add = [&](const TestCase& test, const Programs::Names& names) {
    for (const std::string& program : names) {
      cases.emplace_back(test).program = program;
      // GitLab keeps only one of the tests that share a name.
      if (const int use = ++uses[{program, test.name}]; use > 1) cases.back().name += fmt::format(" #{}", use);
    }
  };
  for (const Failure& failure : report.failures) {
    for (const auto& [program, origin] : programs.origins(failure)) add(failure_case(failure, origin), {program});
  }
  for (const Gap& gap : report.gaps) {
    const Programs::Names names = programs.of(gap);
    add(error_case("not checked: " + gap.kind, gap.kind, gap_sentence(gap), gap.site.value_or(Site{})),
        names.empty() ? Programs::Names{""} : names);
  }
  if (report.calls == 0 && report.gaps.empty()) {
    add(error_case("not checked: no-calls", "no-calls", "no CUDA call was seen."), programs.all());
  }
  for (std::size_t index = 0; index < report.runs.size(); ++index) {
    if (const auto test = run_case(index, report, programs)) add(*test, {programs.of_run(index)});
  }
  add({"no CUDA call fails"}, clean_programs(report, programs));
  return cases;
}

std::string class_name(const std::string& program) {
  return program.empty() ? "cuwhy" : "cuwhy." + markup_text(program);
}

std::string case_xml(const TestCase& test, const SourceTree& sources) {
  std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" time="0")", class_name(test.program),
                                markup_text(test.name));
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
  const Programs programs(report);
  const std::vector<TestCase> cases = test_cases(report, programs);
  const auto count = [&](std::string_view outcome) {
    return std::count_if(cases.begin(), cases.end(), [&](const TestCase& test) { return test.outcome == outcome; });
  };
  const std::string counts =
      fmt::format(R"(tests="{}" failures="{}" errors="{}")", cases.size(), count("failure"), count("error"));
  const std::string suite = class_name(programs.all().size() == 1 ? *programs.all().begin() : "");
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  xml += fmt::format("<testsuites name=\"cuwhy\" {}>\n", counts);
  xml += fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\" time=\"0\">\n", suite, counts, count("skipped"));
  xml += "    <properties>\n";
  xml += fmt::format("      <property name=\"verdict\" value=\"{}\"/>\n", name_of(report.verdict()));
  xml += fmt::format("      <property name=\"mode\" value=\"{}\"/>\n", report.simulated ? "simulated" : "real");
  xml += fmt::format("      <property name=\"calls\" value=\"{}\"/>\n", report.calls);
  xml += "    </properties>\n";
  for (const TestCase& test : cases) xml += case_xml(test, sources);
  xml += "    <system-out>" + markup_lines(summary_text(report, {})) + "</system-out>\n";
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace cuwhy
