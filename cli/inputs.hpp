// The reports and traces that commands read. "-" is standard input. Each error names the file and the cause.
#pragma once

#include "investigation/trace/reader.hpp"

namespace cuwhy {

inline constexpr std::uint64_t kLargestReport = 256 << 20;

Report load_report(const std::string& path);
// One report comes back as it is, and several are merged.
Report load_reports(const std::vector<std::string>& paths);

// Shows its progress on standard error, if `with_progress` and that is a terminal.
Report load_trace(const std::string& path, bool with_progress, ReplayOptions options = {});

// From now on, a lack of memory ends the command with one message. An exception would not do: taking a JSON value
// apart needs memory, so the unwinding would abort.
void exit_when_out_of_memory();

}  // namespace cuwhy
