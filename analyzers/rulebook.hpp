// All the rules, and the two questions that are put to them.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

// In the order in which the runtime checks: of two mistakes in one call, the first decides the error.
const std::vector<Rule>& all_rules();
// Those that can fail a call of it, and so none of the warnings. For one thread at a time.
const std::vector<const Rule*>& rules_for(const Function& function);
// Those that look at no argument that only a row could name.
const std::vector<const Rule*>& rules_for_any(Interface interface);

// The first proven finding: the error that this call must give.
std::optional<Finding> predict(const Inquiry& inquiry);

struct Explanation {
  std::vector<Cause> causes;    // those that give call.error, best first
  std::vector<Finding> others;  // proven mistakes in the same call that give another error
};

Explanation explain(const Inquiry& inquiry);

}  // namespace cuwhy
