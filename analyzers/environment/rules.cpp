#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> environment_rules() { return {}; }

}  // namespace cuwhy
