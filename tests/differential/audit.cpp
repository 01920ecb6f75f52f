// Replays traces, and sets the runtime's answer to each call beside the rules'.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <tuple>

#include "analyzers/rulebook.hpp"
#include "api/lists.hpp"
#include "base/input_error.hpp"
#include "base/text.hpp"
#include "investigation/trace/reader.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

constexpr const char* kUsage = R"(usage: audit [--json] [--samples N] [--all-calls] [--likely] TRACE...
A TRACE of - is standard input. Generated calls are those that cudaGetLastError follows; --all-calls judges every call.
  proven       it failed, and the first proven finding has this error
  likely       it failed, and only a likely finding has this error
  wrong_error  it failed, and the first proven finding has another error
  missed       it failed with no cause
  false        it succeeded, and a rule proves a failure (counted over all calls)
  undeclared   a finding's error is not in its Rule::errors (counted over all calls)
It shows N calls of each disagreement, and with --likely of each likely cause too.
Exit status: 0 with no false or undeclared finding and 99% of failures proven or likely, else 1; 2 for bad input.
)";

enum class Outcome : std::uint8_t { False, Undeclared, WrongError, Missed, Likely, Proven, Succeeded };
constexpr std::array kOutcomeNames{"false", "undeclared", "wrong_error", "missed", "likely", "proven", "succeeded"};

struct Options {
  bool json = false;
  bool all_calls = false;
  bool likely = false;
  std::size_t samples = 3;
  std::vector<std::string> traces;
};

struct Judgement {
  Outcome outcome = Outcome::Succeeded;
  Api api{};
  cudaError error = cudaSuccess;
  std::string rule;
  cudaError rule_error = cudaSuccess;
  std::string sample;

  auto key() const { return std::tuple(outcome, api, error, rule, rule_error); }
};

struct Group {
  std::uint64_t count = 0;
  std::vector<std::string> samples;
};

std::string describe_memory(const Field& field, Address pointer, const State& state) {
  const Allocation* allocation = pointer ? state.memory.find(pointer) : nullptr;
  if (!allocation) return "";
  return fmt::format("\n        {}: {} bytes into {} of {} bytes, pitch {}, flags {}", field.path,
                     pointer - allocation->address, allocation->live() ? "an allocation" : "a released allocation",
                     allocation->size, allocation->pitch, hex(allocation->flags));
}

std::string describe_array(const Field& field, Address handle, const State& state) {
  const Array* array = state.arrays.find(handle);
  if (!array) return "";
  return fmt::format("\n        {}: {}, flags {}{}", field.path, shape_text(*array), hex(array->flags),
                     array->live() ? "" : ", released");
}

std::string describe_list(const Call& call, const Field& field) {
  std::vector<std::string> items;
  for (const Address item : items_of(call, field)) items.push_back(hex(item));
  return fmt::format("\n        {}: {}", field.path, join(items, " "));
}

// The call, and the objects behind its arguments.
std::string describe(const Call& call, const State& state) {
  std::string text = call_text(call, state);
  if (call.function->per_thread_stream) text += " [per-thread stream]";
  for (const Field& field : call.function->fields) {
    if (!call.has(field)) continue;
    if (field.kind == FieldKind::Pointer) text += describe_memory(field, call.value(field), state);
    if (field.kind == FieldKind::List) text += describe_list(call, field);
    if (field.kind == FieldKind::Array) text += describe_array(field, call.value(field), state);
  }
  return text;
}

bool declares(std::string_view rule_id, const Call& call, cudaError error) {
  return std::ranges::any_of(rules_for(*call.function), [&](const Rule* rule) {
    return rule->id == rule_id && std::ranges::count(rule->errors, error) > 0;
  });
}

class Audit {
 public:
  explicit Audit(const Options& options) : options_(options) {}

  void replay(std::istream& trace) {
    last_calls_.clear();
    replay_trace(trace, {.visit = [this](const Observed& observed, const State& state, Facts& facts) {
                   visit({observed.call, state, facts});
                 }});
  }

  bool passed() const {
    return generated_ && !total(Outcome::False) && !total(Outcome::Undeclared) && explained() * 100 >= failed() * 99;
  }

  void print_json() const {
    std::string text = fmt::format(R"({{"calls": {}, "generated": {}, "failed": {})", calls_, generated_, failed());
    for (std::size_t i = 0; i < totals_.size(); ++i) text += fmt::format(R"(, "{}": {})", kOutcomeNames[i], totals_[i]);
    std::puts((text + "}").c_str());
  }

