// Puts a process's calls to the investigation, and keeps its terminal, report and trace up to date. It takes no lock.
#pragma once

#include <atomic>

#include "interpose/output/outputs.hpp"
#include "investigation/suppressions/suppressions.hpp"

namespace cuwhy {

class Recorder {
 public:
  Recorder(const Settings& settings, Probes& probes);

  const State& state() { return investigation_.state(); }
  FactLog& facts() { return facts_; }
  void mark_simulated();

  std::uint8_t add_runtime(const RuntimeInfo& runtime);
  void add_gap(const Gap& gap);
  bool has_gap(const Gap& gap);
  void add_note(const std::string& note, LogLevel level);
  // A gap that is written to no file, since writing one may be what failed.
  void add_own_fault(const std::exception& error);

  // These three may come from any thread, and with no call running.
  // A fault is added just before the call that first returns its error is recorded, or at exit if none does.
  void add_incident(const Incident& incident);
  // The totals so far.
  void count_kernels(const KernelCounts& counts);
  // A launch that has been running for a while, or none any more. If the process is killed, its report names it.
  void note_running_kernel(std::optional<LaunchFacts> launch);

  // Before the process's first call.
  void begin();
  News record(const Observed& observed);
  // For a successful call of a thread that is not `awaited`: only the State and the warnings need to hear of it.
  // It need not be called `aside`.
  void follow(const Call& call);
  void follow_inside(const Call& launch, const RawCall& outer) { investigation_.state().apply_inside(launch, outer); }
  void skip_launches(std::uint64_t count) { investigation_.state().launches.skip(count); }
  bool awaits(std::uint32_t thread) const { return investigation_.awaits(thread); }
  bool has_used_gpu() const { return has_used_gpu_; }
  // The process is about to die, so what is held back counts.
  void say_last_words();
  // See model/aftermath.hpp.
  void leave_aftermath(Probes& probes, std::vector<PointerFact> mappings, bool with_guess);
  void note_late_error(cudaError error) { late_error_ = error; }
  void update_count();
  void finish(std::optional<int> exit_status);
  void forked();

  // Any thread may ask these at any time.
  bool begun() const { return begun_; }
  bool has_started() const { return has_started_; }
  bool unclean() const { return unclean_; }
  bool has_held_back() const { return has_held_back_; }
  bool has_written_report() const { return outputs_.has_written_report(); }
  // For a signal handler, which can do no more than this safely.
  void note_death(int exit_status) const;

 private:
  void load_suppressions();
  // With `at_exit`, no retry will come for any refusal that is still held back.
  void show_overdue(bool at_exit);
  void settle_probes(bool process_failed);
  // `module` is the number of the one that the call concerned before it was made.
  void trace(const Observed& observed, std::uint64_t module);
  void publish_finding(const News& news);
  bool repeats_are_due(const Call& call);
  void write_report();

  const Settings& settings_;
  Outputs outputs_;
  FactLog facts_;
  Investigation investigation_{facts_};
  std::optional<Suppressions> suppressions_;
  std::optional<Gap> running_kernel_;
  std::optional<int> late_error_;
  KernelCounts kernels_written_;
  std::string line_;
  std::uint64_t calls_written_ = 0;
  std::uint64_t failed_calls_ = 0;
  std::uint64_t failed_calls_due_ = 0;
  bool has_used_gpu_ = false;
  bool wrote_open_attempt_ = false;  // the report on disk counts it
  std::atomic<bool> begun_ = false;
  std::atomic<bool> has_started_ = false;  // the driver
  std::atomic<bool> unclean_ = false;
  std::atomic<bool> has_held_back_ = false;
};

}  // namespace cuwhy
