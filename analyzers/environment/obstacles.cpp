// Why no GPU can be reached. Under WSL and in a container, the usual advice would break what works.
#include <algorithm>

#include "analyzers/environment/machine.hpp"
#include "base/split.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

using Access = DeviceNode::Access;

struct Obstacle {
  std::string what;
  std::string fix;
};

struct Distribution {
  std::string_view name;
  std::string_view install;
  std::string_view renew_boot_image;
};

// Each before those that it is like.
constexpr Distribution kDistributions[] = {
    {"ubuntu", "sudo ubuntu-drivers install", "sudo update-initramfs -u"},
    {"debian", "sudo apt install linux-headers-amd64 nvidia-driver, from non-free", "sudo update-initramfs -u"},
    {"rhel", "sudo dnf install nvidia-open, from NVIDIA's repository", "sudo dracut --force"},
    {"fedora", "sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda, from RPM Fusion", "sudo dracut --force"},
    {"suse", "sudo zypper install nvidia-open, from NVIDIA's repository", "sudo dracut --force"},
    {"arch", "sudo pacman -S nvidia-open", "sudo mkinitcpio -P"},
};

// A container's files tell nothing of its host.
Distribution distribution_of(const System& machine) {
  const std::vector<std::string_view> names = split(machine.system, ' ');
  for (const Distribution& known : kDistributions) {
    if (machine.container.empty() && std::ranges::count(names, known.name) > 0) return known;
  }
  return {"", "the distribution's own package is best", "rebuild the initramfs"};
}

std::string on_host(const System& machine) { return machine.container.empty() ? "" : "on the host, "; }

std::string gpus_for_container(const System& machine) {
  const std::string& kind = machine.container;
  if (kind == "kubernetes") return "ask for one in the pod's resources: limits: {nvidia.com/gpu: 1}.";
  if (kind == "apptainer") return "start it with apptainer run --nv.";
  if (kind == "podman") return "start it with podman run --device nvidia.com/gpu=all.";
  if (kind == "lxc") return "add the host's /dev/nvidia* to the container's devices.";
  return "start it with docker run --gpus all. The host needs the NVIDIA Container Toolkit.";
}

bool is_gpu_node(const DeviceNode& node) { return node.path.back() >= '0' && node.path.back() <= '9'; }

std::optional<Obstacle> under_wsl(const System& machine, const Driver& driver) {
  if (!node_at(machine, "/dev/dxg")) {
    if (!machine.container.empty())
      return Obstacle{"this container under WSL has no /dev/dxg.", gpus_for_container(machine)};
    return Obstacle{
        "this is WSL, and Windows has passed it no GPU: /dev/dxg is missing.",
        "install NVIDIA's driver in Windows, and none in Linux. Then run wsl --update, and see that wsl -l -v says "
        "version 2."};
  }
  if (!release_in_name(driver.path).empty()) {
    return Obstacle{
        "this is WSL, where libcuda comes from Windows, and this one is of a Linux driver that was installed over it.",
        "remove the Linux driver's packages, or run with LD_LIBRARY_PATH=/usr/lib/wsl/lib. Of the toolkit, install "
        "only cuda-toolkit, and not cuda."};
  }
  if (driver.path.empty()) {
    return Obstacle{"this is WSL, where libcuda comes from Windows, in /usr/lib/wsl/lib.",
                    "install NVIDIA's driver in Windows, and none in Linux. If that folder has it, add the folder to "
                    "LD_LIBRARY_PATH."};
  }
  return std::nullopt;
}

// Empty where the driver seems to be installed.
std::optional<Obstacle> missing_package(const System& machine, const Driver& driver) {
  const std::string install =
      fmt::format("{}install NVIDIA's driver ({}), and reboot.", on_host(machine), distribution_of(machine).install);
  if (machine.module_installed == false) {
    return Obstacle{
        fmt::format("no nvidia module is installed for the running kernel, {}.", machine.kernel),
        install +
            (driver.path.empty() ? "" : " After an upgrade of the kernel, sudo dkms autoinstall builds it again.")};
  }
  if (!driver.path.empty() || machine.module_installed) return std::nullopt;
  return Obstacle{"no nvidia kernel module is loaded.", install};
}

Obstacle unloaded_module(const System& machine, const Driver& driver) {
  if (const std::optional<Obstacle> missing = missing_package(machine, driver)) return *missing;
  if (machine.secure_boot) {
    return {"no nvidia kernel module is loaded, and Secure Boot is on, which refuses one that is not signed.",
            on_host(machine) +
                "run sudo modprobe nvidia. If the key is rejected, enrol it with sudo mokutil --import, or install a "
                "signed module."};
  }
  return {"no nvidia kernel module is loaded.",
          on_host(machine) + "run sudo modprobe nvidia. If that fails, sudo dmesg | grep NVRM says why."};
}

