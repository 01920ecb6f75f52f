#include "analyzers/arrays/checks.hpp"
#include "analyzers/families.hpp"

namespace cuwhy {

std::vector<Rule> array_rules() {
  std::vector<Rule> rules;
  for (const auto part : {array_request_rules, array_size_rules, array_handle_rules}) {
    for (Rule& rule : part()) rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace cuwhy
