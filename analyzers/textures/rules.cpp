#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> texture_rules() { return {}; }

}  // namespace cuwhy
