// The terminal, the report file and the trace of one process.
#pragma once

#include "interpose/output/log.hpp"
#include "interpose/output/trace_file.hpp"
#include "reports/investigation.hpp"
#include "reports/report_json.hpp"

namespace cuwhy {

class Outputs {
 public:
  explicit Outputs(const Settings& settings) : settings_(settings), log_(settings.log) {}

  Log& log() { return log_; }
  bool tracing() const { return !settings_.trace.empty(); }

  // A process that makes no CUDA call writes nothing, so lines wait until the trace is opened.
  void open_trace(const Report& report);
  void trace(std::string_view line);
  // For the runtimes and what was registered with them, which a child's trace needs too.
  void trace_inherited(std::string_view line);
  void close_trace();

  void show(const News& news);
  void show(const Failure& failure);
  void show(const Gap& gap);
  void write_report(const Report& report);
  bool has_written_report() const { return !own_.report_path.empty(); }

  void forked();

 private:
  std::string path_for(std::string_view pattern) const;
  void complain(std::string_view what, const std::string& path);

  const Settings& settings_;
  Log log_;
  std::string inherited_lines_;
  // What follows starts afresh in a child.
  struct OfThisProcess {
    bool trace_opened = false;
    std::string waiting_lines;
    std::string report_path;
    ReportWriter report_writer;
    bool complained_of_report = false;
    std::size_t failures_shown = 0;
    std::size_t gaps_shown = 0;
  } own_;
  TraceFile trace_;
};

}  // namespace cuwhy
