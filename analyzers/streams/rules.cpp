#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> stream_rules() { return {}; }

}  // namespace cuwhy
