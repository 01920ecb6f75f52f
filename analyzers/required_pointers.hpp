// The check that many calls share: a pointer that must not be null.
#pragma once

#include <algorithm>
#include <span>

#include "analyzers/rule.hpp"

namespace cuwhy {

struct RequiredPointer {
  Api api;
  std::string_view parameter;
};

// The first of the call's required pointers that is null.
std::optional<Finding> null_argument(const Inquiry& inquiry, std::span<const RequiredPointer> required);

// For Rule::applies, with a table of RequiredPointer.
template <const auto& kRequired>
bool is_listed(const Function& function) {
  return std::any_of(kRequired.begin(), kRequired.end(),
                     [&](const RequiredPointer& pointer) { return pointer.api == function.api; });
}

template <const auto& kRequired>
Rule null_argument_rule(std::string_view id) {
  return {id, {cudaErrorInvalidValue}, is_listed<kRequired>, [](const Inquiry& inquiry) {
            return null_argument(inquiry, kRequired);
          }};
}

}  // namespace cuwhy