  void print_text() const {
    for (const auto& [key, group] : groups_) {
      const auto& [outcome, api, error, rule, rule_error] = key;
      std::cout << fmt::format("{} x{}: {} gave {}", kOutcomeNames[index(outcome)], group.count, name_of(api),
                               error_name(error, api));
      if (!rule.empty()) std::cout << fmt::format("; {} says {}", rule, error_name(rule_error, api));
      std::cout << '\n';
      for (const std::string& sample : group.samples) std::cout << "    " << sample << '\n';
    }
    std::cout << fmt::format("{} calls, {} generated, {} of them failed:", calls_, generated_, failed());
    for (std::size_t i = 0; i < index(Outcome::Succeeded); ++i) {
      std::cout << fmt::format(" {} {},", totals_[i], kOutcomeNames[i]);
    }
    std::cout << fmt::format(" {} of {} explained\n", explained(), failed());
  }

 private:
  static std::size_t index(Outcome outcome) { return static_cast<std::size_t>(outcome); }
  std::uint64_t total(Outcome outcome) const { return totals_[index(outcome)]; }
  std::uint64_t explained() const { return total(Outcome::Proven) + total(Outcome::Likely); }
  std::uint64_t failed() const { return explained() + total(Outcome::WrongError) + total(Outcome::Missed); }

  void visit(const Inquiry& inquiry) {
    const Call& call = inquiry.call;
    if (call.function->internal() || call.function->returns != Returns::Error) return;
    ++calls_;
    if (call.api() == Api::cudaPeekAtLastError) return;
    if (call.api() == Api::cudaGetLastError) {
      if (const auto last = last_calls_.extract(call.thread)) count_generated(last.mapped());
      return;
    }
    const Judgement judgement = judge(inquiry);
    if (judgement.outcome == Outcome::False) count(judgement);
    if (options_.all_calls) {
      count_generated(judgement);
    } else {
      last_calls_[call.thread] = judgement;
    }
  }

  Judgement judge(const Inquiry& inquiry) {
    const Call& call = inquiry.call;
    const bool call_failed = call.failed() && !is_routine(call);
    std::optional<Finding> finding = predict(inquiry);
    Judgement judgement{.api = call.named(), .error = call.error};
    if (finding && finding->error == call.error) {
      judgement.outcome = call_failed ? Outcome::Proven : Outcome::Succeeded;
    } else if (finding) {
      judgement.outcome = call_failed ? Outcome::WrongError : Outcome::False;
    } else if (call_failed) {
      const std::vector<Cause> causes = explain(inquiry).causes;
      judgement.outcome = causes.empty() ? Outcome::Missed : Outcome::Likely;
      if (!causes.empty()) finding = Finding{call.error, causes.front()};
    }
    if (finding) {
      judgement.rule = finding->cause.rule;
      judgement.rule_error = finding->error;
    }
    const bool undeclared = finding && !declares(judgement.rule, call, finding->error);
    if (judgement.outcome < Outcome::Proven || undeclared) {
      judgement.sample = fmt::format("call {}: {}", calls_, describe(call, inquiry.state));
      if (finding) judgement.sample += "\n        rule: " + finding->cause.summary;
    }
    if (undeclared) {
      Judgement remark = judgement;
      remark.outcome = Outcome::Undeclared;
      count(remark);
    }
    return judgement;
  }

  void count_generated(const Judgement& judgement) {
    ++generated_;
    if (judgement.outcome != Outcome::False) count(judgement);
  }

  void count(const Judgement& judgement) {
    ++totals_[index(judgement.outcome)];
    if (judgement.outcome >= (options_.likely ? Outcome::Proven : Outcome::Likely)) return;
    Group& group = groups_[judgement.key()];
    if (group.count++ < options_.samples) group.samples.push_back(judgement.sample);
  }

  const Options& options_;
  std::uint64_t calls_ = 0;
  std::uint64_t generated_ = 0;
  std::array<std::uint64_t, kOutcomeNames.size()> totals_{};
  std::map<std::uint32_t, Judgement> last_calls_;  // by thread
  std::map<decltype(Judgement().key()), Group> groups_;
};

Options parse_options(const std::vector<std::string>& words) {
  Options options;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--json") {
      options.json = true;
    } else if (*word == "--all-calls") {
      options.all_calls = true;
    } else if (*word == "--likely") {
      options.likely = true;
    } else if (*word == "--samples" && word + 1 != words.end()) {
      options.samples = std::strtoul((++word)->c_str(), nullptr, 10);
    } else if (word->starts_with("--")) {
      throw InputError(kUsage);
    } else {
      options.traces.push_back(*word);
    }
  }
  if (options.traces.empty()) throw InputError(kUsage);
  return options;
}

int run(const Options& options) {
  Audit audit(options);
  for (const std::string& path : options.traces) {
    std::ifstream file(path == "-" ? "/dev/stdin" : path);
    if (!file) throw InputError("cannot read " + path);
    audit.replay(file);
  }
  options.json ? audit.print_json() : audit.print_text();
  return audit.passed() ? 0 : 1;
}

}  // namespace
}  // namespace cuwhy

int main(int argc, char** argv) {
  try {
    return cuwhy::run(cuwhy::parse_options({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "audit: %s\n", error.what());
    return 2;
  }
}
