// The rules of this family, by file.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

std::vector<Rule> driver_rules();
std::vector<Rule> startup_rules();
std::vector<Rule> device_rules();
std::vector<Rule> sharing_rules();

}  // namespace cuwhy
