#include "interpose/session.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <mutex>

#include "base/input_error.hpp"
#include "base/kept_errno.hpp"
#include "base/text.hpp"
#include "interpose/aside.hpp"
#include "interpose/crash.hpp"
#include "interpose/probes/python.hpp"
#include "interpose/valgrind.hpp"
#include "reports/wording.hpp"

namespace cuwhy {

constinit std::atomic<bool> session_wants_every_call = true;

namespace {

constinit std::atomic<Session*> made_session = nullptr;

Observed observed_on(const ThreadRecord& thread, const RawCall& call, std::span<const Address> stack,
                     std::string_view crash = {}) {
  return {Call(call), stack, [&thread] { return thread.recent_calls(); }, crash};
}

}  // namespace

Session::Session() : settings_(settings_from_environment()), pid_(getpid()) {
  under_valgrind = tell_valgrind(ValgrindRequest::IsRunning, 0) != 0;
  if (!settings_.simulate.empty()) start_simulator();
  settings_want_every_call_ = !settings_.trace.empty() || simulator_ || settings_.sync || settings_.audit ||
                              !settings_.injections.empty() || settings_.log == LogLevel::Debug;
  pthread_atfork([] { session().before_fork(); }, [] { session().after_fork(false); },
                 [] { session().after_fork(true); });
}

void Session::start_simulator() {
  try {
    simulator_ =
        Simulator::create(settings_.simulate, settings_.kernels, [this] { locked([&] { hear_of_kernels(); }); });
  } catch (const InputError& error) {
    return recorder_.add_gap({"not-simulated", fmt::format("CUWHY_SIMULATE is ignored: {}", error.what())});
  }
  probes_.use(simulator_.get());
  recorder_.mark_simulated();
}

template <class Work>
void Session::locked(Work work) {
  bool trap = false;
  {
    const std::lock_guard lock(lock_);
    try {
      if (is_new_child_) become_child();
      catch_up();
      work();
    } catch (const std::exception& error) {
      recorder_.add_own_fault(error);
    }
    trap = std::exchange(trap_due_, false);
  }
  if (trap) std::raise(SIGTRAP);
}

void Session::catch_up() {
  recorder_.skip_launches(empty_journals([this](const RawCall& call) { recorder_.follow(Call(call)); }));
}

std::uint8_t Session::add_runtime(const RuntimeInfo& runtime) {
  std::uint8_t index = 0;
  locked([&] { index = recorder_.add_runtime(runtime); });
  return index;
}

void Session::add_gap(const Gap& gap) {
  locked([&] {
    if (!recorder_.has_gap(gap)) recorder_.add_gap(gap);
  });
}

void Session::add_note(const std::string& note) {
  locked([&] { recorder_.add_note(note, LogLevel::Info); });
}

void Session::code_was_unloaded() {
  locked([&] { recorder_.facts().forget_places(); });
}

cudaError Session::before(const RawCall& call) {
  find_python();
  cudaError injected = cudaSuccess;
  locked([&] {
    begin();
    if (!recorder_.state().started && may_start_driver(*call.function)) probes_.read_visible_devices();
    injected = injector_.error_for(call);
  });
  return injected;
}

void Session::simulate(RawCall& call, std::span<const Address> stack, const ThreadRecord& thread,
                       const std::function<void()>& complete_record) {
  Played played;
  const auto play = [&](bool has_waited) {
    if (!recorder_.state().started) recorder_.facts().forget_machine();
    played = simulator_->play(call, recorder_.state(), recorder_.facts(), has_waited);
    for (const std::string& note : played.notes) recorder_.add_note(note, LogLevel::Error);
    for (const std::string& reason : played.unsupported) recorder_.add_gap({"unsupported-gpu", reason});
    hear_of_kernels();
    if (played.wait) return;
    complete_record();
    if (!played.not_simulated.empty()) {
      recorder_.add_gap({"not-simulated", played.not_simulated, user_site(stack, recorder_.facts())});
      call.not_simulated = true;
    }
    Observed observed = observed_on(thread, call, call.failed() && !call.not_simulated ? stack : call.stack.frames());
    observed.kernel_runs = played.kernel_runs;
    record(observed);
  };
  locked([&] { play(false); });
  if (played.wait) {
    played.wait();
    locked([&] { play(true); });
  }
  // As the driver does, through the program's own streams.
  if (!played.printed.empty()) {
    std::fwrite(played.printed.data(), 1, played.printed.size(), stdout);
    std::fflush(stdout);
  }
  if (!played.complaints.empty()) std::fputs(played.complaints.c_str(), stderr);
}

void Session::hear_of_kernels() {
  const KernelNews news = simulator_->take_news();
  recorder_.count_kernels(news.counts);
  for (const std::string& note : news.notes) recorder_.add_note(note, LogLevel::Error);
  for (const auto& gap : news.gaps)
    recorder_.add_gap({gap.kind, gap.text, user_site(gap.launch.stack.frames(), recorder_.facts())});
  for (const Incident& incident : news.incidents) recorder_.add_incident(incident);
  const std::uint64_t running = news.running ? news.running->number : 0;
  if (std::exchange(running_launch_, running) != running) recorder_.note_running_kernel(news.running);
}

void Session::follow(const RawCall* call) {
  const KeptErrno kept;
  const std::lock_guard lock(lock_);
  try {
    catch_up();
    if (call) {
      recorder_.follow(Call(*call));
      follow_context(*call);
    }
    update_wants_every_call();
  } catch (const std::exception& error) {
    aside([&] { recorder_.add_own_fault(error); });
  }
}

void Session::follow_context(const RawCall& call) {
  if (!can_be<op::ChangeContext>(call.api()) || call.failed()) return;
  if (const std::optional<int> device = recorder_.state().contexts.new_device())
    this_thread->device = static_cast<std::int16_t>(*device);
}

void Session::follow_inside(const RawCall& launch, const RawCall& outer) {
  locked([&] { recorder_.follow_inside(Call(launch), outer); });
}

void Session::keep_python_place(Address place) {
  locked([&] { probes_.keep_python_place(place); });
}

void Session::look(const std::function<void(const State&, const DriverApi*)>& visit) {
  locked([&] { visit(recorder_.state(), probes_.driver()); });
}

void Session::keep_image_of(const RawCall& call) {
  locked([&] { images_.adopt(Call(call).as<op::LoadCode>().copy.value_or(0), recorder_.state().code); });
}

void Session::update_wants_every_call() {
  const State& state = recorder_.state();
  const bool wanted = settings_want_every_call_ || is_new_child_ || !recorder_.has_used_gpu() || !state.started ||
                      !state.streams.captures().open().empty();
  // Every call reads it, so it is not written without need.
  if (session_wants_every_call.load(std::memory_order_relaxed) != wanted) session_wants_every_call = wanted;
}

void Session::observe(const RawCall& call, std::span<const Address> stack, ThreadRecord& thread) {
  if (!DriverApi::found() && !simulator_ && !call.injected && !call.function->internal() &&
      call.function->interface != Interface::Nvrtc && (call.failed() || starts_driver(*call.function))) {
    DriverApi::find();
  }
  // These may call the dynamic loader, whose hook takes the lock.
  if (call.error == cudaErrorInvalidPtx && can_be<op::LoadCode>(call.api()))
    thread.compiler_log = probes_.ask_for_compiler_log(call);
  auto gpus = probes_.ask_for_managed_gpus(call);
  locked([&] {
    if (gpus) probes_.keep(std::move(*gpus));
    Observed observed = observed_on(thread, call, stack);
    std::optional<Call> beneath;
    if (call.failed() && call.function->of_library() && thread.beneath.function)
      observed.beneath = &beneath.emplace(thread.beneath);
    record(observed);
    thread.awaited = recorder_.awaits(thread.number);
  });
  if (settings_.sync && is_launch(call.api()) && !call.failed()) wait_for_launch(call, thread);
}

void Session::wait_for_launch(const RawCall& call, const ThreadRecord& thread) {
  const DriverApi* driver = probes_.driver();
  const cudaError fault = driver ? driver->wait_for(stream_of(Call(call))) : cudaSuccess;
  if (!is_lasting(fault)) return;
  RawCall pinned = call;
  pinned.error = fault;
  const std::size_t details = Call(call).as<op::Launch>().details.field->offset;
  std::memcpy(&pinned.bytes[details + offsetof(LaunchDetails, fault)], &fault, sizeof fault);
  locked([&] { record(observed_on(thread, pinned, pinned.stack.frames())); });
}

void Session::begin() {
  if (recorder_.begun()) return;
  recorder_.begin();
  watch_for_crashes(locates());
}

void Session::record(const Observed& observed) {
  const News news = recorder_.record(observed);
  if (observed.crash.empty() && !observed.call.not_simulated) follow_context(observed.call);
  update_wants_every_call();
  // Some faults, and some settings of the user's, leave the process alive.
  if (locates() && news.failure && !news.sighting && is_guess_at_fault(*news.failure))
    recorder_.leave_aftermath(probes_, LiveProbes::mappings(), false);
  if (news.failure && !news.sighting && !news.held_back)
    trap_due_ = settings_.trap && !news.failure->suppressed && !news.failure->crashed;
}

void Session::call_was_abandoned() {
  if (lock_.is_held_here()) lock_.unlock();
}

void Session::crashed(const RawCall& call, const ThreadRecord& thread, std::string_view signal) {
  const auto report_crash = [&] {
    probes_.leave_driver_alone();
    begin();
    record(observed_on(thread, call, call.stack.frames(), signal));
  };
  // The simulator plays a call under the lock, and a bad host pointer crashes it as it would the runtime.
  if (lock_.is_held_here()) return report_crash();
  locked(report_crash);
}

void Session::say_last_words() {
  locked([&] { recorder_.say_last_words(); });
}

void Session::ended_by_driver() {
  locked([&] {
    probes_.leave_driver_alone();
    recorder_.leave_aftermath(probes_, LiveProbes::mappings(), true);
  });
}

void Session::met_late_fault(cudaError error) {
  locked([&] { recorder_.note_late_error(error); });
  ended_by_driver();
}

void Session::update_count() {
  locked([&] { recorder_.update_count(); });
}

void Session::finish(std::optional<int> exit_status) {
  if (simulator_) simulator_->let_kernels_end();
  locked([&] {
    if (simulator_) hear_of_kernels();
    recorder_.finish(exit_status ? std::optional(*exit_status & 0xff) : std::nullopt);
  });
}

int Session::exit_status(int programs_status) const {
  // After vfork this is still the parent's session.
  const bool applies = (programs_status & 0xff) == 0 && recorder_.unclean() && pid_ == getpid();
  return applies ? settings_.error_exit_code.value_or(programs_status) : programs_status;
}

void Session::before_fork() {
  const bool held = lock_.is_held_here();
  if (!held) lock_.lock();
  fork_interrupted_us_ = held;
}

void Session::after_fork(bool in_child) {
  if (in_child) is_new_child_ = session_wants_every_call = true;
  if (fork_interrupted_us_) return;
  if (in_child) become_child();
  lock_.unlock();
}

void Session::become_child() {
  is_new_child_ = false;
  forget_other_threads();
  pid_ = getpid();
  injector_.forked();
  recorder_.forked();
  if (recorder_.state().started) probes_.leave_driver_alone();
  if (simulator_) simulator_->forked();
}

Session& session() {
  // The first use is by the binding, which the dynamic loader runs on one thread at a time.
  if (!session_if_made()) made_session = new Session;
  return *session_if_made();
}

Session* session_if_made() { return made_session.load(std::memory_order_acquire); }

}  // namespace cuwhy
