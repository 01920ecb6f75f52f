// The rules of this family, by file.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

std::vector<Rule> driver_rules();
std::vector<Rule> startup_rules();

}  // namespace cuwhy
