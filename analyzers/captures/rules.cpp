#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> capture_rules() { return {}; }

}  // namespace cuwhy
