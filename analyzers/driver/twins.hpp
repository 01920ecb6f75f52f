// What lets the runtime's rules explain the driver's calls.
#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

// Whether a rule of the runtime's is about a check that the driver makes, and so holds for its twins of those calls.
bool holds_for_driver(const Rule& rule);
// For a function or a constant of the runtime's. Any other word stays as it is.
std::string_view drivers_word(std::string_view word);
// Gives it the driver's error, and the driver's names for functions and constants.
void put_in_drivers_words(Finding& finding, const Call& call);
void put_in_drivers_words(Cause& cause);
// For a rule of the driver's own.
Rule driver_rule(std::string_view id, std::vector<cudaError> errors, bool (*applies)(const Function&),
                 std::optional<Finding> (*check)(const Inquiry&));

// Of a field that no operation has a member for. Empty where it was not read, or an older trace lacks it.
std::optional<std::uint64_t> value_of(const Call& call, std::string_view path);

// For a mistake whose outcome the manual leaves open. It explains any failure, and makes a simulated call a gap.
inline Finding doubtful(const Inquiry& inquiry, std::string summary) {
  return Finding::likely(is_lasting(inquiry.call.error) ? cudaSuccess : inquiry.call.error, std::move(summary));
}

}  // namespace cuwhy
