#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> copy_rules() { return {}; }

}  // namespace cuwhy
