#include "model/compatibility.hpp"

#include <algorithm>
#include <tuple>

#include "model/api.hpp"
#include "model/text.hpp"
#include "model/toolkits.hpp"

namespace cuwhy {
namespace {

// 10.1 is the first number of the GPUs that became 11.0, and they are a family of their own.
int family_of(int architecture) { return architecture == 101 ? 11 : architecture / 10; }

bool suits(const Target& target, int capability) {
  if (target.suffix == "a") return target.architecture == capability;
  if (target.architecture > capability) return false;
  if (target.suffix == "f") return family_of(target.architecture) == family_of(capability);
  return target.kind == CodeKind::Ptx || target.architecture / 10 == capability / 10;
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
  if (target.suffix == "f")
    return fmt::format("{} runs on the {}.x family alone", name, family_of(target.architecture));
  return fmt::format("{} is machine code for compute capability {}.x alone", name, target.architecture / 10);
}

std::string gencode_flag(int capability) {
  return fmt::format("-gencode arch=compute_{},code=sm_{}", virtual_architecture(capability), capability);
}

std::string ptx_gencode_flag(int capability) {
  return fmt::format("-gencode arch=compute_{0},code=compute_{0}", virtual_architecture(capability));
}

std::string rebuild_advice(int capability, int toolkit_version) {
  const std::string flag = gencode_flag(capability);
  const std::optional<ToolkitRange> range = toolkits_for(capability);
  if (toolkit_version <= 0 || !range || range->contains(toolkit_version)) {
    return fmt::format("add {} to the nvcc command (in CMake, add {} to CMAKE_CUDA_ARCHITECTURES) and rebuild.", flag,
                       virtual_architecture(capability));
  }
  std::string advice = fmt::format("CUDA {} cannot target {}: rebuild with {} and {}.", version_text(toolkit_version),
                                   sm_name(capability), text_of(*range), flag);
  const std::optional<int> newest = newest_architecture(toolkit_version);
  if (toolkit_version < range->first && newest && *newest < capability) {
    advice += fmt::format(" Or stay with {} and add {}, PTX that the driver compiles for this GPU.",
                          version_text(toolkit_version), ptx_gencode_flag(*newest));
  }
  return advice;
}

}  // namespace cuwhy
