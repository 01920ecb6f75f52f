// A driver that works but cannot start: it has no device to offer, or the process is a forked child.
#include <algorithm>
#include <charconv>

#include "analyzers/environment/checks.hpp"
#include "analyzers/environment/machine.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kLongestList = 200;

bool has_working_driver(const Environment& environment) {
  return environment.simulated || (!environment.driver.path.empty() && !environment.driver.stub);
}

// The number that an entry of CUDA_VISIBLE_DEVICES starts with, as the driver reads it.
std::optional<std::int64_t> index_in(std::string_view entry) {
  entry = trimmed(entry);
  if (entry.starts_with('+')) entry.remove_prefix(1);
  std::int64_t index = 0;
  const auto parsed = std::from_chars(entry.data(), entry.data() + entry.size(), index);
  return parsed.ec == std::errc() ? std::optional(index) : std::nullopt;
}

bool is_uuid(std::string_view entry) { return entry.starts_with("GPU-") || entry.starts_with("MIG-"); }

// Why the list names no device. The driver stops at the first entry that it cannot use.
std::optional<std::string> why_nothing_is_visible(std::string_view list, std::optional<int> installed) {
  if (list.empty()) return "it is set but empty, which is not the same as unset.";
  const std::string_view first = list.substr(0, list.find(','));
  if (is_uuid(trimmed(first))) return std::nullopt;
  const std::optional<std::int64_t> index = index_in(first);
  if (!index) return "its first entry is neither a number nor a UUID (GPU-...), and the list ends at such an entry.";
  if (*index < 0) return "its first entry is negative, and the list ends at such an entry.";
  if (!installed || *installed <= 0 || *index < *installed) return std::nullopt;
  return fmt::format("its first entry is {}, but the machine has {}, numbered from 0.", *index,
                     counted(*installed, "GPU"));
}

// A list that starts with 0 takes the first GPU that the driver reaches, so it cannot be what hides them all.
bool may_hide_all(const Environment& environment) {
  if (!environment.visible_devices) return false;
  const std::string& list = *environment.visible_devices;
  return why_nothing_is_visible(list, environment.installed_devices) ||
         (index_in(list) != 0 && environment.installed_devices != 0);
}

std::optional<Finding> devices_hidden(const Inquiry& inquiry) {
  const Environment* environment = inquiry.facts.environment();
  if (!environment || !may_hide_all(*environment) || environment->device_count > 0) return std::nullopt;
  if (!has_working_driver(*environment)) return std::nullopt;
  const std::string& list = *environment->visible_devices;
  const std::optional<std::string> reason = why_nothing_is_visible(list, environment->installed_devices);
  const bool forced = reason || (environment->device_count == 0 && environment->installed_devices > 0);
  if (!forced && inquiry.call.error != cudaErrorNoDevice) return std::nullopt;
  const std::string summary = fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" hides every GPU.", list.substr(0, kLongestList));
  Finding finding = forced ? Finding::proven(cudaErrorNoDevice, summary) : Finding::likely(cudaErrorNoDevice, summary);
  return finding.because(reason.value_or("its first entry matches no GPU that this process may use."))
      .fix(
          "unset CUDA_VISIBLE_DEVICES, or set CUDA_VISIBLE_DEVICES=0, before the first CUDA call. nvidia-smi -L lists "
          "the numbers and UUIDs.");
}

std::optional<Finding> no_device(const Inquiry& inquiry) {
  const cudaError error = inquiry.call.error;
  if (error != cudaErrorNoDevice) return std::nullopt;
  const Environment* environment = inquiry.facts.environment();
  if (!environment || !has_working_driver(*environment)) return std::nullopt;
  const int installed = environment->installed_devices.value_or(0);
  if (may_hide_all(*environment) && environment->installed_devices != 0) return std::nullopt;
  const Driver& driver = environment->driver;
  Finding finding = Finding::likely(error, fmt::format("the driver's library, {}, reaches no GPU.", driver.path));
  if (const std::optional<System> machine = inquiry.facts.machine()) {
    if (add_obstacle(finding, *machine, driver, inquiry.facts)) return finding;
    if (machine->wsl) {
      return finding.because(checks_text(*machine, driver))
          .fix(
              "see that nvidia-smi in Windows lists the GPU, and update the driver there. Install none in Linux. Then "
              "run wsl --shutdown.");
    }
    if (!driver.kernel_module.empty()) {
      return finding.because(checks_text(*machine, driver))
          .fix(
              "run nvidia-smi, and sudo dmesg | grep NVRM, which says whether a GPU failed to start or has fallen off "
              "the bus.");
    }
  }
  if (driver.kernel_module.empty()) {
    return finding.because("no nvidia kernel module is loaded.")
        .fix(
            "check that lspci lists an NVIDIA GPU, then run sudo modprobe nvidia and nvidia-smi. In a container, pass "
            "the GPU in: docker run --gpus all.");
  }
  return finding
      .because(
          fmt::format("kernel module {} is loaded, and shows {}.", driver.kernel_module, counted(installed, "GPU")))
      .fix(
          "check that this user can open /dev/nvidiactl and /dev/nvidia0. In a container, pass the GPU in (docker run "
          "--gpus all); in a batch job, ask for one (srun --gres=gpu:1).");
}

