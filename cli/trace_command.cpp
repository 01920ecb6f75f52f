// cuwhy trace: a saved trace, a line for each call.
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <set>

#include "api/unlisted.hpp"
#include "base/input_error.hpp"
#include "base/split.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/inputs.hpp"
#include "cli/outputs.hpp"
#include "investigation/describe.hpp"
#include "model/call_text.hpp"
#include "reports/wording.hpp"
#include "reports/writers/terminal.hpp"

namespace cuwhy {
namespace {

bool is_named(const Function& function, const std::string& pattern) {
  return fnmatch(pattern.c_str(), std::string(name_of(function.named)).c_str(), FNM_CASEFOLD) == 0 ||
         function.symbol == pattern;
}

void require_function(const std::string& pattern) {
  if (may_name_unlisted(pattern)) return;
  std::set<std::string> names;
  for (const Function& function : all_functions()) {
    if (is_named(function, pattern)) return;
    names.emplace(name_of(function.named));
  }
  throw InputError(fmt::format("--call: no function is called {}; did you mean {}?", pattern,
                               nearest_words(pattern, {names.begin(), names.end()}, 1).front()));
}

std::vector<std::string> patterns_in(const std::vector<std::string>& lists) {
  std::vector<std::string> patterns;
  for (const std::string& list : lists) {
    for (const std::string_view pattern : comma_list(list)) require_function(patterns.emplace_back(pattern));
  }
  return patterns;
}

std::string result_text(const Observed& observed) {
  const Call& call = observed.call;
  if (!observed.crash.empty()) return fmt::format(" crashed with {}", observed.crash);
  if (call.function->returns == Returns::Error || call.failed()) return " = " + name_of(call.status());
  // The other values are texts and structures, whose addresses say nothing.
  return call.function->returns == Returns::Value && call.function->internal() ? " = " + hex(call.returned) : "";
}

class TraceCommand : public Command {
 public:
  std::string name() const override { return "trace"; }
  std::string summary() const override { return "Print a saved trace, a line for each call"; }
  std::string examples() const override {
    return "  cuwhy trace app.jsonl | less\n"
           "  cuwhy trace app.jsonl --failures\n"
           "  cuwhy trace app.jsonl --call 'cudaMemcpy*' --call cudaMalloc,cudaFree\n"
           "  cuwhy trace app.jsonl --count";
  }

  std::vector<Option> options() override {
    return {{"-Z,--failures", &only_failures_, "Only the calls that failed"},
            {"-e,--call", &patterns_, "Only these calls; takes * and ?, commas, and repeats", "NAME"},
            {"-c,--count", &count_, "Print how often each function was called, and how often it failed"},
            {"--all", &all_, "Also the calls of nvcc's generated code, such as those that register kernels"},
            {"TRACE", &path_, "From `cuwhy run --trace` or CUWHY_TRACE; - is standard input", "", true}};
  }

  int run() override {
    patterns_ = patterns_in(patterns_);
    // Progress would get in among the lines, also through a pager.
    const Report report = load_trace(
        path_, count_,
        {[this](const Observed& observed, const State& state, Facts& facts) { visit(observed, state, facts); }});
    if (count_) print_counts();
    std::fflush(stdout);
    for (const Failure& failure : report.failures) {
      if (failure.crashed) print_to_stderr(message_text(headline(failure) + " at " + site_text(failure.site)));
    }
    for (const Gap& gap : report.gaps) print_to_stderr(gap_text(gap, TerminalStyle::for_descriptor(STDERR_FILENO)));
    return 0;
  }

 private:
  struct Tally {
    std::uint64_t calls = 0;
    std::uint64_t failures = 0;
  };

  void visit(const Observed& observed, const State& state, Facts& facts) {
    const Call& call = observed.call;
    const bool failed = (call.failed() && !is_routine(call)) || !observed.crash.empty();
    const auto [known, is_new] = named_.try_emplace(call.function);
    if (is_new)
      known->second =
          std::ranges::any_of(patterns_, [&](const std::string& each) { return is_named(*call.function, each); });
    const bool named = known->second;
    if ((only_failures_ && !failed) || (!patterns_.empty() && !named)) return;
    // The fault that --sync pins on a launch is shown, but is no second call.
    const bool counts = all_ || is_programs_call(call) || (named && call.function->internal());
    if (!counts && (call.function->internal() || !failed)) return;
    if (count_) {
      tallies_[call.named()].calls += counts ? 1 : 0;
      tallies_[call.named()].failures += failed ? 1 : 0;
      return;
    }
    std::string line = fmt::format("[{}] {}{}", call.thread, call_text(call, state), result_text(observed));
    if (call.injected) line += " (injected)";
    if (call.not_simulated) line += " (not simulated)";
    if (const Site site = user_site(call.stack.frames(), facts); site.known()) line += " at " + place_text(site);
    std::printf(failed && colour_ ? "\x1b[1;31m%s\x1b[0m\n" : "%s\n", printable(line).c_str());
  }

  void print_counts() const {
    std::vector<std::pair<Api, Tally>> rows(tallies_.begin(), tallies_.end());
    std::stable_sort(rows.begin(), rows.end(),
                     [](const auto& left, const auto& right) { return left.second.calls > right.second.calls; });
    const auto print = [](const auto& calls, const auto& failures, std::string_view name) {
      std::puts(fmt::format("{:>10}  {:>8}  {}", calls, failures, name).c_str());
    };
    print("calls", "failed", "function");
    Tally total;
    for (const auto& [api, tally] : rows) {
      print(tally.calls, tally.failures, name_of(api));
      total = {total.calls + tally.calls, total.failures + tally.failures};
    }
    print(total.calls, total.failures, "total");
  }

  std::string path_;
  std::vector<std::string> patterns_;
  bool only_failures_ = false;
  bool count_ = false;
  bool all_ = false;
  bool colour_ = TerminalStyle::for_descriptor(STDOUT_FILENO).colour;
  std::map<const Function*, bool> named_;
  std::map<Api, Tally> tallies_;
};

const Registration<TraceCommand> registration;

}  // namespace
}  // namespace cuwhy
