// The JSON forms of a report's parts. A trace holds all but the last in the same form.
#pragma once

#include "reports/json/model.hpp"
#include "reports/report.hpp"

namespace cuwhy {

void to_json(Json& json, const Process& process);
void from_json(const Json& json, Process& process);
void to_json(Json& json, const RuntimeInfo& runtime);
void from_json(const Json& json, RuntimeInfo& runtime);
void to_json(Json& json, const Gap& gap);
void from_json(const Json& json, Gap& gap);
void to_json(Json& json, const KernelCounts& counts);
void from_json(const Json& json, KernelCounts& counts);
void to_json(Json& json, const Cause& cause);
void from_json(const Json& json, Cause& cause);
void to_json(Json& json, const Failure& failure);
void from_json(const Json& json, Failure& failure);
void to_json(Json& json, const Run& run);
void from_json(const Json& json, Run& run);

}  // namespace cuwhy
