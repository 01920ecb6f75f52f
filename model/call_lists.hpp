// The lists that a call's pointers lead to, such as a node's dependencies.
//
// A Call only borrows a list's items. Like Call::text they last while the call is handled, so never read them from a
// remembered call. call.has("from[]") is false for a list that is empty, unreadable or too long, and in older traces.
#pragma once

#include <span>

#include "model/call.hpp"

namespace cuwhy {

// Two such lists still fit in a line of a trace.
inline constexpr std::uint64_t kLongestList = 1 << 16;

// Empty where the list was not recorded.
std::span<const Address> items_of(const Call& call, const Field& list);
std::span<const Address> items_of(const Call& call, std::string_view path);

// The length that the call gives for a list; 0 for one that is too long to record.
std::size_t length_to_record(const Call& call, const Capture& list);
// `list` is one of the call's own captures, and `items` has length_to_record of them.
void lend_items(Call& call, const Capture& list, const Address* items);

}  // namespace cuwhy
