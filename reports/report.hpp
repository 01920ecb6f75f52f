// What cuwhy found in a process, or in several merged. docs/report-format.md describes its JSON form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/cause.hpp"
#include "model/facts.hpp"
#include "model/incident.hpp"

namespace cuwhy {

enum class Verdict : std::uint8_t { Clean, Failed, Inconclusive };

struct ErrorCode {
  std::string name;
  int code = 0;  // as the program's runtime numbers it
};

// A later call that only handed the same error back.
struct Sighting {
  Site site;
  std::string api;
  std::string note;  // why this call is not to blame
  std::uint64_t count = 1;
};

struct RecentCall {
  std::string api;
  std::string arguments;  // a JSON object
  std::string text;       // "cudaMalloc(devPtr=0x7f3a00000000, size=4096)"
  ErrorCode error;
  Site site;
};

struct Process {
  int pid = 0;
  std::string host;
  std::string executable;
  std::optional<int> rank;         // from MPI's or Slurm's variables
  std::string simulated_gpu = {};  // the --simulate that `cuwhy run` started it with
  std::string run = {};            // the same in all processes of one tree, which tells their reports from stale ones
  std::optional<std::size_t> run_index = std::nullopt;  // in a merged report, which of its runs started it

  bool operator==(const Process&) const = default;
};

// Where in a kernel a mistake was made.
struct InKernel {
  std::string kernel;
  Site site;  // with no -lineinfo it has no line
  std::vector<Site> callers;
  int ptx_line = 0;
  std::optional<Dim3> block;
  std::optional<Dim3> thread;         // the first that made it
  std::optional<std::uint32_t> warp;  // in its block, where a GPU does not tell the thread
  std::uint64_t threads = 1;
  std::optional<Address> address;
  Site launch_site;
  std::string configuration;  // "<<<4, 256>>>"
};

// From the least grave. The first two are findings: mistakes for which no call fails.
enum class Severity : std::uint8_t { Warning, Error, FailedCall };

// A call that failed, or a finding. Only the JSON form lists the two apart.
struct Failure {
  Severity severity = Severity::FailedCall;
  std::string api;
  ErrorCode error;        // none for a finding
  std::string title;      // of a finding or a located fault: "kernel fill wrote past the end of its buffer"
  std::string arguments;  // a JSON object
  std::string text;       // the call as a person reads it
  std::uint64_t count = 1;
  bool suppressed = false;  // it does not count: the user knows of it, or the program has handled it
  std::string handled;      // how the program did, if so
  bool strict = false;      // it counts though it is a warning
  bool injected = false;
  bool crashed = false;  // the call never returned; error.name is the signal's
  // The program had read back memory that a kernel would have written, had the simulator run it.
  bool after_unrun_kernel = false;
  std::uint32_t thread = 0;
  Site site;
  std::optional<InKernel> in_kernel;
  std::vector<Sighting> seen_at;
  std::vector<Site> stack;
  std::vector<Site> python_stack;
  std::vector<RecentCall> recent_calls;  // oldest first
  std::vector<Cause> causes;             // best first
  std::string note;                      // with no cause: what was checked
  std::vector<std::string> driver_log;
  std::vector<Process> processes;  // in a merged report, those that had it

  bool is_finding() const { return severity != Severity::FailedCall; }
  // Whether it is told from the kernel's side, so that its `site` is the launch.
  bool is_kernels_own() const { return in_kernel && !title.empty(); }
  bool fails_run() const { return !suppressed && (severity != Severity::Warning || strict); }
};

struct RuntimeInfo {
  int version = 0;
  std::string linkage;  // "static" or "shared"
  std::string module;
};

// Something that was not traced or not simulated. Any gap keeps the verdict from being clean.
struct Gap {
  std::string kind;  // such as "no-calls", "untraced-runtime", "not-simulated"
  std::string text;
  std::optional<Site> site = std::nullopt;
  std::uint64_t count = 1;
  std::vector<std::string> programs = {};  // in a merged report, the executables or commands that had it
};

// One start of the program by `cuwhy run`.
struct Run {
  std::vector<std::string> command;
  std::string simulated_gpu;
  int program_status = 0;  // as a shell gives it: 128 + N after signal N
  bool timed_out = false;
  Verdict verdict = Verdict::Inconclusive;
  int status = 0;  // what cuwhy exits with for this run
};

struct Report {
  bool simulated = false;
  bool complete = false;            // false while the process runs, and if it died: `calls` and counts may then be low
  std::optional<int> exit_status;   // of one process, as a shell gives it
  bool read_kernel_output = false;  // as Failure::after_unrun_kernel, at any time
  Process process;
  std::vector<Process> processes;  // in a merged report, all of them
  std::vector<RuntimeInfo> runtimes;
  Driver driver;
  std::vector<Device> devices;
  std::uint64_t calls = 0;
  std::optional<KernelCounts> kernels;  // of a simulation, unless its release ran none
  std::vector<Failure> failures;        // and findings
  std::vector<Gap> gaps;
  std::vector<std::string> notes;  // limits of the run that leave the verdict as it is
  std::vector<Run> runs;

  Verdict verdict() const;
  // Makes the warnings fail the run.
  void make_strict();
};

std::string_view name_of(Verdict verdict);
std::string_view name_of(Severity severity);

}  // namespace cuwhy
