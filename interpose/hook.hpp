// Where the binding, which finds runtimes and redirects their functions, meets the tracer.
#pragma once

#include "api/table.hpp"
#include "reports/report.hpp"

namespace cuwhy {

struct EntryFrame;

// NVRTC's functions for a program's log.
struct LogFunctions {
  int (*size)(Address program, std::size_t* bytes) = nullptr;
  int (*text)(Address program, char* log) = nullptr;
};

struct Hook;
using Wrapper = std::uint64_t (*)(const EntryFrame& frame, const Hook& hook);

// One function of one runtime, driver or library. It repeats what a successful call needs of `function`: between a
// framework's calls the caches go cold, and each line that is read costs more than the wrapper's work.
struct alignas(64) Hook {
  Wrapper wrapper = nullptr;  // first, for cuwhy_enter
  const Function* function = nullptr;
  void* original = nullptr;  // runs the function as it was
  int runtime_version = 0;
  std::uint8_t runtime = 0;
  bool changes_state = false;  // when it succeeds, and no capture is open
  bool passes_all = false;     // see forward_all
  bool of_library = false;
  bool keeps_stack = false;
  bool keeps_python_place = false;
  bool may_start_kernel = false;  // only under --locate, as is the next
  bool may_end_context = false;
  LogFunctions log = {};  // for nvrtcCompileProgram
};

// The frame of the thread's running call, unless that is a library's; else 0. With the stack pointer below it, the
// stubs of the driver and the libraries go straight on.
extern __thread Address untraced_below __attribute__((tls_model("initial-exec")));

// A redirected entry jumps here, with its arguments and the stack untouched and its Hook in r11.
extern "C" void cuwhy_enter();
// The same for the driver and the libraries. It first asks which wrapper is to see the call, if any.
extern "C" void cuwhy_enter_driver();
extern "C" Wrapper cuwhy_choose_wrapper(const EntryFrame& frame, const Hook& hook);

// For the binding. None of these calls the dynamic loader.
std::uint8_t add_runtime(const RuntimeInfo& runtime);
// Before any entry is redirected that is not a runtime's.
void prepare_for_calls();
Hook make_hook(const Function& function, std::uint8_t runtime, int version);
// Makes the run inconclusive, and is said on stderr at once. Saying it again changes nothing.
void add_gap(const Gap& gap);
// A limit that the report states, and that leaves the verdict as it is.
void add_note(const std::string& note);

}  // namespace cuwhy
