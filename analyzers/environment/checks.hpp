// The rules of this family, by file.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

std::vector<Rule> driver_rules();
std::vector<Rule> startup_rules();
std::vector<Rule> device_rules();
std::vector<Rule> sharing_rules();

// A rule about a driver that cannot start. cudaGetLastError and the version calls meet that failure in only some
// runtimes, so for them the rule is asked once they have failed.
template <std::optional<Finding> (*kCheck)(const Inquiry&)>
Rule startup_rule(std::string_view id, std::vector<cudaError> errors) {
  return {id, std::move(errors), can_fail, [](const Inquiry& inquiry) -> std::optional<Finding> {
            if (!inquiry.call.failed() && !starts_driver(*inquiry.call.function)) return std::nullopt;
            return kCheck(inquiry);
          }};
}

}  // namespace cuwhy
