#include "analyzers/rulebook.hpp"

#include <algorithm>
#include <map>

#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
#include "analyzers/libraries/beneath.hpp"
#include "analyzers/newer_values.hpp"
#include "analyzers/warnings/rules.hpp"

namespace cuwhy {
namespace {

std::optional<Finding> ask(const Rule& rule, const Inquiry& inquiry, bool is_programs_own = true) {
  std::optional<Finding> finding = rule.check(inquiry);
  if (!finding) return finding;
  finding->cause.rule = rule.id;
  if (const std::optional<std::string> doubt = newer_value(inquiry)) {
    finding->cause.certainty = Certainty::Likely;
    finding->because(*doubt);
  }
  if (inquiry.call.function->of_driver() && is_programs_own) put_in_drivers_words(*finding, inquiry.call);
  return finding;
}

std::vector<const Rule*> rules_that_apply(const Function& function) {
  std::vector<const Rule*> applying;
  for (const Rule& rule : all_rules()) {
    const bool may_hold =
        function.of_runtime() || !rule.statuses.empty() || (function.of_driver() && holds_for_driver(rule));
    if (!function.internal() && !rule.errors.empty() && may_hold && rule.applies(function)) applying.push_back(&rule);
  }
  return applying;
}

std::vector<Cause> causes_beneath(const Inquiry& inquiry) {
  const Call& inner = *inquiry.beneath;
  std::vector<Cause> causes;
  for (const Rule* rule : rules_for(*inner.function)) {
    std::optional<Finding> finding = ask(*rule, {inner, inquiry.state, inquiry.facts, inquiry.recent}, false);
    if (!finding || finding->error != inner.error) continue;
    std::vector<Evidence>& evidence = causes.emplace_back(std::move(finding->cause)).evidence;
    evidence.insert(evidence.begin(), {beneath_text(inquiry.call, inner)});
  }
  return causes;
}

}  // namespace

// The tables are never destroyed: programs call CUDA from their own destructors.
const std::vector<Rule>& all_rules() {
  static const auto* const rules = [] {
    auto* all = new std::vector<Rule>;
    for (RuleList* list : {driver_rules,
                           startup_rules,
                           failed_start_rules,
                           context_rules,
                           missing_argument_rules,
                           device_rules,
                           sharing_rules,
                           fault_rules,
                           module_rules,
                           driver_argument_rules,
                           driver_value_rules,
                           virtual_memory_rules,
                           ownership_rules,
                           target_rules,
                           launch_rules,
                           array_request_rules,
                           array_size_rules,
                           array_handle_rules,
                           texture_reference_rules,
                           texture_resource_rules,
                           texture_type_rules,
                           texture_sampling_rules,
                           texture_argument_rules,
                           texture_layout_rules,
                           texture_view_rules,
                           surface_rules,
                           copy_rules,
                           memory_rules,
                           stream_handle_rules,
                           event_timing_rules,
                           graph_rules,
                           node_rules,
                           graph_update_rules,
                           dependency_rules,
                           cycle_rules,
                           capture_bounds_rules,
                           captured_event_rules,
                           capture_call_rules,
                           captured_wait_rules,
                           destroyed_handle_rules,
                           library_surrounding_rules,
                           missing_handle_rules,
                           matrix_rules,
                           transform_rules,
                           generator_rules,
                           compilation_rules,
                           kernel_rules,
                           warning_rules}) {
      for (Rule& rule : list()) all->push_back(std::move(rule));
    }
    return all;
  }();
  return *rules;
}

const std::vector<const Rule*>& rules_for(const Function& function) {
  if (!function.listed()) return rules_for_any(function.interface);
  // Finding them for all functions would hold the first failure up for a sixth of a second.
  static auto& by_function = *new std::map<const Function*, std::vector<const Rule*>>;
  const auto known = by_function.find(&function);
  return known != by_function.end() ? known->second : by_function[&function] = rules_that_apply(function);
}

const std::vector<const Rule*>& rules_for_any(Interface interface) {
  static const auto* const by_interface = [] {
    auto* table = new std::vector<std::vector<const Rule*>>;
    for (int each = 0; each <= static_cast<int>(all_libraries().back().interface); ++each)
      table->push_back(rules_that_apply({"any", Api::unlisted, Api::unlisted, static_cast<Interface>(each)}));
    return table;
  }();
  return (*by_interface)[static_cast<std::size_t>(interface)];
}

std::optional<Finding> predict(const Inquiry& inquiry) {
  for (const Rule* rule : rules_for(*inquiry.call.function)) {
    std::optional<Finding> finding = ask(*rule, inquiry);
    if (finding && finding->cause.certainty == Certainty::Proven) return finding;
  }
  return std::nullopt;
}

Explanation explain(const Inquiry& inquiry) {
  Explanation explanation;
  const std::vector<Cause> beneath = inquiry.beneath ? causes_beneath(inquiry) : std::vector<Cause>();
  for (const Rule* rule : rules_for(*inquiry.call.function)) {
    std::optional<Finding> finding = ask(*rule, inquiry);
    // Only a proven mistake comes before the call beneath, since it names the argument that the program gave.
    if (!finding || (!beneath.empty() && finding->cause.certainty != Certainty::Proven)) continue;
    if (finding->error == inquiry.call.error) {
      explanation.causes.push_back(std::move(finding->cause));
    } else if (finding->cause.certainty == Certainty::Proven) {
      explanation.others.push_back(std::move(*finding));
    }
  }
  explanation.causes.insert(explanation.causes.end(), beneath.begin(), beneath.end());
  std::stable_partition(explanation.causes.begin(), explanation.causes.end(),
                        [](const Cause& cause) { return cause.certainty == Certainty::Proven; });
  return explanation;
}

}  // namespace cuwhy
