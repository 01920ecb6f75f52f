// The CUWHY_ variables. docs/variables.md describes them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "investigation/settings/injection.hpp"
#include "investigation/settings/trace_limit.hpp"
#include "model/incident.hpp"

namespace cuwhy {

enum class LogLevel : std::uint8_t { Off, Error, Info, Debug };

struct Settings {
  std::string report;  // empty for the default
  std::string trace;
  std::string simulate;
  std::string suppress;
  std::string aftermath;  // where to leave what the process knew, should a kernel's fault end it
  std::string folder;     // where the program started: it may move, and relative paths must not
  std::optional<int> error_exit_code;
  std::vector<Injection> injections;
  LogLevel log = LogLevel::Error;
  KernelMode kernels = KernelMode::Auto;
  std::uint64_t trace_limit = kUsualTraceLimit;
  bool notes = true;
  bool strict = false;
  bool sync = false;
  bool trap = false;
  bool audit = false;
  std::vector<std::string> problems;  // one line for each variable that is being ignored
};

Settings settings_from_environment();

}  // namespace cuwhy
