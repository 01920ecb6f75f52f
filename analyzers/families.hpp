// Each folder here is a family of rules, and lists its own in the order in which the runtime checks them.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

std::vector<Rule> environment_rules();
std::vector<Rule> fault_rules();
std::vector<Rule> launch_rules();
std::vector<Rule> target_rules();
std::vector<Rule> array_rules();
std::vector<Rule> texture_rules();
std::vector<Rule> copy_rules();
std::vector<Rule> memory_rules();
std::vector<Rule> stream_rules();
std::vector<Rule> capture_rules();

}  // namespace cuwhy
