// A driver that fails to start with an error that says nothing of why.
#include "analyzers/environment/checks.hpp"
#include "analyzers/environment/machine.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

// Empty unless the start has failed with an error that the driver gives when a system call does.
std::optional<System> machine_that_refused(const Inquiry& inquiry) {
  const cudaError error = inquiry.call.error;
  const bool is_vague =
      error == cudaErrorUnknown || error == cudaErrorOperatingSystem || error == cudaErrorInitializationError;
  return is_vague && failed_to_start(inquiry) ? inquiry.facts.machine() : std::nullopt;
}

std::optional<Finding> gpu_out_of_reach(const Inquiry& inquiry) {
  const std::optional<System> machine = machine_that_refused(inquiry);
  if (!machine) return std::nullopt;
  const Driver& driver = inquiry.facts.environment()->driver;
  Finding finding =
      Finding::likely(inquiry.call.error, fmt::format("the driver's library, {}, cannot reach a GPU.", driver.path));
  return add_obstacle(finding, *machine, driver, inquiry.facts) ? std::optional(finding) : std::nullopt;
}

std::optional<Finding> unified_memory_module(const Inquiry& inquiry) {
  const std::optional<System> machine = machine_that_refused(inquiry);
  if (!machine || machine->wsl || machine->nodes.empty() || gpu_out_of_reach(inquiry)) return std::nullopt;
  const auto needs = [&](std::string_view what) {
    return Finding::likely(
        inquiry.call.error,
        fmt::format("CUDA needs the kernel module nvidia_uvm, which nvidia-smi does not, and {}.", what));
  };
  const bool contained = !machine->container.empty();
  const auto steps = [&](std::string_view command) {
    return fmt::format("{}run {}{}.", contained ? "on the host, " : "", command,
                       contained ? ", and start the container again" : "");
  };
  const DeviceNode* node = node_at(*machine, "/dev/nvidia-uvm");
  if (machine->uvm_loaded == false)
    return needs("it is not loaded").fix(steps("sudo modprobe nvidia_uvm && sudo nvidia-modprobe -u -c 0"));
  if (!node) return needs("there is no /dev/nvidia-uvm").fix(steps("sudo nvidia-modprobe -u -c 0"));
  if (node->access == DeviceNode::Access::Denied)
    return needs("this user may not open /dev/nvidia-uvm").fix(steps("sudo chmod a+rw /dev/nvidia-uvm"));
  if (node->access == DeviceNode::Access::Forbidden)
    return needs("the process's cgroup forbids /dev/nvidia-uvm")
        .fix("allow that node to the container or service, as /dev/nvidiactl is.");
  if (machine->suspends <= 0) return std::nullopt;
  return needs("it often stops working when the machine wakes")
      .because(fmt::format("this machine has been suspended {}.", counted(machine->suspends, "time")))
      .fix("end every CUDA program, then " + steps("sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm"));
}

std::optional<Finding> mps_unreachable(const Inquiry& inquiry) {
  const cudaError error = inquiry.call.error;
  const bool is_of_mps = error >= cudaErrorMpsConnectionFailed && error <= cudaErrorMpsMaxConnectionsReached;
  const std::optional<System> machine = is_of_mps && !inquiry.call.injected ? inquiry.facts.machine() : std::nullopt;
  if (!machine) return std::nullopt;
  if (error >= cudaErrorMpsMaxClientsReached) {
    return Finding::likely(error, "the MPS server takes no more clients or connections.")
        .fix("run fewer processes on this GPU at a time, or lower CUDA_DEVICE_MAX_CONNECTIONS in each.");
  }
  const auto chosen = machine->variables.find("CUDA_MPS_PIPE_DIRECTORY");
  const std::string folder = chosen == machine->variables.end() ? "/tmp/nvidia-mps" : chosen->second;
  Finding finding = Finding::likely(
      error, fmt::format("the driver looks in {} for the Multi-Process Service, which gives it no server.", folder));
  finding.because(machine->has_mps_pipes ? "a daemon has left its pipes there. It may have died, or be another user's."
                                         : "no daemon has its pipes there.");
  return finding.fix(fmt::format(
      "read /var/log/nvidia-mps, and restart it: echo quit | nvidia-cuda-mps-control; nvidia-cuda-mps-control -d. {}"
      "To do without it, set CUDA_MPS_PIPE_DIRECTORY to an empty folder.",
      machine->container.empty() ? "" : "A container needs --ipc=host, and the daemon's user id. "));
}

