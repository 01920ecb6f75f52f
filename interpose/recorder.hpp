// Puts a process's calls to the investigation, and keeps its terminal, report and trace up to date. It takes no lock.
#pragma once

#include <atomic>

#include "interpose/output/outputs.hpp"
#include "reports/suppressions.hpp"

namespace cuwhy {

class Recorder {
 public:
  Recorder(const Settings& settings, Probes& probes);

  const State& state() { return investigation_.state(); }
  FactLog& facts() { return facts_; }
  void mark_simulated() { investigation_.report().simulated = true; }

  std::uint8_t add_runtime(const RuntimeInfo& runtime);
  int version_of(std::uint8_t runtime) { return investigation_.report().runtimes.at(runtime).version; }
  void add_gap(const Gap& gap);
  void add_note(const std::string& note, LogLevel level);
  // A gap that is written to no file, since writing one may be what failed.
  void add_own_fault(const std::exception& error);

  // Before the process's first call.
  void begin();
  News record(const Observed& observed);
  // The short way, for a successful call that only the State needs to hear of. False if it takes `record`.
  bool try_to_follow(const Call& call) {
    if (!investigation_.brings_no_news(call)) return false;
    investigation_.follow(call);
    return true;
  }
  // With `at_exit`, no retry will come for any refusal that is still held back.
  void show_overdue(bool at_exit);
  void finish();
  void forked();

  // Any thread may ask these at any time.
  bool begun() const { return begun_; }
  bool unclean() const { return unclean_; }
  bool has_held_back() const { return has_held_back_; }

 private:
  void load_suppressions();
  void trace(const Observed& observed);
  void write_report();

  const Settings& settings_;
  Outputs outputs_;
  FactLog facts_;
  Investigation investigation_{facts_};
  std::optional<Suppressions> suppressions_;
  std::string line_;
  std::atomic<bool> begun_ = false;
  std::atomic<bool> unclean_ = false;
  std::atomic<bool> has_held_back_ = false;
};

}  // namespace cuwhy
