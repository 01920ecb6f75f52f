#include "analyzers/families.hpp"
#include "analyzers/textures/checks.hpp"

namespace cuwhy {

std::vector<Rule> texture_rules() {
  std::vector<Rule> rules;
  for (const auto part : {texture_reference_rules, texture_resource_rules, texture_type_rules, texture_sampling_rules,
                          texture_argument_rules, texture_layout_rules, texture_view_rules, surface_rules}) {
    for (Rule& rule : part()) rules.push_back(std::move(rule));
  }
  return rules;
}

}  // namespace cuwhy
