#include "analyzers/captures/checks.hpp"
#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> capture_rules() {
  std::vector<Rule> rules;
  for (const auto part : {capture_bounds_rules, captured_event_rules, capture_call_rules, captured_wait_rules}) {
    for (Rule& rule : part()) rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace cuwhy
