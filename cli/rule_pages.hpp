// The rule reference, which the build makes from analyzers/*/rules.md and test_programs/examples.
#pragma once

#include <string_view>
#include <vector>

namespace cuwhy {

struct RulePage {
  std::string_view rule;
  std::string_view family;  // its folder in analyzers/
  std::string_view family_title;
  std::string_view why;
  std::string_view example_file;
  std::string_view example_name;
  std::string_view mistake;
  std::string_view repair;
  std::string_view tested_with;  // "gpu", "simulation", "stand-in driver", "real library" or "stand-in library"
};

std::vector<RulePage> rule_pages();

}  // namespace cuwhy
