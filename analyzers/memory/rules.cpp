#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> memory_rules() { return {}; }

}  // namespace cuwhy
