// Patterns in which * is any text and ? any one character. Unlike fnmatch, it gives [ no meaning, since C++ names hold
// it, and it does not depend on the traced program's locale.
#pragma once

#include <string_view>

namespace cuwhy {

// A backslash makes one of these plain.
inline constexpr std::string_view kEscapable = "*?#\"\\";

bool wildcards_match(std::string_view pattern, std::string_view text);

}  // namespace cuwhy
