// Folds the reports of many processes into one, a report at a time.
#pragma once

#include <map>

#include "reports/report.hpp"

namespace cuwhy {

class Merger {
 public:
  // `part` may itself be a merged report.
  void add(Report part);
  Report finish() &&;

 private:
  void add_failures(Report& part);
  void add_setting(const Report& part);

  Report merged_;
  bool empty_ = true;
  std::multimap<std::string, std::size_t> failure_indices_;  // by what makes two failures the same
};

}  // namespace cuwhy
