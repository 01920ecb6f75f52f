#include "interpose/output/outputs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/files.hpp"
#include "base/kept_errno.hpp"
#include "base/text.hpp"
#include "interpose/output/claim.hpp"
#include "interpose/output/progress.hpp"
#include "investigation/settings/placeholders.hpp"
#include "investigation/trace/records.hpp"
#include "reports/writers/terminal.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kMostShown = 20;
constexpr std::size_t kMostSightingsShown = 3;

LogLevel level_of(const Failure& failure) { return failure.suppressed ? LogLevel::Info : LogLevel::Error; }

// An empty file takes no room, and tells whoever collects the reports that this process's is missing.
void leave_empty_file(const std::string& path) {
  const KeptErrno why_it_failed;
  const Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
}

bool save(const std::string& path, const Report& report, ReportWriter& writer) {
  if (!is_special_file(path)) {
    const std::string text = writer.text(report);
    const bool saved = replace_file(path, report.complete ? text : with_room_for_progress(text));
    if (!saved) leave_empty_file(path);
    return saved;
  }
  // A pipe cannot take back what it was given, so it gets the last report alone.
  if (!report.complete) return true;
  const Descriptor file(path, O_WRONLY | O_APPEND | O_NONBLOCK);
  return file && fcntl(file.number(), F_SETFL, O_APPEND) == 0 && write_all(file.number(), writer.text(report));
}

}  // namespace

void Outputs::open_trace(const Report& report) {
  if (!tracing() || own_.trace_opened) return;
  own_.trace_opened = true;
  claim_path(path_for(settings_.trace), report.process, [&](const std::string& path) {
    if (!trace_.open(path)) complain("trace", path);
    trace(header_line(report));
  });
  trace(inherited_lines_.text());
  trace(std::exchange(own_.waiting_lines, {}));
}

void Outputs::trace(std::string_view line) {
  if (!tracing()) return;
  if (!own_.trace_opened) {
    own_.waiting_lines += line;
    return;
  }
  // With room left for the line that says so.
  constexpr std::size_t kLastLineBytes = 512;
  own_.trace_bytes += line.size();
  if (own_.trace_bytes <= settings_.trace_limit - kLastLineBytes) return append_to_trace(line);
  append_to_trace(gap_line({std::string(kTraceLimitGap), limit_text()}));
  trace_.close();
  own_.trace_is_full = own_.limit_is_news = true;
}

void Outputs::append_to_trace(std::string_view lines) {
  if (!trace_.append(lines)) complain("trace", trace_.path());
}

std::string Outputs::limit_text() const {
  return fmt::format(
      "the trace reached its limit of {}, and holds no later call. --trace-limit or CUWHY_TRACE_LIMIT sets another.",
      bytes_text(settings_.trace_limit));
}

void Outputs::trace_inherited(std::uint64_t module, std::string_view line) {
  inherited_lines_.add(module, line);
  if (own_.trace_opened) trace(line);
}

void Outputs::close_trace(std::optional<int> exit_status) {
  if (tracing()) append_to_trace(end_line(exit_status));
  trace_.close();
}

void Outputs::show(const News& news) {
  if (news.gap) show(*news.gap);
  if (news.finding) show(*news.finding);
  if (news.held_back) return;
  if (news.failure && !news.sighting) return show(*news.failure);
  if (own_.failures_shown > kMostShown) return;
  if (news.recovered && log_.wants(LogLevel::Error)) {
    log_.write(LogLevel::Error, recovery_text(*news.recovered, TerminalStyle::for_descriptor(STDERR_FILENO)));
  }
  if (news.failure && log_.wants(level_of(*news.failure)) && news.failure->seen_at.size() <= kMostSightingsShown) {
    log_.write(LogLevel::Error,
               sighting_text(*news.failure, *news.sighting, TerminalStyle::for_descriptor(STDERR_FILENO)));
  }
}

void Outputs::show(const Failure& failure) {
  if (!log_.wants(level_of(failure))) return;
  if (++own_.failures_shown <= kMostShown) {
    log_.write(LogLevel::Error, failure_text(failure, TerminalStyle::for_descriptor(STDERR_FILENO)));
  } else if (own_.failures_shown == kMostShown + 1) {
    log_.say(LogLevel::Error, fmt::format("that was {} failures; further ones are only in the report, {}", kMostShown,
                                          own_.report_path));
  }
}

void Outputs::show(const Gap& gap) {
  if (++own_.gaps_shown <= kMostShown) {
    log_.write(LogLevel::Error, gap_text(gap, TerminalStyle::for_descriptor(STDERR_FILENO)));
  } else if (own_.gaps_shown == kMostShown + 1) {
    log_.say(LogLevel::Error, fmt::format("that was {} gaps; further ones are only in the report", kMostShown));
  }
}

void Outputs::write_report(const Report& report) {
  const auto write = [&](const std::string& path) {
    if (!has_report_path_) {
      own_.report_path = path;
      own_.report_is_file = !is_special_file(path);
      has_report_path_ = true;
    }
    if (!save(path, report, own_.report_writer) && !std::exchange(own_.complained_of_report, true))
      complain("report", path);
  };
  if (has_report_path_) return write(own_.report_path);
  claim_path(path_for(settings_.report.empty() ? "cuwhy-%p.json" : settings_.report), report.process, write);
  if (!own_.complained_of_report) log_.say(LogLevel::Info, fmt::format("the report is {}", own_.report_path));
}

void Outputs::write_aftermath(const Report& report, std::string_view lines) {
  const std::string path = path_for(settings_.aftermath);
  if (!replace_file(path, header_line(report).append(lines))) complain("launches and allocations", path);
  trace(lines);
}

void Outputs::write_progress(std::uint64_t calls, std::optional<int> exit_status) const {
  if (has_report_path_ && own_.report_is_file) cuwhy::write_progress(own_.report_path, calls, exit_status);
}

void Outputs::forked() {
  has_report_path_ = false;
  own_ = {};
  trace_.abandon();
}

std::string Outputs::path_for(std::string_view pattern) const {
  const std::string path = expand_placeholders(pattern);
  return path.starts_with('/') ? path : fmt::format("{}/{}", settings_.folder, path);
}

void Outputs::complain(std::string_view what, const std::string& path) {
  log_.say(LogLevel::Error,
           fmt::format("cannot write the {} {}: {}. The program runs on.", what, path, std::strerror(errno)));
}

}  // namespace cuwhy
