// Known failures, from a file that people edit.
#pragma once

#include "reports/report.hpp"

namespace cuwhy {

class Suppressions {
 public:
  // Throws InputError, with the file and the line.
  static Suppressions from_file(const std::string& path);

  // Also notes which entries were used.
  bool match(const Failure& failure);
  // One sentence for each entry that has matched nothing.
  std::vector<std::string> unused() const;
};

}  // namespace cuwhy
