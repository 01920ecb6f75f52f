#include "interpose/crash.hpp"

#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "api/unlisted.hpp"
#include "base/text.hpp"
#include "interpose/aside.hpp"
#include "interpose/pointees.hpp"
#include "interpose/session.hpp"

namespace cuwhy {
namespace {

constexpr std::array<std::pair<int, std::string_view>, 5> kFatalSignals{
    {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"}, {SIGILL, "SIGILL"}, {SIGFPE, "SIGFPE"}, {SIGABRT, "SIGABRT"}}};

// Writing a report allocates, and the crash may have left the allocator locked. Then the process still dies its own
// death.
void resend_later(int number) {
  constexpr time_t kSeconds = 20;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = number;
  int timer = 0;
  const itimerspec once{{}, {kSeconds, 0}};
  if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0)
    syscall(SYS_timer_settime, timer, 0, &once, nullptr);
}

void report_crash_in(RawCall& call, const ThreadRecord& thread, int number) {
  keep_lists(call, {});
  for (const auto& [fatal, name] : kFatalSignals) {
    if (fatal == number) session().crashed(call, thread, name);
  }
}

// Whether the signal came from the driver's own code. It may call a callback of the program's, and a `free` of its own
// may find the heap damaged.
bool came_from_driver() {
  struct Search {
    bool past_signal = false;
    bool past_abort = false;
    std::string file;
  } search;
  const auto look = [](_Unwind_Context* context, void* data) {
    auto& found = *static_cast<Search*>(data);
    int interrupted = 0;
    const Address address = _Unwind_GetIPInfo(context, &interrupted);
    const auto object = object_at(address);
    found.past_signal = found.past_signal || interrupted;
    found.file = found.past_signal && object ? base_name(object->path) : "";
    const bool in_abort =
        found.past_signal && _Unwind_GetRegionStart(context) == reinterpret_cast<Address>(&std::abort);
    if (std::exchange(found.past_abort, in_abort)) return _URC_END_OF_STACK;
    return found.file.empty() || fits_any("libc.so* libc-* libpthread*", found.file) ? _URC_NO_REASON
                                                                                     : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(look, &search);
  return fits_any("libcuda.so* libcudadebugger.so*", search.file);
}

// False if the signal is not the driver's way to end the process after a core dump.
bool leave_aftermath(int number) {
  bool is_drivers = false;
  aside([&] {
    is_drivers = session().locates() && session().can_take_lock() && came_from_driver();
    if (!is_drivers) return;
    resend_later(number);
    session().ended_by_driver();
    // The program had no say in this end, so it keeps what it has printed.
    if (ftrylockfile(stdout) != 0) return;
    fflush_unlocked(stdout);
    funlockfile(stdout);
  });
  return is_drivers;
}

constinit struct sigaction programs_abort_action {};

void on_abort(int number, siginfo_t* info, void* context) {
  leave_aftermath(number);
  if (programs_abort_action.sa_flags & SA_SIGINFO) return programs_abort_action.sa_sigaction(number, info, context);
  programs_abort_action.sa_handler(number);
}

void on_fatal_signal(int number, siginfo_t* info, void* /*context*/) {
  // Also when a later handler of the program's has passed the signal on to us.
  std::signal(number, SIG_DFL);
  const bool from_outside = info && info->si_code <= 0 && info->si_pid != getpid();
  const ThreadRecord* thread = this_thread;
  const bool is_own_crash = thread && thread->running && number != SIGABRT;
  if (!from_outside && !is_own_crash && leave_aftermath(number)) thread = nullptr;
  aside([&] {
    if (thread && thread->running && !from_outside) {
      resend_later(number);
      report_crash_in(*thread->running, *thread, number);
    } else if (!from_outside && session().may_have_last_words()) {
      resend_later(number);
      session().say_last_words();
    }
    session().note_death(number);
  });
  // A fault happens again on return, so a core file shows the true place.
  if (!info || info->si_code <= 0) std::raise(number);
}

}  // namespace

void watch_for_crashes(bool for_dumps) {
  for (const auto& [number, name] : kFatalSignals) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0) continue;
    const bool is_programs =
        action.sa_handler != SIG_IGN && action.sa_sigaction != on_fatal_signal && action.sa_sigaction != on_abort;
    if (action.sa_handler == SIG_DFL) {
      action.sa_sigaction = on_fatal_signal;
      action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    } else if (for_dumps && number == SIGABRT && is_programs) {
      programs_abort_action = action;
      action.sa_sigaction = on_abort;
      action.sa_flags |= SA_SIGINFO;
    } else {
      continue;
    }
    sigaction(number, &action, nullptr);
  }
}

}  // namespace cuwhy
