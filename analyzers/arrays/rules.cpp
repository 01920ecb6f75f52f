#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> array_rules() { return {}; }

}  // namespace cuwhy
