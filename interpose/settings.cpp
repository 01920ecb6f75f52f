#include "interpose/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>

#include "base/input_error.hpp"
#include "base/text.hpp"
#include "investigation/settings/choices.hpp"
#include "investigation/settings/placeholders.hpp"

namespace cuwhy {
namespace {

int parse_exit_code(std::string_view value) {
  value = trimmed(value);
  int code = -1;
  const char* end = value.data() + value.size();
  if (std::from_chars(value.data(), end, code).ptr != end || code < 0 || code > UCHAR_MAX) {
    throw InputError("it takes an exit status from 0 to 255");
  }
  return code;
}

LogLevel parse_level(std::string_view value) {
  constexpr std::array<std::string_view, 4> kNames{"off", "error", "info", "debug"};
  const auto* found = std::find(kNames.begin(), kNames.end(), lower_case(trimmed(value)));
  if (found == kNames.end()) throw InputError("it takes off, error, info or debug");
  return static_cast<LogLevel>(found - kNames.begin());
}

std::string parse_path(std::string_view value) {
  expand_placeholders(value);
  return std::string(value);
}

std::string parse_text(std::string_view value) { return std::string(value); }

}  // namespace

Settings settings_from_environment() {
  Settings settings;
  const auto read = [&](const char* name, auto& setting, auto parse) {
    const char* value = std::getenv(name);
    if (!value || !*value) return;
    try {
      setting = parse(value);
    } catch (const InputError& error) {
      settings.problems.push_back(fmt::format("{}={} is ignored: {}.", name, value, error.what()));
    }
  };
  read("CUWHY_LOG", settings.log, parse_level);
  read("CUWHY_REPORT", settings.report, parse_path);
  read("CUWHY_TRACE", settings.trace, parse_path);
  read("CUWHY_TRACE_LIMIT", settings.trace_limit, parse_trace_limit);
  read("CUWHY_NOTES", settings.notes, parse_switch);
  read("CUWHY_SIMULATE", settings.simulate, parse_text);
  read("CUWHY_KERNELS", settings.kernels, parse_kernel_mode);
  read("CUWHY_STRICT", settings.strict, parse_switch);
  read("CUWHY_SUPPRESS", settings.suppress, parse_text);
  read("CUWHY_AFTERMATH", settings.aftermath, parse_path);
  read("CUWHY_ERROR_EXITCODE", settings.error_exit_code, parse_exit_code);
  read("CUWHY_INJECT", settings.injections, parse_injections);
  read("CUWHY_SYNC", settings.sync, parse_switch);
  read("CUWHY_TRAP", settings.trap, parse_switch);
  read("CUWHY_AUDIT", settings.audit, parse_switch);
  std::array<char, PATH_MAX> folder{};
  settings.folder = getcwd(folder.data(), folder.size()) ? folder.data() : ".";
  return settings;
}

}  // namespace cuwhy
