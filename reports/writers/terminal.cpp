#include "reports/writers/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <set>

#include "base/text.hpp"
#include "reports/programs.hpp"
#include "reports/source_lines.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kYellow = "1;33";
constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::size_t kCallersShown = 3;
constexpr std::size_t kRecentCallsShown = 8;
constexpr std::size_t kDeepestCallIndent = 32;

std::string painted(std::string_view text, std::string_view code, const TerminalStyle& style) {
  return style.colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string(text);
}

std::size_t columns(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char letter) { return (letter & 0xc0) != 0x80; });
}

// Lines break only after `gap`, so a long path stays whole. The first line starts at column `start`.
std::string wrapped(std::string_view raw, std::size_t start, std::size_t indent, const TerminalStyle& style,
                    std::string_view gap = " ") {
  const std::string text = printable(raw);
  std::string lines;
  std::size_t column = start;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t found = text.find(gap, at);
    const std::size_t end = found == std::string::npos ? text.size() : found + gap.size();
    const std::string_view piece = std::string_view(text).substr(at, end - at);
    if (at > 0 && column + columns(trimmed(piece)) > style.width) {
      lines.back() = '\n';
      lines.append(indent, ' ');
      column = indent;
    }
    lines += piece;
    column += columns(piece);
    at = end;
  }
  return lines + '\n';
}

// "  why: " and the sentences, one under the other.
std::string paragraph(std::string_view label, std::string_view colour, const std::vector<std::string>& sentences,
                      const TerminalStyle& style) {
  const std::size_t indent = label.size() + 3;
  std::string text;
  for (const std::string& sentence : sentences) {
    if (sentence.empty()) continue;
    text += text.empty() ? "  " + painted(label, colour, style) + " " : std::string(indent, ' ');
    text += wrapped(sentence, indent, indent, style);
  }
  return text;
}

std::string call_lines(std::string_view call, std::size_t margin, const TerminalStyle& style) {
  const std::size_t indent = margin + std::min(call.find('(') + 1, kDeepestCallIndent);
  return std::string(margin, ' ') + wrapped(call, margin, indent, style, ", ");
}

std::string heading(const Failure& failure, const TerminalStyle& style) {
  const std::string_view colour = failure.suppressed ? kFaint : failure.fails_run() ? kRed : kYellow;
  std::string text = "cuwhy: " + painted(printable(headline(failure)), colour, style);
  if (!failure.causes.empty()) text += " [" + printable(failure.causes.front().rule) + "]";
  if (const auto found = marks(failure); !found.empty()) text += " (" + join(found, ", ") + ")";
  return text + '\n';
}

std::string quoted_source(const Site& site, const TerminalStyle& style) {
  std::string text;
  for (const SourceLine& line : source_lines(site, 0)) {
    text += painted(fmt::format("  {:>5} | ", line.number), kFaint, style) + printable(trimmed(line.text)) + '\n';
  }
  return text;
}

std::string place_line(std::string_view label, std::string_view place, std::string_view rest,
                       const TerminalStyle& style) {
  return fmt::format("  {} {}{}\n", label, painted(printable(place), kBold, style), printable(rest));
}

std::string site_lines(std::string_view label, const Site& site, const TerminalStyle& style) {
  return place_line(label, site_text(site), "", style) + quoted_source(site, style);
}

std::string caller_lines(const std::vector<Site>& frames, const TerminalStyle& style) {
  std::string text;
  for (std::size_t index = 0; index < std::min(frames.size(), kCallersShown); ++index) {
    text += painted("     from " + printable(site_text(frames[index])), kFaint, style) + '\n';
  }
  return text;
}

std::string kernel_lines(std::string_view label, const InKernel& inside, const TerminalStyle& style) {
  std::string text = place_line(label, kernel_site_text(inside), threads_text(inside), style) +
                     quoted_source(inside.site, style) + caller_lines(inside.callers, style);
  if (!inside.launch_site.known()) return text;
  return text + place_line("launched at", site_text(inside.launch_site), configuration_text(inside), style);
}

