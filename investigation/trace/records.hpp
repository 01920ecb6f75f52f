// The lines of a trace that are not calls or facts. docs/trace-format.md describes them all.
#pragma once

#include "base/json.hpp"
#include "investigation/kernel_findings.hpp"

namespace cuwhy {

inline constexpr std::string_view kTraceFormat = "cuwhy-trace/";
inline constexpr int kTraceVersion = 1;

// {"type": TYPE, TYPE: value}.
std::string record_line(const char* type, Json value);
std::string header_line(const Report& report);
std::string runtime_line(const RuntimeInfo& runtime);
std::string gap_line(const Gap& gap);
std::string note_line(const std::string& note);
// In the trace of a child whose parent had started the driver: the call that did.
std::string fork_line(const Origin& started);
// Stands before the call whose failure is suppressed.
inline constexpr std::string_view kSuppressedLine = "{\"type\":\"suppressed\"}\n";
// Stands for the registrations of so many modules, which were unloaded before the trace began.
std::string unloaded_line(std::uint64_t modules);
// Stands before all that it applies to.
inline constexpr std::string_view kStrictLine = "{\"type\":\"strict\"}\n";
std::string finding_line(const KernelFinding& finding);
std::string repeat_line(const Occurrence& occurrence);
std::string kernels_line(const KernelCounts& counts);
std::string end_line(std::optional<int> exit_status);

}  // namespace cuwhy