std::optional<Obstacle> on_the_bus(const System& machine, const Driver& driver) {
  if (!machine.gpus || std::ranges::count(*machine.gpus, "nvidia", &PciGpu::driver) > 0) return std::nullopt;
  if (machine.gpus->empty()) {
    // A sandbox may pass the driver's calls on, and have a bus of its own.
    if (!driver.kernel_module.empty()) return std::nullopt;
    if (machine.module_installed == true) {
      return Obstacle{"the driver is installed, but there is no NVIDIA GPU on the PCI bus.",
                      "on a laptop, turn it on: sudo prime-select on-demand, or in the firmware's settings. Give a "
                      "virtual machine a type that has one."};
    }
    return Obstacle{
        "this machine has no NVIDIA GPU on its PCI bus.",
        "use a machine that has one. To try the program with no GPU, run it with cuwhy run --simulate h100."};
  }
  const auto is_open_driver = [](const PciGpu& each) {
    return each.driver == "nouveau" || each.driver.starts_with("nova");
  };
  // One that a virtual machine has is the last that is meant.
  const PciGpu& gpu = *std::ranges::min_element(*machine.gpus, {}, [&](const PciGpu& each) {
    return each.driver.empty() ? 0 : is_open_driver(each) ? 1 : 2;
  });
  if (is_open_driver(gpu)) {
    if (const std::optional<Obstacle> missing = missing_package(machine, driver))
      return Obstacle{
          fmt::format("the GPU at {} is held by {}, which has no CUDA, and {}", gpu.address, gpu.driver, missing->what),
          missing->fix};
    return Obstacle{fmt::format("the GPU at {} is held by {}, which has no CUDA.", gpu.address, gpu.driver),
                    fmt::format("{}put `blacklist {}` in /etc/modprobe.d/nvidia.conf, {}, and reboot.",
                                on_host(machine), gpu.driver, distribution_of(machine).renew_boot_image)};
  }
  if (!gpu.driver.empty()) {
    return Obstacle{
        fmt::format("the GPU at {} is held by {}, as for a virtual machine.", gpu.address, gpu.driver),
        fmt::format(
            "{}take its id out of {}'s options in /etc/modprobe.d and on the kernel's command line, and reboot.",
            on_host(machine), gpu.driver)};
  }
  if (driver.kernel_module.empty()) return unloaded_module(machine, driver);
  return Obstacle{
      fmt::format("kernel module {} is loaded, and has not taken the GPU at {}.", driver.kernel_module, gpu.address),
      on_host(machine) + "run sudo dmesg | grep NVRM, which says whether this GPU needs an older or a newer driver."};
}

std::optional<Obstacle> among_nodes(const System& machine, const Driver& driver) {
  const DeviceNode* control = node_at(machine, "/dev/nvidiactl");
  const auto gpu = std::ranges::find_if(machine.nodes, is_gpu_node);
  if (!control || gpu == machine.nodes.end()) {
    const char* missing = control ? "/dev/nvidia0" : "/dev/nvidiactl";
    if (!machine.container.empty())
      return Obstacle{fmt::format("this container was started with no GPU: it has no {}.", missing),
                      gpus_for_container(machine)};
    if (driver.kernel_module.empty()) return std::nullopt;
    return Obstacle{
        fmt::format("kernel module {} is loaded, but there is no {}.", driver.kernel_module, missing),
        "run sudo nvidia-modprobe -c 0 -u, which makes the nodes. nvidia-persistenced does so at each boot."};
  }
  const auto is_usable = [](const DeviceNode& node) { return is_gpu_node(node) && node.access == Access::Open; };
  if (control->access == Access::Open && std::ranges::any_of(machine.nodes, is_usable)) return std::nullopt;
  const DeviceNode& shut = control->access == Access::Open ? *gpu : *control;
  if (shut.access == Access::Denied) {
    const std::string what =
        fmt::format("this user may not open {}, which belongs to the group {}.", shut.path, shut.group);
    if (shut.group == "root")
      return Obstacle{
          what,
          on_host(machine) + "run sudo chmod a+rw /dev/nvidia*, and remove NVreg_DeviceFileMode from /etc/modprobe.d."};
    return Obstacle{what, machine.container.empty()
                              ? fmt::format("run sudo usermod -aG {} $USER, and log in again.", shut.group)
                              : fmt::format("start the container with --group-add {}.", shut.group)};
  }
  const std::string what = fmt::format("{} is there, but the process's cgroup forbids it.", shut.path);
  if (machine.variables.contains("SLURM_JOB_ID")) return Obstacle{what, "ask Slurm for a GPU: srun --gres=gpu:1."};
  if (machine.container.empty())
    return Obstacle{what, "allow /dev/nvidia* in its service's DeviceAllow, or ask the batch system for a GPU."};
  return Obstacle{what + " A running container can lose its GPUs when the host's systemd is reloaded.",
                  "restart the container. So that it does not recur, run sudo nvidia-ctk system "
                  "create-dev-char-symlinks --create-all on the host."};
}