std::string place_lines(const Failure& failure, const TerminalStyle& style) {
  if (failure.api.empty() && !failure.in_kernel) return {};
  std::string text =
      failure.is_kernels_own() ? kernel_lines("at", *failure.in_kernel, style) : site_lines("at", failure.site, style);
  // The frames between the two are the framework's and the interpreter's.
  const Site* python = python_site(failure);
  if (!python || !failure.site.file.empty()) text += caller_lines(callers(failure), style);
  return python ? text + site_lines("in Python at", *python, style) : text;
}

std::string cause_lines(const Cause& cause, bool first, const TerminalStyle& style) {
  std::vector<std::string> sentences{first ? cause.summary : fmt::format("{} [{}]", cause.summary, cause.rule)};
  for (const Evidence& evidence : cause.evidence) sentences.push_back(evidence_text(evidence));
  const bool proven = cause.certainty == Certainty::Proven;
  const std::string_view label = first ? (proven ? "why:" : "likely:") : (proven ? "also:" : "or:");
  return paragraph(label, kYellow, sentences, style) + paragraph("fix:", kGreen, {cause.fix}, style);
}

std::string recent_call_lines(const Failure& failure, const TerminalStyle& style) {
  const std::vector<RecentCall>& calls = failure.recent_calls;
  if (calls.empty() || failure.injected) return {};
  std::string text = "  " + painted("the calls before it:", kBold, style) + '\n';
  for (std::size_t index = calls.size() - std::min(calls.size(), kRecentCallsShown); index < calls.size(); ++index) {
    const RecentCall& call = calls[index];
    std::string line = call.text.empty() ? call.api : call.text;
    if (call.error.code != 0) line += " = " + call.error.name;
    if (call.site.known()) line += " at " + place_text(call.site);
    text += call_lines(line, 4, style);
  }
  return text;
}

std::string failure_lines(const Failure& failure, const TerminalStyle& style) {
  std::string text = heading(failure, style) + place_lines(failure, style);
  if (!failure.text.empty()) text += call_lines(failure.text, 2, style);
  if (failure.in_kernel && !failure.is_kernels_own())
    text += kernel_lines("the fault was at", *failure.in_kernel, style);
  text += causes_text(failure.causes, style);
  if (failure.causes.empty()) {
    text += paragraph("why:", kYellow, {no_cause_text(failure)}, style) + recent_call_lines(failure, style);
  }
  std::vector<std::string> sightings;
  sightings.reserve(failure.seen_at.size());
  for (const Sighting& sighting : failure.seen_at) sightings.push_back(sighting_sentence(sighting));
  text += paragraph("seen:", kBold, sightings, style) + paragraph("note:", kBold, caveats(failure), style);
  return text;
}

std::string verdict_word(Verdict verdict, const TerminalStyle& style) {
  return painted(name_of(verdict),
                 verdict == Verdict::Clean    ? kGreen
                 : verdict == Verdict::Failed ? kRed
                                              : kYellow,
                 style);
}

std::string run_table(const Report& report, const Programs& programs, const TerminalStyle& style) {
  std::size_t widest = 3;
  for (const Run& run : report.runs) widest = std::max(widest, columns(printable(gpu_text(run))));
  const auto end_of_row = [&](std::string_view failures, std::string_view command) {
    return programs.commands_differ() ? fmt::format("{:<8}  {}\n", failures, command) : fmt::format("{}\n", failures);
  };
  std::string text =
      fmt::format("  {:<{}}  {:<12}  {:<6}  {}", "GPU", widest, "verdict", "status", end_of_row("failures", "command"));
  for (std::size_t index = 0; index < report.runs.size(); ++index) {
    const Run& run = report.runs[index];
    const auto failures = programs.failures_in_run(index);
    text += fmt::format("  {:<{}}  {}{:{}}  {:<6}  {}", printable(gpu_text(run)), widest,
                        verdict_word(run.verdict, style), "", 12 - name_of(run.verdict).size(), run.status,
                        end_of_row(failures ? std::to_string(*failures) : "?", printable(command_text(run))));
  }
  return text;
}

