// Text from the report reaches the page only through element() and markup_text().
#include <algorithm>

#include "base/text.hpp"
#include "reports/programs.hpp"
#include "reports/wording.hpp"
#include "reports/writers/drawing.hpp"
#include "reports/writers/formats.hpp"
#include "reports/writers/html_style.hpp"
#include "version.hpp"

namespace cuwhy {
namespace {

constexpr int kLinesAround = 3;

std::string wrap(std::string_view tag, std::string_view html, std::string_view kind = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, kind.empty() ? "" : fmt::format(" class=\"{}\"", kind), html);
}

std::string element(std::string_view tag, std::string_view text, std::string_view kind = "") {
  return wrap(tag, markup_text(text), kind);
}

std::string list_html(const std::vector<std::string>& sentences) {
  std::string items;
  for (const std::string& sentence : sentences) items += element("li", sentence);
  return items.empty() ? "" : wrap("ul", items);
}

std::string folded(std::string_view title, const std::string& html, bool open) {
  if (html.empty()) return {};
  return fmt::format("<details{}>{}{}</details>\n", open ? " open" : "", element("summary", title), html);
}

std::string table_html(const std::vector<std::string>& titles, const std::string& rows) {
  std::string head;
  for (const std::string& title : titles) head += element("th", title);
  return rows.empty() ? "" : wrap("table", wrap("tr", head) + rows);
}

std::string source_html(const Site& site, int around, const SourceTree& sources) {
  std::string lines;
  for (const SourceLine& line : sources.lines(site, around)) {
    lines += fmt::format(R"(<span data-line="{}"{}>{}</span>)", line.number,
                         line.number == site.line ? R"( class="here")" : "", markup_text(line.text));
  }
  return lines.empty() ? "" : wrap("pre", lines, "source");
}

std::string cause_html(const Cause& cause, bool first, const Failure& failure, const SourceTree& sources) {
  const bool proven = cause.certainty == Certainty::Proven;
  std::string html = element("h3", first ? (proven ? "Why" : "Likely cause") : (proven ? "Also" : "Or perhaps"));
  html += wrap("p", markup_text(cause.summary) + element("code", cause.rule, "tag"), "summary");
  std::string items;
  for (const Evidence& evidence : cause.evidence) {
    const bool elsewhere = evidence.site && *evidence.site != failure.site;
    items +=
        wrap("li", markup_text(evidence_text(evidence)) + (evidence.guess ? element("span", "a guess", "tag") : "") +
                       (elsewhere ? source_html(*evidence.site, 0, sources) : ""));
  }
  if (!items.empty()) html += wrap("ul", items);
  if (cause.figure) html += figure_html(*cause.figure);
  if (!cause.fix.empty()) html += wrap("p", "<b>Fix:</b> " + markup_text(cause.fix), "fix");
  return wrap("div", html, "cause") + '\n';
}

std::string call_row(std::string_view call, const ErrorCode& error, bool failed, const Site& site) {
  return wrap("tr", wrap("td", element("code", call), "wide") +
                        wrap("td", element("code", error.name, failed ? "failed" : "faint")) +
                        element("td", site.known() ? place_text(site) : "", "faint"));
}

std::string recent_calls_html(const Failure& failure) {
  if (failure.recent_calls.empty()) return {};
  std::string rows;
  for (const RecentCall& call : failure.recent_calls) {
    rows += call_row(call.text.empty() ? call.api : call.text, call.error, call.error.code != 0, call.site);
  }
  rows += call_row(failure.text.empty() ? failure.api : failure.text, failure.error, true, failure.site);
  constexpr std::size_t kShortList = 8;
  return folded(fmt::format("The {} before it", counted(failure.recent_calls.size(), "call")),
                table_html({"Call", "Result", "Place"}, rows),
                failure.causes.empty() || failure.recent_calls.size() <= kShortList);
}

template <class Item, class Describe>
std::vector<std::string> described(const std::vector<Item>& items, Describe describe) {
  std::vector<std::string> sentences(items.size());
  std::transform(items.begin(), items.end(), sentences.begin(), describe);
  return sentences;
}

std::string call_site_html(const Site& site, const SourceTree& sources) {
  const std::string path = sources.relative_path(site.file).value_or(site.file);
  const std::string place =
      path.empty() ? "at " + site_text(site)
                   : fmt::format("at {}:{}{}{}", path, site.line, site.function.empty() ? "" : ", in ", site.function);
  return element("p", place, "faint") + source_html(site, kLinesAround, sources);
}

std::string kernel_html(std::string_view label, const InKernel& inside, const SourceTree& sources) {
  std::string html =
      element("p", fmt::format("{} {}{}", label, kernel_site_text(inside), threads_text(inside)), "faint") +
      source_html(inside.site, kLinesAround, sources);
  for (const Site& caller : inside.callers) html += element("p", "from " + site_text(caller), "faint");
  if (!inside.launch_site.known()) return html;
  return html + element("p", "launched at " + site_text(inside.launch_site) + configuration_text(inside), "faint") +
         source_html(inside.launch_site, 0, sources);
}

std::string failure_html(const Failure& failure, std::size_t number, const Programs& programs,
                         const SourceTree& sources) {
  std::string title = markup_text(headline(failure));
  for (const std::string& mark : marks(failure)) title += element("span", mark, "tag");
  std::string html = wrap("h2", title);
  if (const std::string origin = programs.origin(failure); !origin.empty()) html += element("p", "In " + origin);
  if (!failure.is_kernels_own()) html += call_site_html(failure.site, sources);
  if (failure.in_kernel)
    html += kernel_html(failure.is_kernels_own() ? "at" : "the fault was at", *failure.in_kernel, sources);
  if (const Site* python = python_site(failure)) {
    html += element("p", "in Python at " + site_text(*python), "faint") + source_html(*python, kLinesAround, sources);
  }
  if (const std::string hint = debug_hint(failure); !hint.empty()) html += element("p", "Hint: " + hint, "faint");
  if (!failure.text.empty()) html += element("pre", failure.text);
  for (const Cause& cause : failure.causes)
    html += cause_html(cause, &cause == failure.causes.data(), failure, sources);
  if (failure.causes.empty()) html += wrap("div", element("h3", "Why") + element("p", no_cause_text(failure)), "cause");
  for (const std::string& caveat : caveats(failure)) html += element("p", "Note: " + caveat);
  html +=
      folded("Later calls that handed this error back", list_html(described(failure.seen_at, sighting_sentence)), true);
  html += recent_calls_html(failure);
  html += folded("Stack", list_html(described(failure.stack, site_text)), false);
  html += folded("Python stack", list_html(described(failure.python_stack, site_text)), false);
  if (failure.processes.size() > 1) {
    const auto origin = [&](const Process& process) { return programs.origin(process); };
    html += folded("Processes", list_html(described(failure.processes, origin)), false);
  }
  return fmt::format("<article id=\"failure-{}\"{}>{}</article>\n", number,
                     failure.suppressed    ? " class=\"suppressed\""
                     : failure.fails_run() ? ""
                                           : " class=\"warning\"",
                     html);
}

std::string index_html(const std::vector<const Failure*>& failures, const Programs& programs) {
  if (failures.size() < 2) return {};
  std::vector<std::string> titles{"Failure", "Rule", "Place"};
  const bool several = programs.all().size() > 1;
  if (several) titles.emplace_back("Program");
  std::string rows;
  std::size_t number = 0;
  for (const Failure* failure : failures) {
    std::string link = fmt::format("<a href=\"#failure-{}\">{}</a>", ++number, markup_text(headline(*failure)));
    for (const std::string& mark : marks(*failure)) link += element("span", mark, "tag");
    const Programs::Names names = programs.of(*failure);
    rows +=
        wrap("tr", wrap("td", link, "wide") + wrap("td", element("code", rule_name(*failure))) +
                       element("td", place_text(failure->in_kernel ? main_site(*failure) : failure->site), "faint") +
                       (several ? element("td", listed({names.begin(), names.end()})) : ""));
  }
  return wrap("section", table_html(titles, rows)) + '\n';
}

std::string runs_html(const std::vector<Run>& runs) {
  if (runs.size() < 2) return {};
  std::string rows;
  for (const Run& run : runs) {
    rows += wrap("tr", wrap("td", element("code", command_text(run)), "wide") + element("td", gpu_text(run)) +
                           element("td", name_of(run.verdict), name_of(run.verdict)) + element("td", ending_text(run)));
  }
  return wrap("section", table_html({"Command", "GPU", "Verdict", ""}, rows)) + '\n';
}

std::string setting_html(const Report& report, const Programs& programs) {
  std::string rows;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) rows += element("dt", name) + element("dd", value);
  };
  const Programs::Names& names = programs.all();
  if (report.runs.size() == 1) add("Command", command_text(report.runs.front()));
  add(names.size() > 1 ? "Programs" : "Program",
      names.size() > 1 ? listed({names.begin(), names.end()}) : report.process.executable);
  add("Ran as", processes_text(report.processes.empty() ? std::vector{report.process} : report.processes));
  for (const Device& device : report.devices) {
    add(report.simulated ? "Simulated GPU" : "GPU",
        fmt::format("{}, compute capability {}.{}", device.name, device.capability() / 10, device.capability() % 10));
  }
  for (const RuntimeInfo& runtime : report.runtimes) {
    add("Runtime",
        fmt::format("{}, {}, in {}", version_text(runtime.version), runtime.linkage, base_name(runtime.module)));
  }
  if (report.driver.version > 0) {
    add("Driver", fmt::format("for CUDA {} {}", version_text(report.driver.version), report.driver.kernel_module));
  }
  return wrap("section", element("h3", "This run") + wrap("dl", rows)) + '\n';
}