std::optional<Finding> device_listed_twice(const Inquiry& inquiry) {
  const Environment* environment = inquiry.facts.environment();
  if (!environment || !environment->visible_devices || environment->device_count > 0) return std::nullopt;
  if (!has_working_driver(*environment)) return std::nullopt;
  std::vector<std::int64_t> seen;
  std::string_view rest = *environment->visible_devices;
  for (auto index = index_in(rest); index >= 0 && index < environment->installed_devices; index = index_in(rest)) {
    if (std::find(seen.begin(), seen.end(), *index) != seen.end()) {
      return Finding::proven(
                 cudaErrorInvalidDevice,
                 fmt::format("CUDA_VISIBLE_DEVICES=\"{}\" names GPU {} twice, and the driver refuses to start.",
                             environment->visible_devices->substr(0, kLongestList), *index))
          .fix("name each GPU once in CUDA_VISIBLE_DEVICES.");
    }
    seen.push_back(*index);
    const std::size_t comma = rest.find(',');
    rest = comma == std::string_view::npos ? std::string_view() : rest.substr(comma + 1);
  }
  return std::nullopt;
}

std::optional<Finding> fabric_not_ready(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorSystemNotReady) return std::nullopt;
  const Environment* environment = inquiry.facts.environment();
  const bool known = environment && !environment->driver.kernel_module.empty();
  return Finding::likely(cudaErrorSystemNotReady,
                         "the driver is waiting for a system service. On a machine with NVSwitch "
                         "(HGX, DGX) that is the fabric manager, which nvidia-smi does not need.")
      .fix(fmt::format("{}install the fabric manager of exactly the driver's version{}, and run sudo systemctl start "
                       "nvidia-fabricmanager.",
                       inquiry.facts.machine().value_or(System()).container.empty() ? "" : "on the host, ",
                       known ? ", " + environment->driver.kernel_module : ""));
}

std::optional<Finding> device_taken(const Inquiry& inquiry) {
  constexpr std::int64_t kProhibited = 2;
  const Call& call = inquiry.call;
  if (call.error != cudaErrorDevicesUnavailable) return std::nullopt;
  const int ordinal = call.api() == Api::cudaSetDevice ? call.ordinal.value_or(0) : call.device;
  const Device* device = inquiry.facts.device(ordinal);
  const std::int64_t mode = device ? device->attribute(cudaDevAttrComputeMode).value_or(0) : 0;
  if (mode == 0) return std::nullopt;
  Finding finding = Finding::likely(
      call.error,
      fmt::format("the compute mode of device {} ({}) admits {}.", ordinal, device->name,
                  mode == kProhibited ? "no process" : "one process at a time, and another seems to hold it"));
  add_other_processes(finding, inquiry.facts, ordinal);
  return finding.fix(
      "choose another GPU with CUDA_VISIBLE_DEVICES, or let processes share this one: sudo nvidia-smi -c DEFAULT.");
}

std::optional<Finding> used_after_fork(const Inquiry& inquiry) {
  using enum Api;
  const State& state = inquiry.state;
  if (!state.started_before_fork || !state.started) return std::nullopt;
  const Environment* environment = inquiry.facts.environment();
  if (environment && !has_working_driver(*environment)) return std::nullopt;
  const Api api = inquiry.call.api();
  const bool from_pool = api == cudaMallocAsync || api == cudaMallocFromPoolAsync;
  Finding finding = Finding::proven(
      from_pool && inquiry.call.function->of_runtime() ? cudaErrorMemoryAllocation : cudaErrorInitializationError,
      "this process was forked after its parent had started CUDA, and such a child cannot use it.");
  // These can be answered from what the parent had already learned.
  if (is_one_of(api, {cudaGetDeviceCount, cudaGetDeviceProperties, cudaEventQuery, cudaEventSynchronize,
                      cudaEventElapsedTime, cudaStreamGetDevice})) {
    finding.cause.certainty = Certainty::Likely;
  }
  return finding
      .because(fmt::format("the parent started CUDA with {}.", name_of(state.started->api)),
               inquiry.site_of(*state.started))
      .fix(
          "fork before the first CUDA call, or exec in the child. In Python, use "
          "multiprocessing.set_start_method(\"spawn\").");
}

}  // namespace

std::vector<Rule> startup_rules() {
  return {
      startup_rule<device_listed_twice>("environment.device-listed-twice", {cudaErrorInvalidDevice}),
      startup_rule<devices_hidden>("environment.devices-hidden", {cudaErrorNoDevice}),
      startup_rule<no_device>("environment.no-device", {cudaErrorNoDevice}),
      startup_rule<fabric_not_ready>("environment.fabric-not-ready", {cudaErrorSystemNotReady}),
      startup_rule<device_taken>("environment.device-taken", {cudaErrorDevicesUnavailable}),
      {"environment.used-after-fork",
       {cudaErrorInitializationError, cudaErrorMemoryAllocation},
       uses_driver,
       used_after_fork},
  };
}

}  // namespace cuwhy
