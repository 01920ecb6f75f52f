#include "interpose/session.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>

#include "analyzers/rulebook.hpp"
#include "interpose/crash.hpp"
#include "interpose/hook.hpp"
#include "interpose/output/claim.hpp"
#include "model/call_text.hpp"
#include "model/input_error.hpp"
#include "model/text.hpp"
#include "reports/call_json.hpp"
#include "reports/trace_records.hpp"

namespace cuwhy {

constinit std::atomic<bool> session_wants_every_call = true;

namespace {

constinit std::atomic<Session*> made_session = nullptr;

// The program must not be cancelled at one of our writes, with the lock held.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &earlier_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(earlier_, nullptr); }

 private:
  int earlier_ = 0;
};

Observed observed_on(const ThreadRecord& thread, const Call& call, std::span<const Address> stack,
                     std::string_view crash = {}) {
  return {call, stack, [&thread] { return thread.recent_calls(); }, crash};
}

Gap internal_error(const std::exception& error) {
  return {"internal-error", fmt::format("cuwhy failed to handle a call: {}", error.what())};
}

// Asks what a rule might, so that the trace can also be put to rules that are written later.
void ask_for_audit(const Inquiry& inquiry, FactLog& facts) {
  for (const Field& field : inquiry.call.function->fields) {
    const Address address = field.kind == FieldKind::Pointer ? inquiry.call.value(field) : 0;
    if (address && field.path.front() != '*' && !inquiry.state.memory.live_at(address) &&
        !facts.knows_pointer(address)) {
      facts.pointer(address);
    }
  }
  explain(inquiry);
}

}  // namespace

Session::Session()
    : settings_(settings_from_environment()),
      outputs_(settings_),
      facts_(probes_,
             outputs_.tracing() ? [this](std::string_view line) { outputs_.trace(line); } : FactLog::LineSink()),
      injection_counts_(settings_.injections.size()),
      pid_(getpid()) {
  for (const std::string& problem : settings_.problems) outputs_.log().say(LogLevel::Error, problem);
  load_files();
  watches_every_call_ = outputs_.tracing() || simulating() || settings_.sync || settings_.audit ||
                        !settings_.injections.empty() || settings_.log == LogLevel::Debug;
  pthread_atfork([] { session().before_fork(); }, [] { session().after_fork(false); },
                 [] { session().after_fork(true); });
}

void Session::load_files() {
  try {
    if (!settings_.suppress.empty()) suppressions_ = Suppressions::from_file(settings_.suppress);
  } catch (const InputError& error) {
    outputs_.log().say(LogLevel::Error, fmt::format("CUWHY_SUPPRESS is ignored: {}", error.what()));
  }
  try {
    if (!settings_.simulate.empty()) simulator_ = Simulator::create(settings_.simulate);
  } catch (const InputError& error) {
    record_gap({"not-simulated", fmt::format("CUWHY_SIMULATE is ignored: {}", error.what())});
  }
  investigation_.suppress_with([this](const Failure& failure) {
    const bool suppressed = suppressions_ && suppressions_->match(failure);
    if (suppressed) outputs_.trace(kSuppressedLine);
    return suppressed;
  });
  probes_.use(simulator_.get());
  investigation_.report().simulated = simulating();
}

template <class Work>
void Session::locked(Work work) {
  bool trap = false;
  {
    const NoCancellation no_cancellation;
    const std::lock_guard lock(lock_);
    lock_holder_.store(this_thread, std::memory_order_relaxed);
    try {
      work();
    } catch (const std::exception& error) {
      unclean_ = true;
      const Gap* gap = investigation_.add_gap(internal_error(error));
      if (gap) outputs_.show(*gap);
    }
    lock_holder_.store(nullptr, std::memory_order_relaxed);
    trap = std::exchange(trap_due_, false);
  }
  if (trap) std::raise(SIGTRAP);
}

std::uint8_t Session::add_runtime(const RuntimeInfo& runtime) {
  std::size_t index = 0;
  locked([&] {
    auto& runtimes = investigation_.report().runtimes;
    // A plugin that is loaded again keeps its number, so the numbers last.
    const auto same = [&](const RuntimeInfo& known) {
      return known.module == runtime.module && known.version == runtime.version;
    };
    index = std::min<std::size_t>(std::find_if(runtimes.begin(), runtimes.end(), same) - runtimes.begin(), UINT8_MAX);
    if (index < runtimes.size()) return;
    runtimes.push_back(runtime);
    if (outputs_.tracing()) outputs_.trace_inherited(runtime_line(runtime));
    outputs_.log().say(LogLevel::Info, fmt::format("tracing the {} runtime {} in {}", runtime.linkage,
                                                   version_text(runtime.version), runtime.module));
  });
  return static_cast<std::uint8_t>(index);
}

