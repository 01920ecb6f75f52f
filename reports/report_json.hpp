// The report's JSON form, which reports/report.schema.json describes.
#pragma once

#include "model/json.hpp"
#include "reports/report.hpp"

namespace cuwhy {

std::string report_json(const Report& report);

// A trace holds these in the same form.
void to_json(Json& json, const Process& process);
void from_json(const Json& json, Process& process);
void to_json(Json& json, const RuntimeInfo& runtime);
void from_json(const Json& json, RuntimeInfo& runtime);
void to_json(Json& json, const Gap& gap);
void from_json(const Json& json, Gap& gap);

}  // namespace cuwhy
