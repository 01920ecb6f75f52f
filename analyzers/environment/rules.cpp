#include "analyzers/environment/checks.hpp"
#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> environment_rules() {
  std::vector<Rule> rules;
  for (const auto part : {driver_rules, startup_rules, device_rules, sharing_rules}) {
    for (Rule& rule : part()) rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace cuwhy