std::optional<Obstacle> in_mig_mode(const System& machine, Facts& facts) {
  const std::vector<ManagedGpu> gpus = facts.managed_gpus().value_or(std::vector<ManagedGpu>());
  if (gpus.empty() || !std::ranges::all_of(gpus, [](const ManagedGpu& gpu) { return gpu.mig_instances == 0; }))
    return std::nullopt;
  const std::string what = fmt::format("{} is in MIG mode, and shows this process no instance.", gpus.front().name);
  if (!machine.container.empty() || machine.variables.contains("SLURM_JOB_ID"))
    return Obstacle{what, "ask for a MIG instance, and not for the whole GPU. On the host, nvidia-smi -L lists them."};
  return Obstacle{what,
                  "if sudo nvidia-smi -L lists none, make one with sudo nvidia-smi mig -i 0 -cgi 0 -C, or leave that "
                  "mode with sudo nvidia-smi -i 0 -mig 0."};
}

}  // namespace

bool add_obstacle(Finding& finding, const System& machine, const Driver& driver, Facts& facts) {
  std::optional<Obstacle> obstacle = machine.wsl ? under_wsl(machine, driver) : on_the_bus(machine, driver);
  if (!obstacle && !machine.wsl) obstacle = among_nodes(machine, driver);
  if (!obstacle && !machine.wsl && driver.kernel_module.empty() && machine.nodes.empty() && machine.gpus)
    obstacle = unloaded_module(machine, driver);
  if (!obstacle) obstacle = in_mig_mode(machine, facts);
  if (obstacle) finding.because(obstacle->what).fix(obstacle->fix);
  return obstacle.has_value();
}

Finding& add_missing_driver(Finding& finding, const Driver& driver, Facts& facts, std::string_view wanted) {
  const std::optional<System> machine = facts.machine();
  const std::string& module = driver.kernel_module;
  if (machine && add_obstacle(finding, *machine, driver, facts)) return finding;
  if (module.empty()) {
    return finding.because("no nvidia kernel module is loaded.")
        .fix(fmt::format("install {}, and check it with nvidia-smi. In a container, pass the GPU in: docker run --gpus "
                         "all. To try the program with no GPU, set CUWHY_SIMULATE=h100.",
                         wanted));
  }
  finding.because(fmt::format("the kernel module of driver {} is loaded, so only its library is missing.", module));
  for (const LibraryCopy& copy : machine ? machine->drivers : std::vector<LibraryCopy>()) {
    // The loader needs no cache to look in these.
    if (copy.name == "libcuda.so.1" && !copy.found_by.empty() && !copy.found_by.starts_with("/etc")) {
      return finding.because(fmt::format("{} is where the loader looks, so it must be empty or damaged.", copy.path))
          .fix(
              machine->container.empty()
                  ? "install the driver again."
                  : "remove it from the image: one that is saved from a container with a GPU keeps empty files there.");
    }
    if (release_in_name(copy.path) != module) continue;
    return finding.fix(copy.found_by.empty()
                           ? fmt::format("add {}, which has it, to LD_LIBRARY_PATH.", folder_of(copy.path))
                           : fmt::format("run sudo ldconfig, which gives {} its name.", copy.path));
  }
  if (machine && !machine->container.empty()) {
    const auto parts = machine->variables.find("NVIDIA_DRIVER_CAPABILITIES");
    const bool lacks_compute = parts != machine->variables.end() && parts->second != "all" &&
                               parts->second.find("compute") == std::string::npos;
    if (lacks_compute) return finding.fix("start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility.");
    if (machine->container == "lxc")
      return finding.fix(
          fmt::format("install the libraries of driver {} in the container, with no kernel module.", module));
    return finding.fix("the container has the GPU's nodes, but not the driver's library: " +
                       gpus_for_container(*machine));
  }
  return finding.fix(fmt::format(
      "{} libcuda.so.{}, or add its folder to LD_LIBRARY_PATH.",
      machine ? "install" : "in a container, pass the driver in: docker run --gpus all. Otherwise install", module));
}

}  // namespace cuwhy
