#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> target_rules() { return {}; }

}  // namespace cuwhy
