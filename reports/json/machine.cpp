#include "reports/json/machine.hpp"

#include "base/json_members.hpp"

namespace cuwhy {
namespace {

constexpr std::array<std::string_view, 3> kAccessNames{"open", "denied", "forbidden"};

}  // namespace

// The JSON library finds these by their types' namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)
static void to_json(Json& json, const LibraryCopy& copy) {
  json = {{"path", copy.path}, {"name", copy.name}, {"found_by", or_null(copy.found_by)}};
}

static void from_json(const Json& json, LibraryCopy& copy) {
  read(json, "path", copy.path);
  read(json, "name", copy.name);
  read(json, "found_by", copy.found_by);
}

static void to_json(Json& json, const PciGpu& gpu) {
  json = {{"address", gpu.address}, {"driver", or_null(gpu.driver)}};
}

static void from_json(const Json& json, PciGpu& gpu) {
  read(json, "address", gpu.address);
  read(json, "driver", gpu.driver);
}

static void to_json(Json& json, const DeviceNode& node) {
  json = {
      {"path", node.path}, {"access", kAccessNames.at(static_cast<std::size_t>(node.access))}, {"group", node.group}};
}

static void from_json(const Json& json, DeviceNode& node) {
  read(json, "path", node.path);
  node.access = read_choice<DeviceNode::Access>(json, "access", kAccessNames);
  read(json, "group", node.group);
}

static void to_json(Json& json, const GpuProcess& process) {
  json = {{"pid", process.pid}, {"name", or_null(process.name)}, {"bytes", or_null(process.bytes)}};
}

static void from_json(const Json& json, GpuProcess& process) {
  read(json, "pid", process.pid);
  read(json, "name", process.name);
  read(json, "bytes", process.bytes);
}
// NOLINTEND(misc-use-anonymous-namespace)

void to_json(Json& json, const System& machine) {
  json = {{"system", or_null(machine.system)},
          {"kernel", or_null(machine.kernel)},
          {"container", or_null(machine.container)},
          {"wsl", machine.wsl},
          {"secure_boot", machine.secure_boot},
          {"suspends", machine.suspends},
          {"gpus", or_null(machine.gpus)},
          {"has_nvswitch", machine.has_nvswitch},
          {"module_installed", or_null(machine.module_installed)},
          {"uvm_loaded", or_null(machine.uvm_loaded)},
          {"nodes", machine.nodes},
          {"drivers", machine.drivers},
          {"has_mps_pipes", machine.has_mps_pipes},
          {"address_limit", or_null(machine.address_limit)},
          {"file_limit", or_null(machine.file_limit)},
          {"has_shadow_gap", machine.has_shadow_gap},
          {"variables", machine.variables}};
}

void from_json(const Json& json, System& machine) {
  read(json, "system", machine.system);
  read(json, "kernel", machine.kernel);
  read(json, "container", machine.container);
  read(json, "wsl", machine.wsl);
  read(json, "secure_boot", machine.secure_boot);
  read(json, "suspends", machine.suspends);
  read(json, "gpus", machine.gpus);
  read(json, "has_nvswitch", machine.has_nvswitch);
  read(json, "module_installed", machine.module_installed);
  read(json, "uvm_loaded", machine.uvm_loaded);
  read(json, "nodes", machine.nodes);
  read(json, "drivers", machine.drivers);
  read(json, "has_mps_pipes", machine.has_mps_pipes);
  read(json, "address_limit", machine.address_limit);
  read(json, "file_limit", machine.file_limit);
  read(json, "has_shadow_gap", machine.has_shadow_gap);
  read(json, "variables", machine.variables);
}

void to_json(Json& json, const ManagedGpu& gpu) {
  json = {{"name", gpu.name},       {"pci_domain", gpu.pci_domain},
          {"pci_bus", gpu.pci_bus}, {"mig_instances", or_null(gpu.mig_instances)},
          {"others", gpu.others},   {"lists_own", gpu.lists_own}};
}

void from_json(const Json& json, ManagedGpu& gpu) {
  read(json, "name", gpu.name);
  read(json, "pci_domain", gpu.pci_domain);
  read(json, "pci_bus", gpu.pci_bus);
  read(json, "mig_instances", gpu.mig_instances);
  read(json, "others", gpu.others);
  read(json, "lists_own", gpu.lists_own);
}

}  // namespace cuwhy
