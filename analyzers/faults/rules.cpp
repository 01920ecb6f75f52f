#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> fault_rules() { return {}; }

}  // namespace cuwhy
