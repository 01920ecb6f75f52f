// The rules of this family, by file.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

std::vector<Rule> texture_reference_rules();
std::vector<Rule> texture_resource_rules();
std::vector<Rule> texture_type_rules();
std::vector<Rule> texture_sampling_rules();
std::vector<Rule> texture_argument_rules();
std::vector<Rule> texture_layout_rules();
std::vector<Rule> texture_view_rules();
std::vector<Rule> surface_rules();

}  // namespace cuwhy
