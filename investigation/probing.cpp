#include "investigation/probing.hpp"

#include "model/copy.hpp"

namespace cuwhy {
namespace {

bool computes(const Call& call) {
  return is_librarys_work(*call.function) || is_launch(call.api()) || call.api() == Api::cudaGraphLaunch;
}

// What a program does once it has its answer. Releases and waits may be its way out.
bool is_work(const Call& call) {
  return computes(call) || call.has_trait(Trait::Allocates) || is_copy_or_fill(call.api()) || call.is<op::LoadCode>() ||
         is_one_of(call.api(), {Api::cuInit, Api::cuMemCreate, Api::nvrtcCompileProgram});
}

bool is_question(const Call& call) { return call.has_trait(Trait::Question) && !is_work(call); }

// Whether the program's own code cannot have meant it.
bool is_missed_by_executable(const Call& call, const Failure& failure) {
  // A program may ask what a pointer is last of all.
  const bool asks_of_pointer = call.api() == Api::cuPointerGetAttribute && call.error == cudaErrorInvalidValue;
  return !is_question(call) || (!failure.causes.empty() && !asks_of_pointer);
}

// Where there is no other way to the same end.
bool needs_retry(const Call& call, bool by_executable) {
  if (call.api() == Api::nvrtcCompileProgram) return by_executable;
  if (const auto* lookup = call.as_if<op::UseCode>()) return by_executable && !lookup->size_place.field;
  if (call.has_trait(Trait::MakesHandle)) return true;
  // A library may take another algorithm, or other arguments.
  const bool has_other_ways = call.error == cudaErrorNotSupported || call.error == cudaErrorMemoryAllocation ||
                              (call.function->of_library() && call.error == cudaErrorInvalidValue);
  return (computes(call) || is_copy_or_fill(call.api())) && !has_other_ways;
}

}  // namespace

bool lasts(const RawCall& call) {
  // A later cuInit ends that.
  const bool not_started = call.function->of_driver() && call.error == cudaErrorInitializationError;
  return is_lasting(call.error) && (!not_started || call.api() == Api::cuInit);
}

std::string_view how_probe_is_handled(const Call& call, const Failure& failure, bool by_executable) {
  if (call.function->of_runtime() || call.api() == Api::cuInit || failure.crashed || lasts(call)) return "";
  if (is_question(call)) return kAnswered;
  if (call.has_trait(Trait::Question) || call.error == cudaErrorNotSupported) return kWentOn;
  const bool has_wrong_argument = call.error == cudaErrorInvalidValue && !failure.causes.empty() &&
                                  failure.causes.front().certainty == Certainty::Proven;
  return by_executable || has_wrong_argument ? "" : kWentOn;
}

void let_count(Failure& probe) {
  probe.suppressed = false;
  probe.handled.clear();
}

void Probing::failed(const Call& call, std::size_t index, const Failure& failure, bool by_executable) {
  // A thread can end with one open.
  constexpr std::size_t kMostOpen = 4096;
  // Libraries ask what each pointer is.
  if (!by_executable && call.is<op::QueryMemory>() && call.error != cudaErrorDeviceUninitialized) return;
  if (open_.size() == kMostOpen) open_.erase(open_.begin());
  open_[{call.thread, index}] = {call.named(), is_question(call),
                                 is_work(call) || (by_executable && is_missed_by_executable(call, failure)),
                                 needs_retry(call, by_executable)};
}

void Probing::succeeded(const Call& call) {
  std::erase_if(open_, [&](const auto& entry) {
    const Open& open = entry.second;
    const bool is_own = entry.first.first == call.thread;
    if (is_own && open.function == call.named()) return true;
    if (open.needs_retry || !is_work(call)) return false;
    // A copy may only save what there is, on the way out.
    return open.is_question || (is_own && !is_copy_or_fill(call.api()));
  });
}

bool Probing::awaits(std::uint32_t thread) const {
  const auto first = open_.lower_bound({thread, 0});
  return first != open_.end() && first->first.first == thread;
}

bool Probing::has_open_attempt() const {
  return std::ranges::any_of(open_, [](const auto& entry) { return !entry.second.is_question; });
}

std::set<std::size_t> Probing::take_standing(bool process_failed) {
  std::set<std::size_t> standing;
  for (const auto& [key, open] : std::exchange(open_, {})) {
    if (process_failed || open.counts_anyway) standing.insert(key.second);
  }
  return standing;
}

Report Probing::written(Report report) const {
  for (const auto& [key, open] : open_) {
    if (!open.is_question) let_count(report.failures[key.second]);
  }
  std::erase_if(report.failures, [](const Failure& failure) { return failure.handled == kAnswered; });
  return report;
}

}  // namespace cuwhy