std::string closing_lines(const Report& report, const Programs& programs, const TerminalStyle& style) {
  std::string text;
  for (const Gap& gap : report.gaps) text += gap_text(programs.named(gap), style);
  for (const std::string& note : notes_of(report)) text += "cuwhy: note: " + wrapped(note, 13, 13, style);
  if (report.runs.size() > 1) text += run_table(report, programs, style);
  text += fmt::format("cuwhy: {}: {}", verdict_word(report.verdict(), style), tally_text(report));
  const std::string ending = report.runs.size() == 1 ? ending_text(report.runs.front()) : "";
  for (const std::string& part : {ending, printable(untraced_text(report))}) text += part.empty() ? "" : "; " + part;
  return text + ".\n";
}

}  // namespace

TerminalStyle TerminalStyle::for_descriptor(int descriptor) {
  const int saved_errno = errno;
  TerminalStyle style;
  if (isatty(descriptor)) {
    const char* no_colour = std::getenv("NO_COLOR");
    const char* terminal = std::getenv("TERM");
    style.colour = !(no_colour && *no_colour) && !(terminal && std::string_view(terminal) == "dumb");
    constexpr std::size_t kNarrowest = 60;
    winsize size{};
    if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
      style.width = std::clamp<std::size_t>(size.ws_col, kNarrowest, style.width);
    }
  }
  errno = saved_errno;
  return style;
}

std::string failure_text(const Failure& failure, const TerminalStyle& style) {
  return failure_lines(failure, style) + paragraph("hint:", kFaint, {debug_hint(failure)}, style);
}

std::string sighting_text(const Failure& failure, const Sighting& sighting, const TerminalStyle& style) {
  const std::string sentence =
      fmt::format("{} at {} returned the {} of {} at {}.", sighting.api, site_text(sighting.site), failure.error.name,
                  failure.api, place_text(failure.site));
  return "cuwhy: " + wrapped(sentence, 7, 7, style) + paragraph("note:", kBold, {sighting.note}, style);
}

std::string recovery_text(const Failure& failure, const TerminalStyle& style) {
  return "cuwhy: " + wrapped(fmt::format("that {} does not count: {}", failure.api, failure.handled), 7, 7, style);
}

std::string gap_text(const Gap& gap, const TerminalStyle& style) {
  return "cuwhy: " + painted("not checked:", kYellow, style) + " " + wrapped(gap_sentence(gap), 20, 7, style);
}

std::string causes_text(std::span<const Cause> causes, const TerminalStyle& style) {
  std::string text;
  for (const Cause& cause : causes) text += cause_lines(cause, &cause == causes.data(), style);
  return text;
}

std::string labelled_text(std::string_view label, const std::vector<std::string>& sentences,
                          const TerminalStyle& style) {
  return paragraph(label, kBold, sentences, style);
}

std::string message_text(std::string_view message) { return "cuwhy: " + printable(message) + '\n'; }

std::string summary_text(const Report& report, const TerminalStyle& style) {
  const Programs programs(report);
  std::string text = report.failures.empty() ? "" : "cuwhy: summary\n";
  for (const Failure& failure : report.failures) {
    std::string line = fmt::format("{}: {}", place_text(main_site(failure)), headline(failure));
    if (!failure.causes.empty()) line += " [" + failure.causes.front().rule + "]";
    std::vector<std::string> found = marks(failure);
    if (const std::string origin = programs.origin(failure); !origin.empty()) found.push_back(origin);
    if (!found.empty()) line += " (" + join(found, "; ") + ")";
    text += "  " + printable(line) + '\n';
  }
  return text + closing_lines(report, programs, style);
}

std::string report_text(const Report& report, const TerminalStyle& style) {
  const Programs programs(report);
  std::string text;
  std::set<std::string> hinted;
  for (const Failure& failure : report.failures) {
    text += failure_lines(failure, style) + paragraph("in:", kBold, {programs.origin(failure)}, style);
    const std::string hint = debug_hint(failure);
    if (hinted.insert(hint).second) text += paragraph("hint:", kFaint, {hint}, style);
    text += '\n';
  }
  return text + closing_lines(report, programs, style);
}

}  // namespace cuwhy
