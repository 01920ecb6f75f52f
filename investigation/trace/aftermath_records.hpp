// The lines of a trace that hold an Aftermath.
#pragma once

#include "base/json.hpp"
#include "model/aftermath.hpp"

namespace cuwhy {

std::string aftermath_lines(const Aftermath& aftermath);
// It passes over a record of any other type. A later Aftermath replaces an earlier one.
void read_aftermath_record(std::string_view type, const Json& record, std::optional<Aftermath>& aftermath);

}  // namespace cuwhy
