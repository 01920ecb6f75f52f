// The library's hooks: where it learns of each object that is loaded, and of the end of the process.
#include <link.h>
#include <sys/gmon.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/text.hpp"
#include "interpose/aside.hpp"
#include "interpose/binding/binding.hpp"
#include "interpose/binding/census.hpp"
#include "interpose/binding/loaded_object.hpp"
#include "interpose/binding/loader_hook.hpp"
#include "interpose/late_faults.hpp"
#include "interpose/session.hpp"
#include "interpose/simulation/unsimulated.hpp"
#include "interpose/sought_libraries.hpp"
#include "interpose/unwind.hpp"

namespace cuwhy {
namespace {

constinit bool started = false;
constinit bool loader_hooked = false;
constinit LoaderCounts last_counts;

void note_driver(const LoadedObject& object) {
  if (base_name(object.name).starts_with("libcuda.so")) DriverApi::note_loaded(object.name);
}

void note_unsimulated_libraries() {
  if (!is_simulated()) return;
  for (const Gap& gap : unsimulated_libraries()) session().add_gap(gap);
}

void take_census() {
  for (const Gap& gap : unexamined_runtimes()) session().add_gap(gap);
}

// Without the loader's hook, a library can come and go between two looks.
void count_missed_objects(const LoaderCounts& before, const LoaderCounts& now, std::size_t seen) {
  if (loader_hooked || now.unloads == before.unloads || now.loads - before.loads <= seen) return;
  session().add_gap({"untraced-runtime",
                     "a library was loaded and closed again unseen, and may have called CUDA. A debugger has the "
                     "loader's hook, or that cannot be changed, and the library does not call __gmon_start__."});
}

// The dynamic loader maps objects, and runs their initialisers, on one thread at a time.
void look_at_objects() {
  // Until then, an object that is listed may yet be refused for want of another.
  if (_r_debug.r_state == r_debug::RT_CONSISTENT && awaits_libraries()) aside([] { note_found_libraries(); });
  const LoaderCounts counts = loader_counts();
  if (counts == last_counts) return;
  const LoaderCounts before = std::exchange(last_counts, counts);
  aside([&] {
    if (counts.unloads != before.unloads && session_if_made()) {
      forget_unwind_rules();
      session().code_was_unloaded();
    }
    const std::size_t arrived = bind_new_objects(counts.unloads != before.unloads && counts.loads != before.loads);
    // The one that is announcing itself may have taken an old one's place.
    if (before.loads > 0) count_missed_objects(before, counts, std::max<std::size_t>(arrived, 1));
    if (counts.loads == before.loads) return;
    note_unsimulated_libraries();
    // Those objects may be gone again by the exit.
    if (has_unlisted_objects()) take_census();
    if (session_if_made()) for_each_loaded_object(note_driver);
  });
}

void before_constructors() {
  if (!std::exchange(started, true)) aside([] { loader_hooked = hook_loader(look_at_objects); });
  look_at_objects();
}

// A library that needs nothing of libc can be initialised before it, when there is no environment yet. One that holds a
// runtime cannot.
void before_constructors_if_libc_runs() {
  if (started || environ) before_constructors();
}

int status_for(int programs_status) {
  return session_if_made() ? session().exit_status(programs_status) : programs_status;
}

void finish(std::optional<int> status) {
  aside([&] {
    if (session_if_made() && !session().can_take_lock()) return;
    take_census();
    count_missed_objects(last_counts, loader_counts(), 0);
    if (!session_if_made()) return;
    session().finish(status);
  });
}

void at_exit(int status, void* /*data*/) {
  finish(status);
  // glibc lets a handler call exit again, and goes on with the other handlers and the flushing of files.
  if (status_for(status) != status) std::exit(status_for(status));
}

// Registered this early, the handler runs after the destructors of the program and of all its libraries.
[[gnu::constructor]] void on_load() {
  on_exit(at_exit, nullptr);
  std::at_quick_exit([] { finish(std::nullopt); });
  before_constructors();
}

[[noreturn]] void exit_now(int status) {
  static int final_status = 0;
  const auto leave = [](int /*signal*/) { syscall(SYS_exit_group, final_status); };
  if (session_if_made() && session().has_more_to_write()) {
    // Inside a call, the driver may be locked.
    if (session().locates() && !(this_thread && this_thread->running)) aside([] { await_late_faults(nullptr); });
    // This may be a signal handler that interrupted malloc. If writing hangs or crashes, the process still exits as
    // asked.
    constexpr unsigned kMostSeconds = 10;
    final_status = status_for(status);
    sigset_t rescued;
    sigemptyset(&rescued);
    for (const int number : {SIGALRM, SIGSEGV, SIGBUS, SIGABRT}) {
      std::signal(number, leave);
      sigaddset(&rescued, number);
    }
    pthread_sigmask(SIG_UNBLOCK, &rescued, nullptr);
    alarm(kMostSeconds);
    finish(status);
  }
  for (;;) syscall(SYS_exit_group, status_for(status));
}

}  // namespace
}  // namespace cuwhy

#pragma GCC visibility push(default)
extern "C" {

// Most objects call this before their constructors. It is the first sign of life at start-up, where libraries are
// initialised before this one, and the only one under a debugger.
void __gmon_start__() { cuwhy::before_constructors_if_libc_runs(); }

// A program built with -pg hides the hook above, and calls this one instead. glibc's is also named monstartup.
void __monstartup(u_long lowpc, u_long highpc) noexcept {
  cuwhy::before_constructors_if_libc_runs();
  monstartup(lowpc, highpc);
}

// Forked workers end this way, with no exit handlers.
void _exit(int status) { cuwhy::exit_now(status); }
void _Exit(int status) noexcept { cuwhy::exit_now(status); }

// AddressSanitizer refuses to start behind a preloaded library, in case that replaces malloc. This one does not.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }
}
#pragma GCC visibility pop
