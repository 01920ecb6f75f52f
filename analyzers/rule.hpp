// What a rule is, and what it may look at.
#pragma once

#include <optional>
#include <vector>

#include "model/cause.hpp"
#include "model/facts.hpp"
#include "model/state.hpp"

namespace cuwhy {

// One call, put to the rules. The State is as it was before the call.
//
// A rule is asked before a simulated call and after a real one that failed, and must answer the same both times. So it
// reads neither results (call.made) nor call.error, unless it only explains: see Finding::likely.
struct Inquiry {
  const Call& call;
  const State& state;
  Facts& facts;
  // The thread's last few calls, oldest first, without their lists. Only a failure has them, so they prove nothing.
  std::span<const Call* const> recent = {};
  // For a library's call, the one inside it whose error it has taken on.
  const Call* beneath = nullptr;
  // A call concerns one image, which several rules look at. Each probe of it reads all of its PTX.
  mutable std::optional<std::optional<ImageFact>> probed_image = {};

  const Device* device() const { return facts.device(call.device); }
  // Empty where the limit is unknown, and a rule then stays silent.
  std::optional<std::int64_t> limit(cudaDeviceAttr attribute) const;
  // The devices that the program sees; 0 where that is unknown.
  int device_count() const;
  // Whether the program has devices, and `ordinal` is certainly none of them.
  bool lacks_device(int ordinal) const;
  // A simulator sees every call, so what the State lacks does not exist.
  bool simulated() const;
  // 11080 for 11.8.
  int runtime_version() const { return call.runtime_version; }
  Site site_of(const Origin& origin) const { return cuwhy::site_of(origin, facts); }
};

// A rule's answer. Summaries, evidence and fixes are sentences that start in lower case and end with a full stop.
struct Finding {
  cudaError error = cudaSuccess;
  Cause cause;

  // The facts force this very error.
  static Finding proven(cudaError error, std::string summary);
  // The facts point to it. It never fails a simulated call, so it may build on call.error.
  static Finding likely(cudaError error, std::string summary);

  Finding& because(std::string text);
  // Writers add the place: "array#1 came from cudaMallocArray (frame.cu:38)."
  Finding& because(std::string text, const Site& site);
  // The slip that may lie behind the numbers, worded as a guess.
  Finding& guess(std::string text);
  Finding& fix(std::string text);
  Finding& drawn(Figure figure);
};

// The commonest finding.
inline Finding invalid(std::string summary, std::string fix) {
  return Finding::proven(cudaErrorInvalidValue, std::move(summary)).fix(std::move(fix));
}

struct Rule {
  std::string_view id;
  std::vector<cudaError> errors;  // all that it can find, over the runtime versions
  bool (*applies)(const Function& function);
  std::optional<Finding> (*check)(const Inquiry& inquiry);
  // For a rule of the driver's or a library's, what it gives in that API's names.
  std::vector<std::string_view> statuses = {};
};

// For Rule::applies: every call that returns an error or a status.
inline bool can_fail(const Function& function) { return function.returns == Returns::Error; }

// For Rule::applies: means<op::Release>.
template <class... Op>
bool means(const Function& function) {
  return can_be<Op...>(function.api);
}

// For Rule::applies: calls<Api::cudaFree, Api::cudaFreeAsync>.
template <Api... kApis>
bool calls(const Function& function) {
  return ((function.api == kApis) || ...);
}

}  // namespace cuwhy
