#include "cli/run/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/input_error.hpp"
#include "base/split.hpp"
#include "base/text.hpp"
#include "cli/outputs.hpp"
#include "cli/run/missing_libraries.hpp"
#include "cli/run/preload.hpp"
#include "investigation/settings/choices.hpp"
#include "investigation/settings/injection.hpp"
#include "investigation/settings/placeholders.hpp"
#include "investigation/settings/trace_limit.hpp"
#include "simulator/profiles.hpp"

namespace cuwhy {
namespace {

namespace fs = std::filesystem;

// A GPU's name wins over a file of that name, which may well be a build folder or a program.
bool is_profile_file(const std::string& name) {
  if (access(name.c_str(), F_OK) != 0) return false;
  try {
    find_profile(name);
    return false;
  } catch (const InputError&) {
    return true;
  }
}

// The names and files in one --simulate. A file's own name may hold a comma.
std::vector<std::string> gpus_in(const std::string& setting) {
  if (is_profile_file(setting)) return {setting};
  const std::vector<std::string_view> items = comma_list(setting);
  return {items.begin(), items.end()};
}

// The program may change its folder, so each file in the list gets its whole path.
std::string simulation_variable(const std::string& setting, Scratch& scratch) {
  std::vector<std::string> gpus = gpus_in(setting);
  for (std::string& gpu : gpus) {
    if (is_profile_file(gpu)) gpu = scratch.path_without(",", gpu, "profile");
  }
  return join(gpus, ",");
}

std::string without_placeholders(std::string_view text) {
  std::string plain;
  for (const char letter : text) plain.append(letter == '%' ? 2 : 1, letter);
  return plain;
}

template <class Work>
auto for_option(std::string_view option, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", option, error.what()));
  }
}

bool names_pid(std::string_view pattern) {
  for (std::size_t at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%', at + 2)) {
    if (pattern.substr(at).starts_with("%p")) return true;
  }
  return false;
}

std::string trace_variable(const std::string& trace, std::size_t index, std::size_t runs) {
  const std::string whole = expand_placeholders(trace).starts_with('/')
                                ? trace
                                : without_placeholders(fs::current_path().string()) + '/' + trace;
  const bool shared_name = runs > 1 && !names_pid(trace) && !is_device_path(trace);
  return shared_name ? fmt::format("{}.{}", whole, index + 1) : whole;
}

}  // namespace

std::chrono::duration<double> parse_duration(const std::string& text) {
  constexpr std::array<std::pair<std::string_view, double>, 6> kUnits{
      {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
  constexpr double kLongest = 366 * 86400;
  char* unit = nullptr;
  const double number = std::strtod(text.c_str(), &unit);
  for (const auto& [name, seconds] : kUnits) {
    const double total = number * seconds;
    if (lower_case(trimmed(unit)) == name && total > 0 && total <= kLongest)
      return std::chrono::duration<double>(total);
  }
  throw InputError(
      fmt::format("--timeout takes a time above 0 and up to a year, such as 90, 2.5s, 10m or 1h, not {}", text));
}

void inherit(std::string& setting, const char* variable) {
  const char* value = std::getenv(variable);
  if (setting.empty() && value) setting = value;
}

void inherit(bool& setting, const char* variable) {
  const char* value = std::getenv(variable);
  if (!setting && value && *value) setting = for_option(variable, [&] { return parse_switch(value); });
}

std::string output_path(const std::string& pattern) {
  std::string path = for_option(pattern, [&] { return expand_placeholders(pattern); });
  if (path.empty() && !pattern.empty()) throw InputError(pattern + " names no file: the variable is not set");
  return path;
}

void RunSettings::complete() {
  if (command.empty()) throw InputError("run needs a program: cuwhy run [OPTIONS] -- PROGRAM [ARGUMENTS...]");
  if (gpus.empty()) inherit(gpus.emplace_back(), "CUWHY_SIMULATE");
  if (injections.empty()) inherit(injections.emplace_back(), "CUWHY_INJECT");
  inherit(trace, "CUWHY_TRACE");
  inherit(trace_limit, "CUWHY_TRACE_LIMIT");
  inherit(suppress, "CUWHY_SUPPRESS");
  inherit(kernels, "CUWHY_KERNELS");
  inherit(strict, "CUWHY_STRICT");
  if (!kernels.empty()) for_option("--kernels", [&] { return parse_kernel_mode(kernels); });
  locate = locate || !keep_dumps.empty();
  if (trace == "-") trace = "/dev/stdout";
  if (!timeout.empty()) parse_duration(timeout);
  if (!trace_limit.empty()) for_option("--trace-limit", [&] { return parse_trace_limit(trace_limit); });
  for_option("--inject", [&] { return parse_injections(join(injections, ",")); });
  for (const std::string& gpu : gpus) {
    if (!gpu.empty()) for_option("--simulate", [&] { return load_profiles(gpu); });
    if (std::count(gpus.begin(), gpus.end(), gpu) > 1)
      throw InputError(fmt::format("--simulate: {} is given twice", gpu));
  }
  library = find_library(library);
}

std::vector<std::string> RunSettings::inputs() const {
  std::vector<std::string> files{suppress, library, find_program(command.front())};
  for (const std::string& setting : gpus) {
    for (const std::string& gpu : gpus_in(setting)) {
      if (is_profile_file(gpu)) files.push_back(gpu);
    }
  }
  return files;
}

Job RunSettings::job(std::size_t index, const std::string& folder, Scratch& scratch) const {
  Job job{command, preload_variables(library, scratch)};
  if (!timeout.empty()) job.timeout = parse_duration(timeout);
  // It would pass a CUDA failure off as the program's own.
  job.variables["CUWHY_ERROR_EXITCODE"] = "";
  job.variables["CUWHY_INJECT"] = join(injections, ",");
  // The summary has them, once for all processes.
  job.variables["CUWHY_NOTES"] = "0";
  job.variables["CUWHY_TRACE_LIMIT"] = trace_limit;
  job.variables["CUWHY_REPORT"] = folder + "/%p-%h.json";
  job.variables["CUWHY_SOUGHT_LIBRARIES"] = folder + std::string(kSoughtLibrariesFile);
  job.variables["CUWHY_SIMULATE"] = simulation_variable(gpus[index], scratch);
  if (const std::string stand_in = stand_in_beside(library); !gpus[index].empty() && !stand_in.empty())
    job.variables["LD_LIBRARY_PATH"] = search_path_with(stand_in, scratch);
  if (!trace.empty()) job.variables["CUWHY_TRACE"] = trace_variable(trace, index, gpus.size());
  if (!suppress.empty()) job.variables["CUWHY_SUPPRESS"] = fs::absolute(suppress);
  if (!kernels.empty()) job.variables["CUWHY_KERNELS"] = kernels;
  if (strict) job.variables["CUWHY_STRICT"] = "1";
  if (sync) job.variables["CUWHY_SYNC"] = "1";
  return job;
}

}  // namespace cuwhy