int Session::version_of(std::uint8_t runtime) {
  const std::lock_guard lock(lock_);
  return investigation_.report().runtimes.at(runtime).version;
}

void Session::add_gap(const Gap& gap) {
  locked([&] { record_gap(gap); });
}

void Session::add_note(const std::string& note) {
  locked([&] { record_note(note, LogLevel::Info); });
}

void Session::code_was_unloaded() {
  locked([&] { facts_.forget_places(); });
}

cudaError Session::before(const Call& call) {
  cudaError injected = cudaSuccess;

  locked([&] {
    begin();
    if (!investigation_.state().started && starts_driver(*call.function)) probes_.read_visible_devices();
    for (std::size_t index = 0; index < settings_.injections.size(); ++index) {
      const Injection& injection = settings_.injections[index];
      if (injection.api != call.api()) continue;
      if (++injection_counts_[index] == injection.occurrence || injection.occurrence == 0) injected = injection.error;
    }
  });
  return injected;
}

std::vector<std::function<void()>> Session::simulate(Call& call, std::span<const Address> stack,
                                                     const ThreadRecord& thread, const std::function<void()>& finish) {
  Played played;
  locked([&] {
    if (!investigation_.state().started) facts_.forget_machine();
    if (thread.in_callback && starts_driver(*call.function)) {
      call.error = cudaErrorNotPermitted;
    } else {
      played = simulator_->play(call, investigation_.state(), facts_);
    }
    for (const std::string& note : played.notes) record_note(note, LogLevel::Error);
    finish();
    if (played.not_simulated.empty())
      return record(observed_on(thread, call, call.failed() ? stack : call.stack.frames()));
    record_gap({"not-simulated", played.not_simulated, user_site(stack, facts_)});
    call.not_simulated = true;
    record(observed_on(thread, call, call.stack.frames()));
  });
  return std::move(played.callbacks);
}

void Session::follow(const Call& call) {
  try {
    const std::lock_guard lock(lock_);
    lock_holder_.store(this_thread, std::memory_order_relaxed);
    investigation_.follow(call);
    update_attention();
    lock_holder_.store(nullptr, std::memory_order_relaxed);
  } catch (const std::exception& error) {
    add_gap(internal_error(error));
  }
}

void Session::update_attention() {
  const State& state = investigation_.state();
  const bool wanted = watches_every_call_ || !begun_ || !state.started || !state.streams.captures().open().empty();
  // Every call reads it, so it is not written without need.
  if (session_wants_every_call.load(std::memory_order_relaxed) != wanted) session_wants_every_call = wanted;
}

void Session::observe(const Call& call, std::span<const Address> stack, const ThreadRecord& thread) {
  if (!DriverApi::found() && !simulating() && !call.injected && !call.function->internal() &&
      (call.failed() || starts_driver(*call.function))) {
    DriverApi::find();
  }
  locked([&] { record(observed_on(thread, call, stack)); });
  if (settings_.sync && is_launch(call.api()) && !call.failed()) wait_for_launch(call, thread);
}

void Session::wait_for_launch(const Call& call, const ThreadRecord& thread) {
  const DriverApi* driver = probes_.driver();
  const cudaError fault = driver ? driver->wait_for(stream_of(call)) : cudaSuccess;
  if (!is_lasting(fault)) return;
  Call pinned = call;
  pinned.error = fault;
  pinned.set(*call.function->field("launch.fault"), fault);
  locked([&] { record(observed_on(thread, pinned, pinned.stack.frames())); });
}

void Session::begin() {
  if (begun_) return;
  begun_ = true;
  Report& report = investigation_.report();
  report.process = this_process();
  outputs_.open_trace(report);
  const State& state = investigation_.state();
  if (state.started_before_fork && outputs_.tracing()) {
    sites_of(state.started->stack.frames(), facts_);
    outputs_.trace(fork_line(*state.started));
  }
  watch_for_crashes();
}

void Session::record(const Observed& observed) {
  const Call& call = observed.call;
  const bool starts = !investigation_.state().started && starts_driver(*call.function) && !call.injected;
  const bool report_wanted = !settings_.report.empty();
  if (starts) facts_.forget_machine();
  if ((starts || call.api() == Api::cudaSetDevice) && (report_wanted || outputs_.tracing())) {
    facts_.environment();
    facts_.device(call.api() == Api::cudaSetDevice ? call.int_value("device") : call.device);
  }
  if (settings_.audit && !call.function->internal()) ask_for_audit({call, investigation_.state(), facts_}, facts_);
  if (settings_.log == LogLevel::Debug) {
    outputs_.log().say(LogLevel::Debug,
                       fmt::format("{} = {}", call_text(call, investigation_.state()), error_name(call.error)));
  }

  const News news = investigation_.observe(observed);
  if (outputs_.tracing()) trace(observed);
  update_attention();
  if (news.failure && !news.sighting) {
    trap_due_ = settings_.trap && !news.failure->suppressed && !news.failure->crashed;
  }
  if (news.gap || (news.failure && !news.failure->suppressed)) unclean_ = true;
  // Early too, so that a process that is killed leaves a report.
  const bool first_call = begun_ && investigation_.report().calls == 0 && !call.function->internal();
  if (((news.failure || news.gap) && !settings_.audit) || (report_wanted && (first_call || starts))) write_report();
  outputs_.show(news);
}

