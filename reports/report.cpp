#include "reports/report.hpp"

#include <algorithm>

namespace cuwhy {

Verdict Report::verdict() const {
  if (std::any_of(failures.begin(), failures.end(), [](const Failure& failure) { return !failure.suppressed; })) {
    return Verdict::Failed;
  }
  return gaps.empty() && calls > 0 ? Verdict::Clean : Verdict::Inconclusive;
}

std::string_view name_of(Verdict verdict) {
  if (verdict == Verdict::Clean) return "clean";
  return verdict == Verdict::Failed ? "failed" : "inconclusive";
}

}  // namespace cuwhy
