#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> launch_rules() { return {}; }

}  // namespace cuwhy
