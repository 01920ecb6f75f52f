#include "analyzers/slips.hpp"

#include <limits>

#include "model/text.hpp"

namespace cuwhy {

Finding& add_overflow(Finding& finding, std::string_view name, std::uint64_t size) {
  if (static_cast<std::int64_t>(size) >= std::numeric_limits<std::int32_t>::min()) {
    finding.guess(fmt::format("a size of {} would overflow an int to this value; so would a subtraction the wrong way.",
                              bytes_text(static_cast<std::uint32_t>(size))));
  }
  return finding.fix(
      fmt::format("compute {} in size_t from the first factor on, as in size_t(rows) * columns * sizeof(T), and keep "
                  "it in a size_t.",
                  name));
}

std::uint64_t sizeof_factor(std::uint64_t larger, std::uint64_t smaller) {
  if (!smaller || larger % smaller) return 0;
  const std::uint64_t factor = larger / smaller;
  return factor == 2 || factor == 4 || factor == 8 || factor == 12 || factor == 16 ? factor : 0;
}

}  // namespace cuwhy
