// The rules of this family, by file.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

std::vector<Rule> stream_handle_rules();
std::vector<Rule> event_timing_rules();
std::vector<Rule> graph_rules();

}  // namespace cuwhy