void Session::trace(const Observed& observed) {
  for (const Address address : observed.stack) facts_.frames(address);
  line_.clear();
  append_call_line(line_, observed.call, observed.stack, observed.crash);
  if (observed.call.function->internal()) {
    outputs_.trace_inherited(line_);
  } else {
    outputs_.trace(line_);
  }
}

void Session::record_gap(const Gap& gap) {
  unclean_ = true;
  if (outputs_.tracing()) outputs_.trace(gap_line(gap));
  const Gap* added = investigation_.add_gap(gap);
  if (!added) return;
  outputs_.show(*added);
  write_report();
}

void Session::record_note(const std::string& note, LogLevel level) {
  if (!investigation_.add_note(note)) return;
  if (outputs_.tracing()) outputs_.trace(note_line(note));
  outputs_.log().say(level, note);
}

void Session::write_report() {
  Report& report = investigation_.current_report();
  const auto counts = [](const Failure& failure) { return !failure.suppressed; };
  if (settings_.report.empty() && std::none_of(report.failures.begin(), report.failures.end(), counts)) return;
  if (report.process.pid != pid_) report.process = this_process();
  const bool call_in_hand = this_thread && this_thread->running && !this_thread->running->function->internal();
  report.calls = calls_of_all_threads() + (call_in_hand ? 1 : 0);
  if (report.complete) return outputs_.write_report(report);
  // If this report turns out to be the last, it must not read as clean.
  report.gaps.push_back({"unfinished",
                         "the process had not reached its exit: it still runs, died or called exec, or could not write "
                         "its report again."});
  outputs_.write_report(report);
  report.gaps.pop_back();
}

void Session::call_was_abandoned(const ThreadRecord& thread) {
  if (lock_holder_ != &thread) return;
  lock_holder_ = nullptr;
  lock_.unlock();
}

void Session::crashed(const Call& call, const ThreadRecord& thread, std::string_view signal) {
  const auto report_crash = [&] {
    probes_.leave_driver_alone();
    begin();
    record(observed_on(thread, call, call.stack.frames(), signal));
  };
  // The simulator plays a call under the lock, and a bad host pointer crashes it as it would the runtime.
  if (lock_holder_ == &thread) return report_crash();
  locked(report_crash);
}

void Session::finish() {
  // After vfork this is the parent's session. And a signal handler can exit in the middle of our own work.
  if (pid_ != getpid() || (this_thread && lock_holder_ == this_thread)) return;
  locked([&] {
    Report& report = investigation_.report();
    if (report.complete || (!begun_ && report.gaps.empty())) return;
    begin();
    report.complete = true;
    outputs_.close_trace();
    write_report();
    if (!suppressions_) return;
    for (const std::string& unused : suppressions_->unused()) outputs_.log().say(LogLevel::Info, unused);
  });
}

int Session::exit_status(int programs_status) const {
  // After vfork this is still the parent's session.
  const bool applies = (programs_status & 0xff) == 0 && unclean_ && pid_ == getpid();
  return applies ? settings_.error_exit_code.value_or(programs_status) : programs_status;
}

void Session::before_fork() {
  lock_.lock();
  hold_threads();
}

void Session::after_fork(bool in_child) {
  if (in_child) {
    forget_other_threads();
    pid_ = getpid();
    injection_counts_.assign(injection_counts_.size(), 0);
    begun_ = false;
    unclean_ = false;
    outputs_.forked();
    facts_.forget_all();
    investigation_.forked();
    investigation_.report().calls = 0;
    investigation_.report().complete = false;
    if (investigation_.state().started) probes_.leave_driver_alone();
    if (simulator_) simulator_->forked();
    session_wants_every_call = true;
  }
  release_threads();
  lock_.unlock();
}

Session& session() {
  // The first use is by the binding, which the dynamic loader runs on one thread at a time.
  if (!session_if_made()) made_session = new Session;
  return *session_if_made();
}

Session* session_if_made() { return made_session.load(std::memory_order_acquire); }

std::uint8_t add_runtime(const RuntimeInfo& runtime) { return session().add_runtime(runtime); }

void add_gap(const Gap& gap) { session().add_gap(gap); }

void add_note(const std::string& note) { session().add_note(note); }

}  // namespace cuwhy
