// The library's exported hooks: where it learns of each object that is loaded, and of the end of the process.
#include <link.h>
#include <sys/gmon.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "interpose/binding/loaded_object.hpp"
#include "interpose/binding/profiled_program.hpp"
#include "interpose/hook.hpp"
#include "interpose/kept_errno.hpp"
#include "interpose/probes/python.hpp"
#include "interpose/session.hpp"
#include "interpose/simulation/unsimulated.hpp"
#include "interpose/unwind.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

struct LoaderCounts {
  unsigned long long loads = 0;
  unsigned long long unloads = 0;
};

constinit LoaderCounts last_counts;

int read_counts(dl_phdr_info* object, std::size_t /*size*/, void* counts) {
  *static_cast<LoaderCounts*>(counts) = {object->dlpi_adds, object->dlpi_subs};
  return 1;
}

void note_driver(const LoadedObject& object) {
  if (base_name(object.name).starts_with("libcuda.so")) DriverApi::note_loaded(object.name);
}

void note_unsimulated_libraries() {
  const char* simulated = std::getenv("CUWHY_SIMULATE");
  if (!simulated || !*simulated) return;
  for (const Gap& gap : unsimulated_libraries()) session().add_gap(gap);
}

// The dynamic loader runs initialisers on one thread at a time.
void look_at_new_objects() {
  LoaderCounts counts;
  dl_iterate_phdr(read_counts, &counts);
  if (counts.loads == last_counts.loads) return;
  const KeptErrno kept;
  if (counts.unloads != last_counts.unloads && session_if_made()) {
    forget_unwind_rules();
    session().code_was_unloaded();
  }
  last_counts = counts;
  bind_new_objects();
  note_unsimulated_libraries();
  if (session_if_made()) {
    for_each_loaded_object(note_driver);
    find_python();
  }
}

int status_for(int programs_status) {
  return session_if_made() ? session().exit_status(programs_status) : programs_status;
}

void at_exit(int status, void* /*data*/) {
  if (!session_if_made()) return;
  session().finish();
  // glibc lets a handler call exit again, and goes on with the other handlers and the flushing of files.
  if (status_for(status) != status) std::exit(status_for(status));
}

// Registered this early, the handler runs after the destructors of the program and of all its libraries.
[[gnu::constructor]] void on_load() {
  on_exit(at_exit, nullptr);
  std::at_quick_exit([] {
    if (session_if_made()) session().finish();
  });
  look_at_new_objects();
}

[[noreturn]] void exit_now(int status) {
  static int final_status = 0;
  const auto leave = [](int /*signal*/) { syscall(SYS_exit_group, final_status); };
  const int changed_status = status_for(status);
  if (session_if_made() && session().has_more_to_write()) {
    // This may be a signal handler that interrupted malloc. If writing hangs or crashes, the process still exits as
    // asked.
    constexpr unsigned kMostSeconds = 10;
    final_status = changed_status;
    sigset_t rescued;
    sigemptyset(&rescued);
    for (const int number : {SIGALRM, SIGSEGV, SIGBUS, SIGABRT}) {
      std::signal(number, leave);
      sigaddset(&rescued, number);
    }
    pthread_sigmask(SIG_UNBLOCK, &rescued, nullptr);
    alarm(kMostSeconds);
    session().finish();
  }
  for (;;) syscall(SYS_exit_group, changed_status);
}

}  // namespace
}  // namespace cuwhy

#pragma GCC visibility push(default)
extern "C" {

// Every object calls this before its constructors, and so before it registers kernels. Hooking dlopen would lose the
// caller's RPATH.
void __gmon_start__() { cuwhy::look_at_new_objects(); }

// A program built with -pg hides the hook above, and calls this one instead. glibc's is also named monstartup.
void __monstartup(u_long lowpc, u_long highpc) noexcept {
  cuwhy::take_over_gmon_start(__builtin_return_address(0), cuwhy::look_at_new_objects);
  cuwhy::look_at_new_objects();
  monstartup(lowpc, highpc);
}

// Forked workers end this way, with no exit handlers.
void _exit(int status) { cuwhy::exit_now(status); }
void _Exit(int status) noexcept { cuwhy::exit_now(status); }

// AddressSanitizer refuses to start behind a preloaded library, in case that replaces malloc. This one does not.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }
}
#pragma GCC visibility pop
