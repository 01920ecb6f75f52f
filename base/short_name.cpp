#include "base/short_name.hpp"

#include <algorithm>

namespace cuwhy {

std::string short_name(std::string_view function) {
  constexpr std::size_t kLongestName = 80;
  if (function.size() <= kLongestName) return std::string(function);
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    if (letter == '>' && depth > 0) --depth;
    if (depth == 0) name += letter;
    if (letter == '<' && !name.ends_with("operator<") && !name.ends_with("operator<<") && depth++ == 0) name += "...";
  }
  // A lambda's name has the parameters of each function around it.
  const std::size_t lambda = name.find("::{lambda");
  const std::size_t namespaces = name.rfind("(anonymous namespace)::", lambda);
  const std::size_t parameters = name.find('(', namespaces == std::string::npos ? 0 : namespaces + 1);
  if (name.size() <= kLongestName || lambda == std::string::npos) return name;
  return name.substr(0, std::min(parameters, lambda)) + "::{lambda}";
}

}  // namespace cuwhy
