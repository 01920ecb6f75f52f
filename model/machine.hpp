// What a machine shows of why CUDA may not start on it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cuwhy {

struct LibraryCopy {
  std::string path;      // with no link in it
  std::string name;      // that the loader would find it by: "libcudart.so.13"
  std::string found_by;  // "LD_LIBRARY_PATH", "the system's folders"; empty where the loader does not look
};

struct PciGpu {
  std::string address;  // "0000:01:00.0"
  std::string driver;   // the kernel's that has it; empty for none
};

struct DeviceNode {
  // A cgroup forbids what the file's mode would allow.
  enum class Access : std::uint8_t { Open, Denied, Forbidden };

  std::string path;
  Access access = Access::Open;
  std::string group;  // that owns it
};

struct System {
  std::string system;     // os-release's ID, and those that it is like: "linuxmint ubuntu debian"
  std::string kernel;     // its release
  std::string container;  // "docker", "podman", "kubernetes", "apptainer" or "lxc"; empty for none
  bool wsl = false;
  bool secure_boot = false;
  int suspends = 0;  // since it started

  std::optional<std::vector<PciGpu>> gpus;  // empty where the bus cannot be seen
  bool has_nvswitch = false;
  std::optional<bool> module_installed;  // for the running kernel
  std::optional<bool> uvm_loaded;
  std::vector<DeviceNode> nodes;
  std::vector<LibraryCopy> drivers;  // each libcuda, in the loader's order
  bool has_mps_pipes = false;

  // Of the process.
  std::optional<std::uint64_t> address_limit;
  std::optional<std::uint64_t> file_limit;  // only where the process is close to it
  bool has_shadow_gap = false;              // AddressSanitizer's, with no access
  std::map<std::string, std::string> variables;
};

struct GpuProcess {
  int pid = 0;
  std::string name;  // empty where it cannot be seen
  std::uint64_t bytes = 0;
};

// A GPU as NVML has it, also one that CUDA cannot use.
struct ManagedGpu {
  std::string name;
  int pci_domain = 0;
  int pci_bus = 0;
  std::optional<int> mig_instances;  // empty unless it is in MIG mode
  std::vector<GpuProcess> others;    // the largest first
  bool lists_own = false;            // this process was among them, so their ids are as it sees them
};

}  // namespace cuwhy
