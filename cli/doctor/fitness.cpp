#include "cli/doctor/fitness.hpp"

#include <filesystem>
#include <set>

#include "base/input_error.hpp"
#include "base/text.hpp"
#include "binaries/inspection.hpp"
#include "cli/run/missing_libraries.hpp"
#include "cli/run/process_tree.hpp"
#include "cli/run/unloadable.hpp"
#include "machine/libraries.hpp"
#include "model/toolkits.hpp"

namespace cuwhy {
namespace {

namespace fs = std::filesystem;

void judge_runtime(const InspectedRuntime& runtime, const Driver& driver, bool is_in_package, Fitness& fitness) {
  if (!runtime.soname.empty() && runtime.path.empty()) {
    // A package may load it by its path first.
    fitness.fits = fitness.fits && is_in_package;
    fitness.findings.push_back(
        fmt::format("the loader does not find {}. {}", runtime.soname, advice_on_missing(runtime.soname)));
    return;
  }
  const std::string name = fmt::format("runtime {} ({})", version_text(runtime.version), runtime.linkage);
  const int needed = oldest_driver_version(runtime.version);
  if (runtime.version <= 0 || driver.version <= 0 || driver.stub) {
    fitness.findings.push_back(runtime.version > 0 ? fmt::format("{} needs {}.", name, driver_text(needed))
                                                   : "its runtime's version is unknown.");
  } else if (driver.version >= needed) {
    fitness.findings.push_back(name + " starts on this driver.");
  } else {
    fitness.fits = false;
    fitness.findings.push_back(
        fmt::format("{} does not start on this driver: install {}, or use a build for CUDA {} or older.", name,
                    driver_text(needed), version_text(driver.version)));
  }
}

// A package may load them by their paths first, and its other libraries are its own affair.
void judge_libraries(bool is_in_package, Fitness& fitness) {
  for (const std::string& name : missing_libraries(fitness.file)) {
    fitness.fits = fitness.fits && is_in_package;
    if (name.starts_with("libcudart") || (is_in_package && cuda_stem_of(name).empty())) continue;
    fitness.findings.emplace_back(trimmed(
        fmt::format("the loader does not find {}. {}", name, name == "libcuda.so.1" ? "" : advice_on_missing(name))));
  }
}

// Modules are loaded when they are used, and a library may have some for one GPU alone.
void judge_code(const Inspection& inspection, const Driver& driver, const Device& device, Fitness& fitness) {
  std::map<Fit, std::size_t> counts;
  std::size_t all = 0;
  for (const InspectedModule& module : inspection.modules) {
    if (module.empty) continue;
    ++counts[fit_of(module.code.targets, device.capability(), driver.version)];
    ++all;
  }
  const std::size_t unfit = counts[Fit::None] + counts[Fit::PtxTooNew];
  const std::string gpu = fmt::format("{} ({})", device.name, sm_name(device.capability()));
  fitness.has_code_that_runs = fitness.has_code_that_runs.value_or(true) && unfit < all;
  if (unfit == 0) {
    fitness.findings.push_back(fmt::format("its GPU code runs on {}{}.", gpu,
                                           counts[Fit::Jit] ? ", once the driver has compiled its PTX" : ""));
  } else if (unfit < all) {
    fitness.findings.push_back(
        fmt::format("{} of its {} modules do not run on {}, and fail if they are used.", unfit, all, gpu));
  } else {
    const Fit present = counts[Fit::PtxTooNew] ? Fit::PtxTooNew : Fit::None;
    fitness.findings.push_back(fmt::format("it has no code that runs on {}{}: {}", gpu,
                                           present == Fit::None ? "" : ", only PTX that is newer than the driver",
                                           rebuild_advice(device.capability(), inspection.build(), present)));
  }
}

Fitness fitness_of_file(const std::string& file, const Driver& driver, const std::vector<Device>& devices,
                        bool is_in_package) {
  const Inspection inspection = inspect_file(file, false);
  Fitness fitness{file};
  for (const InspectedRuntime& runtime : inspection.runtimes) judge_runtime(runtime, driver, is_in_package, fitness);
  judge_libraries(is_in_package, fitness);
  if (!inspection.has_gpu_code()) return fitness;
  if (devices.empty()) fitness.findings.emplace_back("its GPU code was not checked, as no GPU is known.");
  std::set<int> judged;
  for (const Device& device : devices) {
    if (judged.insert(device.capability()).second) judge_code(inspection, driver, device, fitness);
  }
  return fitness;
}

std::set<std::string> libraries_in(const std::string& folder) {
  constexpr std::size_t kMostEntries = 200'000;
  std::set<std::string> files;
  std::size_t entries = 0;
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (++entries > kMostEntries)
      throw InputError(fmt::format("it has more than {} files; name one package's folder", kMostEntries));
    const std::string name = entry.path().filename();
    const bool is_library = name.ends_with(".so") || name.find(".so.") != std::string::npos;
    if (is_library && !entry.is_symlink() && entry.is_regular_file()) files.insert(entry.path());
  }
  return files;
}

}  // namespace

std::vector<Fitness> fitness_of(const std::string& path, const Driver& driver, const std::vector<Device>& devices) {
  std::error_code unknown;
  if (!fs::is_directory(path, unknown)) {
    const std::string program = fs::exists(path, unknown) ? path : find_program(path);
    Fitness fitness = fitness_of_file(program.empty() ? path : program, driver, devices, false);
    fitness.fits = fitness.fits && fitness.has_code_that_runs != false;
    if (fitness.findings.empty())
      fitness.findings.emplace_back(
          "it has no CUDA runtime or GPU code of its own. Name the library or package that does.");
    return {fitness};
  }
  std::vector<Fitness> all;
  for (const std::string& file : libraries_in(path)) {
    try {
      if (Fitness fitness = fitness_of_file(file, driver, devices, true); !fitness.findings.empty())
        all.push_back(std::move(fitness));
    } catch (const InputError& error) {
      all.push_back({file, true, {}, {fmt::format("it was not checked: {}.", error.what())}});
    }
  }
  // A package may have a library for each kind of GPU.
  const bool has_code = std::ranges::count(all, true, &Fitness::has_code_that_runs) > 0;
  for (Fitness& each : all) each.fits = each.fits && (has_code || each.has_code_that_runs != false);
  std::ranges::stable_sort(all, {}, &Fitness::fits);
  if (all.empty()) all.push_back({path, true, {}, {"no library in it has a CUDA runtime or GPU code."}});
  return all;
}

}  // namespace cuwhy
