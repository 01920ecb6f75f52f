// The driver that the runtime found: none, a stub, one that is too old, or halves that do not match.
#include <cstring>

#include "analyzers/environment/checks.hpp"
#include "analyzers/environment/machine.hpp"
#include "base/text.hpp"
#include "model/toolkits.hpp"

namespace cuwhy {
namespace {

constexpr int kFirstWithStubError = 11010;

// The GPU is unknown while the runtime does not start, so the advice says for which ones only a rebuild will do.
std::string newer_driver_fix(const Inquiry& inquiry, int needed, int installed) {
  const System machine = inquiry.facts.machine().value_or(System());
  const char* where = machine.wsl ? " in Windows" : machine.container.empty() ? "" : " on the host";
  std::string fix = fmt::format("install {}{}, or rebuild with CUDA toolkit {} or older.", driver_text(needed), where,
                                version_text(installed));
  if (const LastDriver* last = last_driver_with_version(installed)) {
    fix += fmt::format(" For {} GPUs there is no newer driver.", last->generations);
  }
  return fix;
}

std::string search_path_text(const Environment& environment) {
  constexpr std::size_t kLongest = 400;
  const std::string& path = environment.library_path;
  if (path.empty()) return "LD_LIBRARY_PATH is not set.";
  return fmt::format("LD_LIBRARY_PATH is {}{}.", path.substr(0, kLongest), path.size() > kLongest ? " and more" : "");
}

const Environment* real_environment(const Inquiry& inquiry) {
  const Environment* environment = inquiry.facts.environment();
  return environment && !environment->simulated ? environment : nullptr;
}

std::optional<Finding> no_driver(const Inquiry& inquiry) {
  const Environment* environment = real_environment(inquiry);
  if (!environment || !environment->driver.path.empty()) return std::nullopt;
  // `cuwhy doctor` asks with no runtime.
  const int runtime = inquiry.runtime_version();
  Finding finding = Finding::proven(
      cudaErrorInsufficientDriver,
      !runtime ? "libcuda.so.1 was not found."
               : fmt::format(
                     "there is no NVIDIA driver for runtime {} to use: libcuda.so.1 was not found. Despite the error's "
                     "name, no version is at fault.",
                     version_text(runtime)));
  finding.because(search_path_text(*environment));
  return add_missing_driver(finding, environment->driver, inquiry.facts,
                            runtime ? driver_text(oldest_driver_version(runtime)) : "NVIDIA's driver");
}

std::optional<Finding> stub_driver(const Inquiry& inquiry) {
  const Environment* environment = real_environment(inquiry);
  if (!environment || !environment->driver.stub) return std::nullopt;
  const Driver& driver = environment->driver;
  // A runtime that misses an entry point in the stub takes it for an old driver.
  const bool unrecognised = (inquiry.runtime_version() && inquiry.runtime_version() < kFirstWithStubError) ||
                            inquiry.call.error == cudaErrorInsufficientDriver;
  return Finding::proven(unrecognised ? cudaErrorInsufficientDriver : cudaErrorStubLibrary,
                         fmt::format("the libcuda that was loaded, {}, is the toolkit's stub. It is only for linking, "
                                     "and runs nothing.",
                                     driver.path))
      .because(search_path_text(*environment))
      .because(inquiry.facts.machine().value_or(System()).wsl
                   ? "under WSL the real one is in /usr/lib/wsl/lib, and the stub hides it. Install no Linux driver."
               : driver.kernel_module.empty()
                   ? "no nvidia kernel module is loaded either, so a real driver must be installed too."
                   : fmt::format("driver {} is running, and the stub hides its library.", driver.kernel_module))
      .fix(fmt::format("take {}, and any libcuda.so.1 that links or was copied from there, out of LD_LIBRARY_PATH and "
                       "the program's RPATH. Name the stubs only when linking, with -L.",
                       folder_of(driver.path)));
}

std::optional<Finding> driver_too_old(const Inquiry& inquiry) {
  const Environment* environment = inquiry.facts.environment();
  if (!environment) return std::nullopt;
  const Driver& driver = environment->driver;
  const int needed = oldest_driver_version(inquiry.runtime_version());
  if (driver.stub || driver.version <= 0 || driver.version >= needed) return std::nullopt;
  Finding finding = Finding::proven(
      cudaErrorInsufficientDriver,
      fmt::format("the program uses runtime {}, which needs a driver for CUDA {}, but this one runs CUDA {} at most.",
                  version_text(inquiry.runtime_version()), version_text(needed), version_text(driver.version)));
  if (!driver.path.empty()) finding.because(fmt::format("the driver's library is {}.", driver.path));
  if (!driver.kernel_module.empty()) finding.because(fmt::format("the kernel module is {}.", driver.kernel_module));
  if (!environment->library_path.empty()) finding.because(search_path_text(*environment));
  return finding.fix(newer_driver_fix(inquiry, needed, driver.version));
}

std::optional<Finding> call_needs_newer_driver(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorCallRequiresNewerDriver) return std::nullopt;
  const Environment* environment = inquiry.facts.environment();
  const int runtime = inquiry.runtime_version();
  if (!environment || environment->driver.version <= 0 || environment->driver.version >= runtime) return std::nullopt;
  const std::string driver = version_text(environment->driver.version);
  return Finding::likely(cudaErrorCallRequiresNewerDriver,
                         fmt::format("runtime {} starts on this driver for CUDA {}, but {} needs a part of the driver "
                                     "that came later.",
                                     version_text(runtime), driver, name_of(inquiry.call.named())))
      .because(fmt::format("the driver's library is {}.", environment->driver.path))
      .fix(newer_driver_fix(inquiry, runtime, environment->driver.version));
}

std::optional<Finding> driver_mismatch(const Inquiry& inquiry) {
  // The halves may differ when the library is a forward-compatibility one, so the difference alone proves nothing.
  const cudaError error = inquiry.call.error;
  if (error != cudaErrorSystemDriverMismatch && error != cudaErrorCompatNotSupportedOnDevice) return std::nullopt;
  const Environment* environment = real_environment(inquiry);
  if (!environment) return std::nullopt;
  const Driver& driver = environment->driver;
  const std::string_view release = release_in_name(driver.path);
  if (!release.empty() && release == driver.kernel_module) return std::nullopt;
  Finding finding = Finding::likely(
      error, fmt::format("the driver's library, {}, is not of the same release as {}.", driver.path,
                         driver.kernel_module.empty() ? "the kernel module, whose version could not be read"
                                                      : "the loaded kernel module, " + driver.kernel_module));
  finding.because(search_path_text(*environment));
  const bool is_compat =
      error == cudaErrorCompatNotSupportedOnDevice || driver.path.find("compat/") != std::string::npos;
  const bool is_older = !release.empty() && strverscmp(std::string(release).c_str(), driver.kernel_module.c_str()) < 0;
  const System machine = inquiry.facts.machine().value_or(System());
  if (machine.wsl && add_obstacle(finding, machine, driver, inquiry.facts)) return finding;
  for (const LibraryCopy& copy : machine.drivers) {
    if (driver.kernel_module.empty() || release_in_name(copy.path) != driver.kernel_module) continue;
    finding.because(fmt::format("the module's own library, {}, was passed over.", copy.path));
    // After an upgrade it is the newer one that is right, from the next boot on.
    if (is_compat || !is_older) break;
    return finding.fix(fmt::format(
        "remove the stray {}, and run sudo ldconfig. After a downgrade of the driver, reboot.", driver.path));
  }
  if (is_compat) {
    finding.because("it is a forward-compatibility library, which needs a data-centre GPU and an older module.");
    if (driver.path.find("compat/") != std::string::npos) {
      return finding.fix(
          fmt::format("take {} out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or remove the cuda-compat package.",
                      folder_of(driver.path)));
    }
    // The driver takes any newer library for one, and a container's is put into the system's folder.
    return finding.fix(machine.container.empty()
                           ? "reboot, if the driver has been upgraded. Otherwise remove the cuda-compat package."
                           : "remove the cuda-compat package from the image, or upgrade the driver on the host.");
  }
  // A reboot would not load an older module.
  if (is_older) {
    return finding
        .guess(
            "the library is the older of the two, so it may be left from an earlier driver or come with a container.")
        .fix(
            "remove the stray libcuda: ldconfig -p | grep libcuda lists them. After a downgrade of the driver, "
            "reboot.");
  }
  return finding.guess("the driver may have been upgraded since the machine started.")
      .fix(fmt::format(
          "reboot{}. If the two still differ, remove the stray libcuda: ldconfig -p | grep libcuda lists them.",
          machine.container.empty() ? "" : " the host"));
}

}  // namespace

std::vector<Rule> driver_rules() {
  return {
      startup_rule<no_driver>("environment.no-driver", {cudaErrorInsufficientDriver}),
      startup_rule<stub_driver>("environment.stub-driver", {cudaErrorStubLibrary, cudaErrorInsufficientDriver}),
      startup_rule<driver_too_old>("environment.driver-too-old", {cudaErrorInsufficientDriver}),
      startup_rule<call_needs_newer_driver>("environment.call-needs-newer-driver", {cudaErrorCallRequiresNewerDriver}),
      startup_rule<driver_mismatch>("environment.driver-mismatch",
                                    {cudaErrorSystemDriverMismatch, cudaErrorCompatNotSupportedOnDevice}),
  };
}

}  // namespace cuwhy
