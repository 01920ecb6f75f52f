// The terminal, the report file and the trace of one process.
#pragma once

#include <atomic>

#include "interpose/output/inherited_lines.hpp"
#include "interpose/output/log.hpp"
#include "interpose/output/trace_file.hpp"
#include "investigation/investigation.hpp"
#include "reports/json/report.hpp"

namespace cuwhy {

class Outputs {
 public:
  explicit Outputs(const Settings& settings) : settings_(settings), log_(settings.log) {}

  Log& log() { return log_; }
  bool tracing() const { return !settings_.trace.empty() && !own_.trace_is_full; }

  // A process that makes no CUDA call writes nothing, so lines wait until the trace is opened.
  void open_trace(const Report& report);
  void trace(std::string_view line);
  // See InheritedLines.
  void trace_inherited(std::uint64_t module, std::string_view line);
  void module_was_unloaded(std::uint64_t module) { inherited_lines_.drop(module); }
  void close_trace(std::optional<int> exit_status);
  // True once, after the trace has reached its limit.
  bool take_news_of_limit() { return std::exchange(own_.limit_is_news, false); }
  std::string limit_text() const;

  void show(const News& news);
  void show(const Failure& failure);
  void show(const Gap& gap);
  void write_report(const Report& report);
  // A short trace of its own, and the end of the long one.
  void write_aftermath(const Report& report, std::string_view lines);
  // Any thread and a signal handler may use these two.
  bool has_written_report() const { return has_report_path_; }
  void write_progress(std::uint64_t calls, std::optional<int> exit_status) const;

  void forked();

 private:
  std::string path_for(std::string_view pattern) const;
  void append_to_trace(std::string_view lines);
  void complain(std::string_view what, const std::string& path);

  const Settings& settings_;
  Log log_;
  InheritedLines inherited_lines_;
  std::atomic<bool> has_report_path_ = false;
  // What follows starts afresh in a child.
  struct OfThisProcess {
    bool trace_opened = false;
    std::string waiting_lines;
    std::uint64_t trace_bytes = 0;
    bool trace_is_full = false;
    bool limit_is_news = false;
    std::string report_path;
    bool report_is_file = false;
    ReportWriter report_writer;
    bool complained_of_report = false;
    std::size_t failures_shown = 0;
    std::size_t gaps_shown = 0;
  } own_;
  TraceFile trace_;
};

}  // namespace cuwhy
