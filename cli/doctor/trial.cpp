#include "cli/doctor/trial.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/files.hpp"
#include "base/json_members.hpp"
#include "base/split.hpp"
#include "machine/driver.hpp"
#include "machine/nvml.hpp"
#include "machine/system.hpp"
#include "reports/json/machine.hpp"

namespace cuwhy {
namespace {

Json fact(const char* name, Json value, int key = 0) {
  return {{"fact", name}, {"key", hex(key)}, {"value", std::move(value)}};
}

// It writes a line before and after each step, so that the parent knows how far it got.
class Child {
 public:
  explicit Child(int pipe) : pipe_(pipe) {}

  void run() {
    tell({{"step", "dlopen"}});
    library_ = dlopen("libcuda.so.1", RTLD_NOW);
    DriverApi::find();
    const DriverApi& driver = *DriverApi::found();
    tell_environment(driver);
    if (!library_) {
      tell({{"step", ""}, {"error", cudaErrorInsufficientDriver}});
      return;
    }
    const bool has_started = step("cuInit", 0, 0U) == cudaSuccess;
    if (has_started) tell({{"step", "describing the devices"}});
    tell_environment(driver);
    const int count = has_started ? driver.device_count().value_or(0) : 0;
    if (has_started && count == 0) tell({{"step", "cuDeviceGetCount"}, {"error", cudaErrorNoDevice}});
    for (int ordinal = 0; ordinal < count; ++ordinal) tell(fact("device", or_null(driver.device(ordinal)), ordinal));
    void* context = nullptr;
    // As the runtime does, it passes over only a device that is taken.
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      if (step("cuDevicePrimaryCtxRetain", ordinal, &context, ordinal) != cudaErrorDevicesUnavailable) break;
    }
    tell(fact("managed_gpus", or_null(ask_nvml())));
  }

 private:
  void tell(const Json& line) const { write_all(pipe_, json_text(line) + '\n'); }

  void tell_environment(const DriverApi& driver) const {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    tell(fact("environment", environment_of(driver.identity(), &driver,
                                            visible ? std::optional<std::string>(visible) : std::nullopt)));
  }

  template <class... Arguments>
  int step(const char* name, int ordinal, Arguments... arguments) const {
    tell({{"step", name}, {"ordinal", ordinal}});
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
    const int error = function ? function(arguments...) : cudaErrorStubLibrary;
    tell({{"error", error}});
    return error;
  }

  int pipe_;
  void* library_ = nullptr;
};

// False if the time ran out.
bool read_to_end(int pipe, std::chrono::duration<double> limit, std::string& text) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  for (std::array<char, 4096> block{};;) {
    const std::chrono::duration<double, std::milli> left = limit - (Clock::now() - start);
    pollfd wanted{pipe, POLLIN, 0};
    if (left.count() <= 0 || poll(&wanted, 1, static_cast<int>(std::min(left.count(), 1e9))) == 0) return false;
    const ssize_t count = ::read(pipe, block.data(), block.size());
    if (count <= 0) return true;
    text.append(block.data(), count);
  }
}

}  // namespace

Trial try_to_start(std::chrono::duration<double> limit) {
  std::array<int, 2> ends{};
  const int child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw InputError(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (child == 0) {
    // What the driver prints must not get into the JSON.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    Child(ends[1]).run();
    _exit(0);
  }
  close(ends[1]);
  std::string lines;
  const bool has_ended = read_to_end(ends[0], limit, lines);
  close(ends[0]);
  int status = 0;
  // One that is stuck in the kernel cannot be waited for.
  has_ended ? waitpid(child, &status, 0) : kill(child, SIGKILL);

  Trial trial;
  trial.facts.learn(fact("machine", read_machine()));
  trial.facts.learn(fact("environment", Environment{{.kernel_module = kernel_module_version()}}));
  bool has_returned = false;
  lines.erase(lines.rfind('\n') + 1);
  for (const std::string_view line : split(lines, '\n')) {
    const Json record = parse_json(line);
    if (member(record, "fact")) {
      trial.facts.learn(record);
      continue;
    }
    read(record, "step", trial.step);
    read(record, "ordinal", trial.ordinal);
    has_returned = member(record, "error") != nullptr;
    trial.error = has_returned ? static_cast<cudaError>(required<int>(record, "error")) : cudaSuccess;
  }
  if (has_returned) return trial;
  trial.mishap = !has_ended            ? fmt::format("had not returned after {:g} s", limit.count())
                 : WIFSIGNALED(status) ? fmt::format("crashed with signal {}", WTERMSIG(status))
                                       : "ended the process";
  return trial;
}

}  // namespace cuwhy
