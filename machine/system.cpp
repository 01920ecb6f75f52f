#include "machine/system.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "base/split.hpp"
#include "machine/libraries.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kLargestFile = 8 << 20;

std::string text_in(std::string_view path) { return read_start(on_machine(path), kLargestFile); }

bool exists(std::string_view path) { return access(on_machine(path).c_str(), F_OK) == 0; }

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string system_names() {
  const std::string release = text_in("/etc/os-release");
  std::vector<std::string> names;
  for (const std::string_view key : {"ID=", "ID_LIKE="}) {
    for (const std::string_view line : split(release, '\n')) {
      if (line.starts_with(key)) std::erase(names.emplace_back(trimmed(line.substr(key.size()))), '"');
    }
  }
  return join(names, " ");
}

std::string container_kind() {
  if (std::getenv("KUBERNETES_SERVICE_HOST")) return "kubernetes";
  if (exists("/.singularity.d")) return "apptainer";
  if (exists("/run/.containerenv")) return "podman";
  if (exists("/.dockerenv")) return "docker";
  return text_in("/run/systemd/container").starts_with("lxc") ? "lxc" : "";
}

void read_pci_bus(System& machine) {
  constexpr std::string_view kNvidia = "0x10de", kDisplayClass = "0x03", kBridgeClass = "0x0680";
  const std::vector<std::string> devices = paths_like(on_machine("/sys/bus/pci/devices/*"));
  if (devices.empty()) return;
  machine.gpus.emplace();
  for (const std::string& device : devices) {
    if (read_start(device + "/vendor", kNvidia.size()) != kNvidia) continue;
    const std::string kind = read_start(device + "/class", kBridgeClass.size());
    std::error_code unbound;
    const std::string driver = std::filesystem::read_symlink(device + "/driver", unbound).filename();
    if (kind.starts_with(kDisplayClass)) machine.gpus->push_back({std::string(base_name(device)), driver});
    machine.has_nvswitch = machine.has_nvswitch || kind == kBridgeClass;
  }
}

void read_modules(System& machine) {
  if (const std::string loaded = text_in("/proc/modules"); !loaded.empty())
    machine.uvm_loaded = has('\n' + loaded, "\nnvidia_uvm ");
  // Debian calls it nvidia-current.ko.
  if (const std::string installed = text_in("/lib/modules/" + machine.kernel + "/modules.dep"); !installed.empty())
    machine.module_installed = has(installed, "/nvidia.ko") || has(installed, "/nvidia-current");
}

// From the file, since a name service would load libraries into the program.
std::string group_name(gid_t number) {
  const std::string groups = text_in("/etc/group");
  for (const std::string_view line : split(groups, '\n')) {
    if (const auto fields = split(line, ':'); fields.size() > 2 && fields[2] == std::to_string(number))
      return std::string(fields[0]);
  }
  return std::to_string(number);
}

// To open one would start its GPU, or load a module.
std::vector<DeviceNode> device_nodes() {
  using enum DeviceNode::Access;
  std::vector<DeviceNode> nodes;
  for (const char* pattern : {"/dev/nvidiactl", "/dev/nvidia[0-9]*", "/dev/nvidia-uvm", "/dev/dxg"}) {
    for (const std::string& path : paths_like(on_machine(pattern))) {
      struct stat status {};
      if (stat(path.c_str(), &status) != 0) continue;
      const auto allowed = access(path.c_str(), R_OK | W_OK) == 0 ? Open : errno == EPERM ? Forbidden : Denied;
      nodes.push_back({fmt::format("/dev/{}", base_name(path)), allowed, group_name(status.st_gid)});
    }
  }
  return nodes;
}

// Reports are pasted in public, so it is these and no others.
std::map<std::string, std::string> variables_that_matter() {
  constexpr std::size_t kLongestValue = 400;
  std::map<std::string, std::string> variables;
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "CUDA_MPS_PIPE_DIRECTORY", "LD_LIBRARY_PATH",
                           "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES", "SLURM_JOB_ID", "SLURM_JOB_GPUS"}) {
    if (const char* value = std::getenv(name)) variables[name] = std::string_view(value).substr(0, kLongestValue);
  }
  return variables;
}

bool has_secure_boot() {
  // Four bytes of attributes come first.
  const std::vector<std::string> files = paths_like(on_machine("/sys/firmware/efi/efivars/SecureBoot-*"));
  return !files.empty() && read_start(files.front(), 5).ends_with('\1');
}

// Counting in /proc would take a descriptor. New ones get the lowest free number, so the top is free unless all is
// full.
std::optional<std::uint64_t> pressing_file_limit() {
  constexpr rlim_t kNeeded = 64;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur > INT_MAX) return std::nullopt;
  const bool is_close = limit.rlim_cur <= kNeeded || fcntl(static_cast<int>(limit.rlim_cur - kNeeded), F_GETFD) != -1;
  return is_close ? std::optional(limit.rlim_cur) : std::nullopt;
}

}  // namespace

std::string on_machine(std::string_view path) {
  const char* root = std::getenv("CUWHY_MACHINE_ROOT");
  return fmt::format("{}{}", root ? root : "", path);
}

std::vector<std::string> paths_like(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// The first dotted number of "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.54.03  Tue Jun ...".
std::string kernel_module_version() {
  const std::string text = read_start(on_machine("/proc/driver/nvidia/version"), 256);
  for (std::size_t space = text.find(' '); space != std::string::npos; space = text.find(' ', space + 1)) {
    std::string word = text.substr(space + 1, text.find_first_not_of("0123456789.", space + 1) - space - 1);
    if (word.find('.') != std::string::npos) return word;
  }
  return "";
}

std::optional<int> gpu_node_count() {
  if (exists("/dev/dxg")) return std::nullopt;
  return static_cast<int>(paths_like(on_machine("/dev/nvidia[0-9]*")).size());
}

bool can_reach_module() {
  return !kernel_module_version().empty() && access(on_machine("/dev/nvidiactl").c_str(), R_OK | W_OK) == 0;
}

System read_machine() {
  System machine;
  machine.system = system_names();
  machine.kernel = trimmed(text_in("/proc/sys/kernel/osrelease"));
  machine.container = container_kind();
  machine.wsl = has(lower_case(machine.kernel), "microsoft") || exists("/dev/dxg");
  machine.secure_boot = has_secure_boot();
  machine.suspends = std::atoi(text_in("/sys/power/suspend_stats/success").c_str());
  read_pci_bus(machine);
  read_modules(machine);
  machine.nodes = device_nodes();
  machine.drivers = installed_copies("libcuda");
  machine.variables = variables_that_matter();
  const char* pipes = std::getenv("CUDA_MPS_PIPE_DIRECTORY");
  machine.has_mps_pipes = exists(fmt::format("{}/control", pipes ? pipes : "/tmp/nvidia-mps"));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    machine.address_limit = limit.rlim_cur;
  machine.file_limit = pressing_file_limit();
  machine.has_shadow_gap = has(read_start("/proc/self/maps", 1 << 16), "8fff7000-2008fff7000 ---p");
  return machine;
}

}  // namespace cuwhy