// A process looks its GPU up only when a rule needs it, so the names given to --simulate come first.
std::string simulated_gpus_text(const Report& report) {
  std::set<std::string> given;
  for (const Process& process : report.processes) given.insert(process.simulated_gpu);
  if (given.empty()) given.insert(report.process.simulated_gpu);
  std::set<std::string> names;
  for (const Device& device : report.devices) names.insert(device.name);
  // The devices may be those of a process that was given no such name, and so may be real.
  const bool one_machine = given.size() == 1;
  given.erase("");
  const std::string devices = one_machine ? listed({names.begin(), names.end()}) : "";
  const std::string text = given.empty() ? devices : with_remark(listed({given.begin(), given.end()}), devices);
  return text.empty() ? "" : fmt::format("Simulated GPU{}: {}", given.size() > 1 ? "s" : "", text);
}

std::string header_html(const Report& report, const std::string& subject) {
  const std::string_view verdict = name_of(report.verdict());
  const std::string ending = report.runs.size() == 1 ? ending_text(report.runs.front()) : "";
  std::string html =
      wrap("h1", markup_text(subject.empty() ? "cuwhy" : subject) + ": " + element("span", verdict, verdict));
  if (const std::string gpus = simulated_gpus_text(report); report.simulated && !gpus.empty()) {
    html += element("p", gpus, "summary");
  }
  html += element("p", tally_text(report) + (ending.empty() ? "" : "; " + ending) + ".");
  for (const std::string& note : notes_of(report)) html += element("p", "Note: " + note, "faint");
  return wrap("header", html) + '\n';
}

}  // namespace

