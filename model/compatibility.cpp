#include "model/compatibility.hpp"

#include <algorithm>
#include <tuple>

#include "api/table.hpp"
#include "base/text.hpp"
#include "model/toolkits.hpp"

namespace cuwhy {
namespace {

// CUDA 13 renamed 10.1 to 11.0, and code under the old name still runs there.
int architecture_on(const Target& target, int capability) {
  return target.architecture == 101 && capability == 110 ? capability : target.architecture;
}

bool suits(const Target& target, int capability) {
  const int architecture = architecture_on(target, capability);
  if (architecture == capability) return true;
  if (architecture > capability || target.suffix == "a") return false;
  if (target.kind == CodeKind::Ptx && target.suffix.empty()) return true;
  // Each Tegra GPU is a family of its own, whatever its major version.
  return architecture / 10 == capability / 10 && !is_tegra(architecture) && !is_tegra(capability);
}

// The best that a toolkit can build for a GPU which came after it.
std::optional<Target> closest_target(int toolkit_version, int capability) {
  std::vector<Target> targets;
  for (const int architecture : known_architectures()) {
    if (!can_target(toolkit_version, architecture)) continue;
    targets.push_back({CodeKind::Machine, architecture, "", 0});
    if (!is_tegra(architecture)) targets.push_back({CodeKind::Ptx, architecture, "", 0});
  }
  const Target* best = best_target(targets, capability);
  return best ? std::optional(*best) : std::nullopt;
}

// "stay with 11.8 and add ..."; empty where that toolkit has nothing to offer.
std::string same_toolkit_advice(int toolkit_version, int capability, Fit present) {
  const std::optional<Target> closest = closest_target(toolkit_version, capability);
  if (!closest || is_dropped(capability, toolkit_version)) return "";
  const std::string start = fmt::format("stay with {} and add", version_text(toolkit_version));
  if (closest->kind == CodeKind::Machine) {
    return fmt::format("{} {}, machine code that also runs on this GPU.", start, gencode_flag(closest->architecture));
  }
  if (present != Fit::None) return "";  // the program has PTX already
  return fmt::format("{} {}, PTX that the driver compiles for this GPU.", start,
                     ptx_gencode_flag(closest->architecture));
}

std::string package_advice(int capability, const Build& build) {
  const std::string needed = toolkit_needed(capability, build.toolkit_version);
  return fmt::format(
      "this code is part of {}, which needs a build for this GPU: install a release of it that supports {}{}, "
      "or build it from source for compute capability {}.",
      build.package, sm_name(capability), needed.empty() ? "" : " (one for " + needed + ")", dotted(capability));
}

std::string port_advice(int capability, const Build& build, Fit present) {
  const int toolkit = build.toolkit_version > 0 ? build.toolkit_version : kLastWithReferences;
  const std::string stay = same_toolkit_advice(toolkit, capability, present);
  return fmt::format(
      "{}CUDA 12 and later have no texture or surface references, so machine code for {} takes a port to "
      "texture objects first, and then {} and {}.",
      stay.empty() ? "" : stay + " ", sm_name(capability), toolkit_needed(capability, toolkit),
      gencode_flag(capability));
}

}  // namespace

std::string target_name(const Target& target) {
  return fmt::format("{}_{}{}", target.kind == CodeKind::Ptx ? "compute" : "sm", target.architecture, target.suffix);
}

std::vector<std::string> target_names(std::span<const Target> targets) {
  std::vector<Target> sorted(targets.begin(), targets.end());
  std::sort(sorted.begin(), sorted.end(), [](const Target& left, const Target& right) {
    return std::tie(left.kind, left.architecture, left.suffix) < std::tie(right.kind, right.architecture, right.suffix);
  });
  std::vector<std::string> names;
  for (const Target& target : sorted) {
    std::string name = target_name(target);
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

std::string sm_name(int capability) { return fmt::format("sm_{}", capability); }

std::string dotted(int tenths) { return fmt::format("{}.{}", tenths / 10, tenths % 10); }

Fit fit_of(const Target& target, int capability, int driver_version) {
  if (!suits(target, capability)) return Fit::None;
  if (target.kind == CodeKind::Machine) return Fit::Native;
  return driver_version > 0 && cuda_version_of_ptx(target.ptx_version) > driver_version ? Fit::PtxTooNew : Fit::Jit;
}

Fit fit_of(std::span<const Target> targets, int capability, int driver_version) {
  const Target* best = best_target(targets, capability, driver_version);
  return best ? fit_of(*best, capability, driver_version) : Fit::None;
}

const Target* best_target(std::span<const Target> targets, int capability, int driver_version) {
  // The driver does not fall back on PTX for an older architecture when it cannot read the closest.
  const auto merit = [&](const Target& target) {
    return std::tuple(target.kind == CodeKind::Machine, target.architecture, target.suffix == "a", target.suffix == "f",
                      runs(fit_of(target, capability, driver_version)));
  };
  const Target* best = nullptr;
  for (const Target& target : targets) {
    if (suits(target, capability) && (!best || merit(target) > merit(*best))) best = &target;
  }
  return best;
}

std::string misfit_text(const Target& target, int capability) {
  const std::string name = target_name(target);
  if (target.suffix == "a") {
    return fmt::format("{} runs on compute capability {} alone", name, dotted(target.architecture));
  }
  if (target.architecture > capability) return fmt::format("{} is for GPUs newer than this one", name);
  if (is_tegra(target.architecture)) {
    return fmt::format("{} runs on Tegra GPUs of compute capability {} alone", name, dotted(target.architecture));
  }
  if (is_tegra(capability)) return fmt::format("{} does not run on a Tegra GPU, which needs code of its own", name);
  if (target.suffix == "f") return fmt::format("{} runs on the {}.x family alone", name, target.architecture / 10);
  return fmt::format("{} is machine code for compute capability {}.x alone", name, target.architecture / 10);
}

int first_ptx_version(const Target& target) {
  constexpr auto kFirstVersions = std::to_array<std::pair<int, int>>({{70, 60},
                                                                      {72, 61},
                                                                      {75, 63},
                                                                      {80, 70},
                                                                      {86, 71},
                                                                      {87, 74},
                                                                      {89, 78},
                                                                      {90, 78},
                                                                      {100, 86},
                                                                      {103, 88},
                                                                      {120, 87},
                                                                      {121, 88}});
  const auto* known = std::ranges::find(kFirstVersions, target.architecture, &std::pair<int, int>::first);
  if (known == kFirstVersions.end()) return 0;
  return std::max(known->second, target.suffix == "f" ? 88 : target.suffix == "a" ? 80 : 0);
}

std::string gencode_flag(int capability) {
  return fmt::format("-gencode arch=compute_{},code=sm_{}", virtual_architecture(capability), capability);
}

std::string ptx_gencode_flag(int capability) {
  return fmt::format("-gencode arch=compute_{0},code=compute_{0}", virtual_architecture(capability));
}

std::string toolkit_needed(int capability, int toolkit_version) {
  if (toolkit_version > 0 && can_target(toolkit_version, capability)) return "";
  const std::optional<ToolkitRange> range = toolkits_for(capability);
  return range ? text_of(*range) : fmt::format("a toolkit whose nvcc --list-gpu-code has {}", sm_name(capability));
}

bool needs_port(int capability, const Build& build) {
  const std::optional<ToolkitRange> range = toolkits_for(capability);
  return build.uses_references && (!range || range->first > kLastWithReferences);
}

std::string rebuild_advice(int capability, const Build& build, Fit present) {
  if (!build.package.empty()) return package_advice(capability, build);
  if (needs_port(capability, build)) return port_advice(capability, build, present);
  const int toolkit = build.toolkit_version;
  const std::string flag = gencode_flag(capability);
  std::string needed = toolkit_needed(capability, toolkit);
  if (build.uses_references && !needed.empty()) needed += " (but before 12, which has no texture references)";
  if (toolkit <= 0 || needed.empty()) {
    return fmt::format("add {} to the nvcc command (in CMake, add {} to CMAKE_CUDA_ARCHITECTURES) and rebuild{}.", flag,
                       virtual_architecture(capability), needed.empty() ? "" : " with " + needed);
  }
  const std::string stay = same_toolkit_advice(toolkit, capability, present);
  return fmt::format("CUDA {} cannot target {}: rebuild with {} and {}.{}", version_text(toolkit), sm_name(capability),
                     needed, flag, stay.empty() ? "" : " Or " + stay);
}

}  // namespace cuwhy
