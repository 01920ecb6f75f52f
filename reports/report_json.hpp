// The report's JSON form, which reports/report.schema.json describes.
#pragma once

#include "model/json.hpp"
#include "reports/report.hpp"

namespace cuwhy {

inline constexpr std::string_view kReportFormat = "cuwhy-report/";
inline constexpr int kReportVersion = 1;

std::string report_json(const Report& report);
// Throws InputError for a text that is empty, cut off, no report, or of a newer format.
Report parse_report(std::string_view text);

// A trace holds these in the same form.
void to_json(Json& json, const Process& process);
void from_json(const Json& json, Process& process);
void to_json(Json& json, const RuntimeInfo& runtime);
void from_json(const Json& json, RuntimeInfo& runtime);
void to_json(Json& json, const Gap& gap);
void from_json(const Json& json, Gap& gap);

}  // namespace cuwhy