std::string report_html(const Report& report, const SourceTree& sources) {
  std::vector<const Failure*> failures;
  failures.reserve(report.failures.size());
  for (const Failure& failure : report.failures) failures.push_back(&failure);
  std::stable_partition(failures.begin(), failures.end(), [](const Failure* failure) { return !failure->suppressed; });
  std::stable_partition(failures.begin(), failures.end(), [](const Failure* failure) { return failure->fails_run(); });

  const Programs programs(report);
  const std::string subject = programs.subject();
  std::string body = header_html(report, subject) + runs_html(report.runs);
  if (!report.gaps.empty()) {
    const auto sentence = [&](const Gap& gap) { return gap_sentence(programs.named(gap)); };
    body += wrap("section", element("h3", "Not checked") + list_html(described(report.gaps, sentence)), "gaps");
  }
  body += index_html(failures, programs);
  std::size_t number = 0;
  for (const Failure* failure : failures) body += failure_html(*failure, ++number, programs, sources);
  body += setting_html(report, programs) + element("footer", fmt::format("Written by cuwhy {}.", kVersion));
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>cuwhy: {} {}</title>
<style>{}</style>
</head>
<body><main>
{}
</main></body>
</html>
)",
                     markup_text(subject), name_of(report.verdict()), kStyleSheet, body);
}

}  // namespace cuwhy