// Empty unless memory ran out before there was any context, which is when the driver reserves its addresses.
std::optional<System> machine_without_addresses(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (call.error != cudaErrorMemoryAllocation || call.injected || inquiry.simulated() ||
      inquiry.state.started_before_fork)
    return std::nullopt;
  // The calling thread may only lack the context that others have used.
  const bool has_worked = !inquiry.state.memory.allocations().live().empty() || inquiry.facts.free_memory(call.device);
  const Environment* environment = inquiry.facts.environment();
  return has_worked || !environment || environment->driver.path.empty() ? std::nullopt : inquiry.facts.machine();
}

std::optional<Finding> no_room_for_context(const Inquiry& inquiry) {
  // More than any context takes, with what the driver keeps for itself.
  constexpr std::uint64_t kPlenty = std::uint64_t{2} << 30;
  const Call& call = inquiry.call;
  const int ordinal = call.ordinal.value_or(call.device);
  const Device* device = machine_without_addresses(inquiry) ? inquiry.facts.device(ordinal) : nullptr;
  if (!device) return std::nullopt;
  Finding finding = Finding::likely(
      call.error, fmt::format("{} is too full for another context: other processes hold nearly all of its {} MiB.",
                              device->name, device->total_memory >> 20));
  const std::uint64_t held = add_other_processes(finding, inquiry.facts, ordinal);
  if (held < device->total_memory - std::min(kPlenty, device->total_memory / 4)) return std::nullopt;
  return finding.fix("wait for those processes, or choose another GPU with CUDA_VISIBLE_DEVICES.");
}

std::optional<Finding> shadow_gap(const Inquiry& inquiry) {
  const std::optional<System> machine = machine_without_addresses(inquiry);
  if (!machine || !machine->has_shadow_gap) return std::nullopt;
  return Finding::likely(
             inquiry.call.error,
             "AddressSanitizer has closed off its shadow gap, where the driver reserves addresses as it starts.")
      .because("it is not the GPU's memory that has run out.")
      .fix("run with ASAN_OPTIONS=protect_shadow_gap=0.");
}

std::optional<Finding> address_limit(const Inquiry& inquiry) {
  const std::optional<System> machine = machine_without_addresses(inquiry);
  const Device* device = machine ? inquiry.device() : nullptr;
  if (!machine || !machine->address_limit || (device && *machine->address_limit > 2 * device->total_memory))
    return std::nullopt;
  return Finding::likely(
             inquiry.call.error,
             fmt::format("the process may have only {} of addresses, and the driver reserves many GiB as it starts.",
                         bytes_text(*machine->address_limit)))
      .because("those addresses take no memory, but the limit counts them.")
      .fix("run ulimit -v unlimited first. In a batch job, ask for real memory, and set no limit on virtual memory.");
}

std::optional<Finding> file_limit(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const bool may_be_cause = call.error == cudaErrorOperatingSystem || call.error == cudaErrorDevicesUnavailable;
  const std::optional<System> machine = may_be_cause && !call.injected ? inquiry.facts.machine() : std::nullopt;
  if (!machine || !machine->file_limit) return std::nullopt;
  return Finding::likely(call.error, fmt::format("the process has nearly all of the {} files open that it may have, "
                                                 "and the driver opens dozens.",
                                                 *machine->file_limit))
      .fix("raise the limit with ulimit -n first. If it is high already, look in /proc/PID/fd for files that leak.");
}

}  // namespace

std::vector<Rule> failed_start_rules() {
  const std::vector<cudaError> vague{cudaErrorUnknown, cudaErrorOperatingSystem, cudaErrorInitializationError};
  return {
      startup_rule<file_limit>("environment.file-limit", {cudaErrorOperatingSystem, cudaErrorDevicesUnavailable}),
      startup_rule<gpu_out_of_reach>("environment.gpu-out-of-reach", vague),
      startup_rule<unified_memory_module>("environment.unified-memory-module", vague),
      startup_rule<mps_unreachable>("environment.mps",
                                    {cudaErrorMpsConnectionFailed, cudaErrorMpsRpcFailure, cudaErrorMpsServerNotReady,
                                     cudaErrorMpsMaxClientsReached, cudaErrorMpsMaxConnectionsReached}),
      startup_rule<no_room_for_context>("environment.gpu-full", {cudaErrorMemoryAllocation}),
      startup_rule<shadow_gap>("environment.shadow-gap", {cudaErrorMemoryAllocation}),
      startup_rule<address_limit>("environment.address-limit", {cudaErrorMemoryAllocation}),
  };
}

}  // namespace cuwhy
