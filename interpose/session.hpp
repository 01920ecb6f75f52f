// Lets the program's threads, its forks and its signal handlers reach the recorder and the simulator, one at a time.
#pragma once

#include <unistd.h>

#include <atomic>

#include "interpose/injector.hpp"
#include "interpose/kept_images.hpp"
#include "interpose/lock.hpp"
#include "interpose/probes/live_probes.hpp"
#include "interpose/recorder.hpp"

namespace cuwhy {

// True until the driver has started, while a capture is open, and for good under a setting that concerns every call.
extern constinit std::atomic<bool> session_wants_every_call;

// No exception leaves a member: a fault of the tracer's becomes a gap in the report, and the program runs on.
// All but the quick members are to be called `aside`.
class Session {
 public:
  Session();

  std::uint8_t add_runtime(const RuntimeInfo& runtime);
  // Unless the report has it.
  void add_gap(const Gap& gap);
  void add_note(const std::string& note);
  void code_was_unloaded();

  bool wants_notice_of(const RawCall& call) const {
    return !call.function->internal() && !(!is_new_child_ && DriverApi::found() && settings_.injections.empty() &&
                                           recorder_.begun() && recorder_.has_started());
  }
  // Gives the error that the user asked this call to fail with, if any.
  cudaError before(const RawCall& call);
  bool simulates(const Function& function) const { return simulator_ && Simulator::plays(function); }
  // Plays the call, runs `complete_record`, and observes it. It may wait for kernels.
  void simulate(RawCall& call, std::span<const Address> stack, const ThreadRecord& thread,
                const std::function<void()>& complete_record);
  // The short way, for a successful call of a thread that is not awaited. With no call, it only empties the journals.
  void follow(const RawCall* call);
  void observe(const RawCall& call, std::span<const Address> stack, ThreadRecord& thread);
  // Under --locate, the State hears of each launch at once, and of those inside a library's call too.
  bool locates() const { return !settings_.aftermath.empty(); }
  void follow_inside(const RawCall& launch, const RawCall& outer);
  void keep_python_place(Address place);
  // The driver is null where it must not be called.
  void look(const std::function<void(const State&, const DriverApi*)>& visit);
  // After any call that loads a module.
  void keep_image_of(const RawCall& call);

  // The program jumped out of a call, perhaps while it was being played under the lock.
  void call_was_abandoned();
  // From a signal handler.
  void crashed(const RawCall& call, const ThreadRecord& thread, std::string_view signal);
  // The same, outside any call, as when the program aborts over a refusal whose explanation was held back.
  bool may_have_last_words() const { return recorder_.has_held_back() && can_take_lock(); }
  void say_last_words();
  // The same, when the driver has written its core dump.
  void ended_by_driver();
  void note_death(int signal) const { recorder_.note_death(128 + signal); }
  // One of cuwhy's own calls has met a kernel's fault, so the driver should soon end the process. It is then left
  // alone.
  void met_late_fault(cudaError error);

  bool keeps_count() const { return recorder_.has_written_report() && can_take_lock(); }
  void update_count();
  // Not after vfork, where this is the parent's session, nor in a signal handler that has interrupted our own work.
  bool can_take_lock() const { return pid_ == getpid() && !lock_.is_held_here(); }
  void finish(std::optional<int> exit_status);
  bool has_more_to_write() const { return recorder_.begun() && pid_ == getpid(); }
  // Needs no lock, so that _exit can ask.
  int exit_status(int programs_status) const;

  void before_fork();
  void after_fork(bool in_child);

 private:
  template <class Work>
  void locked(Work work);
  void catch_up();
  void become_child();
  void start_simulator();
  void hear_of_kernels();
  void begin();
  void update_wants_every_call();
  void record(const Observed& observed);
  void follow_context(const RawCall& call);
  void wait_for_launch(const RawCall& call, const ThreadRecord& thread);

  Lock lock_;
  Settings settings_;
  LiveProbes probes_;
  Recorder recorder_{settings_, probes_};
  Injector injector_{settings_.injections};
  KeptImages images_;
  std::unique_ptr<Simulator> simulator_;
  std::uint64_t running_launch_ = 0;  // the number of the one that the report names
  bool settings_want_every_call_ = false;
  bool trap_due_ = false;
  bool fork_interrupted_us_ = false;        // it came from a signal handler, with the lock held
  std::atomic<bool> is_new_child_ = false;  // after such a fork, until the interrupted work has ended
  std::atomic<int> pid_;
};

// Made on first use and never destroyed: registration comes before constructors, and calls come after destructors.
Session& session();
Session* session_if_made();

}  // namespace cuwhy
