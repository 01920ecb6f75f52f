#include "reports/json/model.hpp"

#include <array>

#include "base/json_members.hpp"

namespace cuwhy {
namespace {

constexpr std::array<std::string_view, 10> kRegionNames{"unmapped", "stack",    "heap",   "static",  "constant",
                                                        "code",     "reserved", "device", "managed", "pinned"};

constexpr std::array<std::string_view, 8> kFormNames{"code",      "damaged", "empty",       "unreadable",
                                                     "file-name", "source",  "host-object", "other"};

Json hex_or_null(std::uint64_t value) { return value ? Json(hex(value)) : Json(); }

}  // namespace

void read_hex(const Json& json, const char* key, std::uint64_t& value) {
  std::string text = "0x0";
  read(json, key, text);
  const auto parsed = parse_hex(text);
  if (!parsed) throw InputError(fmt::format("\"{}\" is not a hexadecimal number", key));
  value = *parsed;
}

void to_json(Json& json, const Dim3& sides) { json = Json::array({sides.x, sides.y, sides.z}); }

void from_json(const Json& json, Dim3& sides) {
  if (!json.is_array() || json.size() != 3) throw InputError("a position or a shape is not three numbers");
  for (const Json& number : json) check_range<std::uint32_t>(number, "a position or a shape");
  sides = {json[0], json[1], json[2]};
}

void to_json(Json& json, const Site& site) {
  json = {{"function", or_null(site.function)},
          {"file", or_null(site.file)},
          {"line", or_null(site.line)},
          {"module", or_null(site.module)},
          {"offset", hex_or_null(site.offset)}};
  if (site.function_offset) json["function_offset"] = hex(site.function_offset);
}

void from_json(const Json& json, Site& site) {
  read(json, "function", site.function);
  read(json, "file", site.file);
  read(json, "line", site.line);
  read(json, "module", site.module);
  read_hex(json, "offset", site.offset);
  read_hex(json, "function_offset", site.function_offset);
}

void to_json(Json& json, const Device& device) {
  Json attributes = Json::object();
  for (const auto& [which, value] : device.attributes) attributes[enum_text("cudaDeviceAttr", which)] = value;
  json = {{"name", device.name},
          {"compute_capability", fmt::format("{}.{}", device.capability() / 10, device.capability() % 10)},
          {"total_memory", device.total_memory},
          {"attributes", std::move(attributes)}};
}

void from_json(const Json& json, Device& device) {
  read(json, "name", device.name);
  read(json, "total_memory", device.total_memory);
  const Json& attributes = required_member(json, "attributes");
  for (const auto& attribute : attributes.items()) {
    const std::string& name = attribute.key();
    // A later release may know more attributes.
    if (const auto which = enumeration("cudaDeviceAttr").value_of(name)) {
      require(attributes, name.c_str(), device.attributes[static_cast<cudaDeviceAttr>(*which)]);
    }
  }
}

void to_json(Json& json, const Driver& driver) {
  json = {{"path", or_null(driver.path)},
          {"version", or_null(driver.version)},
          {"kernel_module", or_null(driver.kernel_module)},
          {"stub", driver.stub}};
}

void from_json(const Json& json, Driver& driver) {
  read(json, "path", driver.path);
  read(json, "version", driver.version);
  read(json, "kernel_module", driver.kernel_module);
  read(json, "stub", driver.stub);
}

void to_json(Json& json, const Environment& environment) {
  json = {{"driver", environment.driver},
          {"library_path", or_null(environment.library_path)},
          {"visible_devices", or_null(environment.visible_devices)},
          {"device_count", or_null(environment.device_count)},
          {"installed_devices", or_null(environment.installed_devices)},
          {"simulated", environment.simulated}};
}

void from_json(const Json& json, Environment& environment) {
  read(json, "driver", environment.driver);
  read(json, "library_path", environment.library_path);
  read(json, "visible_devices", environment.visible_devices);
  read(json, "device_count", environment.device_count);
  read(json, "installed_devices", environment.installed_devices);
  read(json, "simulated", environment.simulated);
}

void to_json(Json& json, const PointerFact& pointer) {
  json = {{"region", kRegionNames.at(static_cast<std::size_t>(pointer.region))},
          {"start", hex(pointer.start)},
          {"size", pointer.size},
          {"symbol", or_null(pointer.symbol)}};
}

void from_json(const Json& json, PointerFact& pointer) {
  pointer.region = read_choice<Region>(json, "region", kRegionNames);
  read_hex(json, "start", pointer.start);
  read(json, "size", pointer.size);
  read(json, "symbol", pointer.symbol);
}

void to_json(Json& json, const Target& target) {
  json = {{"kind", target.kind == CodeKind::Ptx ? "ptx" : "machine"},
          {"architecture", target.architecture},
          {"suffix", target.suffix},
          {"ptx_version", or_null(target.ptx_version)}};
}

void from_json(const Json& json, Target& target) {
  target.kind = required_member(json, "kind") == "ptx" ? CodeKind::Ptx : CodeKind::Machine;
  read(json, "architecture", target.architecture);
  read(json, "suffix", target.suffix);
  read(json, "ptx_version", target.ptx_version);
}

void to_json(Json& json, const GpuCode& code) {
  json = {{"targets", code.targets}, {"binary", or_null(code.binary)}, {"source", or_null(code.source)}};
}

void from_json(const Json& json, GpuCode& code) {
  read(json, "targets", code.targets);
  read(json, "binary", code.binary);
  read(json, "source", code.source);
}

void to_json(Json& json, const ImageFact& image) {
  json = {{"form", kFormNames.at(static_cast<std::size_t>(image.form))},
          {"bare", image.bare},
          {"targets", image.targets},
          {"file", or_null(image.file)},
          {"problem", or_null(image.problem)}};
}

void from_json(const Json& json, ImageFact& image) {
  image.form = read_choice<ImageFact::Form>(json, "form", kFormNames);
  read(json, "bare", image.bare);
  read(json, "targets", image.targets);
  read(json, "file", image.file);
  read(json, "problem", image.problem);
}

void to_json(Json& json, const NameFact& name) {
  json = {{"found", name.found}, {"count", name.count}, {"nearest", name.nearest}, {"is_kernel", name.is_kernel}};
}

void from_json(const Json& json, NameFact& name) {
  read(json, "found", name.found);
  read(json, "count", name.count);
  read(json, "nearest", name.nearest);
  read(json, "is_kernel", name.is_kernel);
}

void to_json(Json& json, const KernelResources& resources) {
  json = {{"registers", resources.registers},
          {"static_shared_bytes", resources.static_shared_bytes},
          {"local_bytes", resources.local_bytes},
          {"constant_bytes", resources.constant_bytes},
          {"max_threads", resources.max_threads},
          {"required_cluster", resources.required_cluster},
          {"parameter_sizes", resources.parameter_sizes},
          {"required_block", resources.required_block},
          {"max_cluster_blocks", resources.max_cluster_blocks},
          {"needs_cluster", resources.needs_cluster},
          {"grid_counts_clusters", resources.grid_counts_clusters},
          {"references", resources.references},
          {"from_ptx", resources.from_ptx}};
}

void from_json(const Json& json, KernelResources& resources) {
  read(json, "registers", resources.registers);
  read(json, "static_shared_bytes", resources.static_shared_bytes);
  read(json, "local_bytes", resources.local_bytes);
  read(json, "constant_bytes", resources.constant_bytes);
  read(json, "max_threads", resources.max_threads);
  read(json, "required_cluster", resources.required_cluster);
  read(json, "parameter_sizes", resources.parameter_sizes);
  read(json, "required_block", resources.required_block);
  read(json, "max_cluster_blocks", resources.max_cluster_blocks);
  read(json, "needs_cluster", resources.needs_cluster);
  read(json, "grid_counts_clusters", resources.grid_counts_clusters);
  read(json, "references", resources.references);
  read(json, "from_ptx", resources.from_ptx);
}

}  // namespace cuwhy
