// The functions of the driver and the libraries that have no row. Each gets a Function when it is first met.
#pragma once

#include "api/table.hpp"

namespace cuwhy {

inline constexpr std::size_t kMostUnlistedFunctions = 16384;

// Of the driver or a library, by its prefix. Empty for any other symbol, and for a function that returns no status.
std::optional<Interface> interface_of(std::string_view symbol);
// Its row, or else a Function whose `api` is Api::unlisted or unlistedQuestion, and whose `named` is past those. A
// library's has its first argument, which is mostly a handle, as its one field.
// Null where it has no interface, and past the limit. Only one thread may call it at a time.
const Function* function_named(std::string_view symbol);
// The same, even if it has a row: an older trace may be from before that.
const Function* unlisted_function(std::string_view symbol);

// Whether a user's pattern, with * and ?, starts as the name of such a function does.
bool may_name_unlisted(std::string_view pattern);

// Whether the text fits one of the patterns, which have spaces between.
bool fits_any(std::string_view patterns, std::string_view text);
std::string_view question_patterns();

}  // namespace cuwhy
