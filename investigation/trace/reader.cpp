#include "investigation/trace/reader.hpp"

#include <deque>
#include <map>

#include "base/json_members.hpp"
#include "base/split.hpp"
#include "investigation/settings/trace_limit.hpp"
#include "investigation/trace/aftermath_records.hpp"
#include "investigation/trace/call_reader.hpp"
#include "investigation/trace/records.hpp"
#include "reports/json/parts.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kMostHistories = 4096;
constexpr std::size_t kMostRuntimes = 256;

Occurrence occurrence_in(const Json& record) {
  const std::optional<std::uint64_t> key = parse_hex(required<std::string>(record, "key"));
  if (!key) throw InputError("the finding's key is not a hexadecimal number");
  return {*key, required<std::uint64_t>(record, "launch")};
}

KernelFinding finding_in(const Json& record) {
  auto entry = required<Failure>(record, "finding");
  if (!entry.is_finding() || !entry.in_kernel) throw InputError(R"(the finding lacks "severity" or "in_kernel")");
  return {occurrence_in(record), static_cast<cudaError>(required<std::uint16_t>(record, "fault")), std::move(entry)};
}

class Replay {
 public:
  explicit Replay(const ReplayOptions& options) : options_(options) {
    investigation_.suppress_with([this](const Failure&) { return next_is_suppressed_; });
  }

  void read_header(const Json& record) {
    const int version = format_version(record, kTraceFormat);
    if (version < 1) throw InputError("it is not a cuwhy trace");
    if (version > kTraceVersion) {
      throw InputError(
          fmt::format("a newer cuwhy wrote it, in format {}; this one reads up to format {}", version, kTraceVersion));
    }
    report().simulated = required_member(record, "mode") == "simulated";
    require(record, "process", report().process);
  }

  // A type that it does not know is passed over, which lets later releases add some.
  void read_record(std::string_view line) {
    if (calls_.take(line)) return observe(calls_.call(report().runtimes));
    const Json record = parse_json(line);
    const auto type = required<std::string>(record, "type");
    if (type == "call" || type == "registration" || type == "beneath") {
      throw InputError("the call's line is not plain JSON");
    } else if (type == "fact") {
      facts_.learn(record);
    } else if (type == "runtime") {
      if (report().runtimes.size() == kMostRuntimes)
        throw InputError(fmt::format("it has more than {} runtimes", kMostRuntimes));
      report().runtimes.push_back(required<RuntimeInfo>(record, "runtime"));
    } else if (type == "gap") {
      investigation_.add_gap(required<Gap>(record, "gap"));
    } else if (type == "note") {
      investigation_.add_note(required<std::string>(record, "note"));
    } else if (type == "suppressed") {
      next_is_suppressed_ = true;
    } else if (type == "strict") {
      investigation_.be_strict();
    } else if (type == "finding") {
      investigation_.add_finding(finding_in(record));
    } else if (type == "repeat") {
      investigation_.repeat_finding(occurrence_in(record));
    } else if (type == "kernels") {
      report().kernels = required<KernelCounts>(record, "kernels");
    } else if (type == "fork") {
      investigation_.state().started = calls_.fork();
      investigation_.state().started_before_fork = true;
    } else if (type == "unloaded") {
      investigation_.state().code.skip_modules(required<std::uint64_t>(record, "unloaded"));
    } else if (type == "end") {
      read(record, "exit_status", report().exit_status);
      report().complete = true;
      investigation_.settle_probes(report().exit_status.value_or(0) != 0);
    } else if (type == "header") {
      throw InputError("a second trace starts here; analyze each process's trace by itself");
    } else {
      read_aftermath_record(type, record, aftermath_);
    }
  }

  Report finish(std::uint64_t lines) {
    investigation_.settle_fault();
    const auto is_limit = [](const Gap& gap) { return gap.kind == kTraceLimitGap; };
    if (!report().complete && std::none_of(report().gaps.begin(), report().gaps.end(), is_limit)) {
      investigation_.settle_probes(true);
      investigation_.add_gap(
          {"trace-cut-off", fmt::format("the trace stops after line {}, with no end record: the process "
                                        "died or called exec, or the file was cut.",
                                        lines)});
    }
    Report finished = investigation_.probing().written(std::move(investigation_.current_report()));
    if (options_.conclude) options_.conclude(finished, aftermath_, facts_);
    return finished;
  }

 private:
  Report& report() { return investigation_.report(); }

  void observe(const TracedCall& traced) {
    if (traced.is_beneath) {
      beneath_ = traced.call;
      // Its lists are lent only until the next line.
      if (!traced.lists.empty()) beneath_->kept = 0;
      return;
    }
    std::deque<RawCall>& history = history_of(traced.call.thread);
    const auto recent = [&] {
      History calls;
      for (const RawCall& earlier : history) calls.push_back(&earlier);
      return calls;
    };
    Observed observed{Call(traced.call), traced.stack, recent, traced.crash, traced.kernel_runs};
    std::optional<Call> beneath;
    if (const auto inner = std::exchange(beneath_, std::nullopt); inner && inner->failed() && observed.call.failed()) {
      observed.beneath = &beneath.emplace(*inner);
      beneath->stack = observed.call.stack;
      observed.call.error = inner->error;
    }
    const Call& call = observed.call;
    if (options_.visit) options_.visit(observed, investigation_.state(), facts_);
    investigation_.observe(observed);
    next_is_suppressed_ = false;
    if (!is_programs_call(call)) return;
    ++report().calls;
    if (history.size() == kRecentCalls) history.pop_front();
    history.push_back(call);
  }

  // A trace does not say when a thread ends, so the one that has been silent longest makes room.
  std::deque<RawCall>& history_of(std::uint32_t thread) {
    if (histories_.size() == kMostHistories && !histories_.contains(thread)) {
      histories_.erase(std::min_element(histories_.begin(), histories_.end(), [](const auto& left, const auto& right) {
        return left.second.last_used < right.second.last_used;
      }));
    }
    Thread& history = histories_[thread];
    history.last_used = report().calls;
    return history.calls;
  }

  struct Thread {
    std::uint64_t last_used = 0;
    std::deque<RawCall> calls;
  };

  const ReplayOptions& options_;
  bool next_is_suppressed_ = false;
  CallReader calls_;
  std::optional<RawCall> beneath_;
  std::optional<Aftermath> aftermath_;
  FactLog facts_;
  Investigation investigation_{facts_};
  std::map<std::uint32_t, Thread> histories_;
};

class Lines {
 public:
  explicit Lines(std::istream& in) : in_(in), buffer_(kLongestTraceLine + 1, '\0') {}

  // The next line that is not blank.
  std::optional<std::string_view> next() {
    while (in_.good()) {
      in_.getline(buffer_.data(), static_cast<std::streamsize>(buffer_.size()));
      const auto length = static_cast<std::size_t>(in_.gcount());
      bytes += length;
      ++number;
      if (in_.bad()) throw InputError("it cannot be read");
      if (in_.fail() && !in_.eof())
        throw InputError(fmt::format("line {} is longer than {}", number, bytes_text(kLongestTraceLine)));
      const std::string_view line = without_bom({buffer_.data(), in_.eof() ? length : length - 1});
      if (!trimmed(line).empty()) return line;
    }
    return std::nullopt;
  }

  std::uint64_t number = 0;
  std::uint64_t bytes = 0;

 private:
  std::istream& in_;
  std::string buffer_;
};

Json parse_header(std::string_view line, bool is_last) {
  try {
    return parse_json(line);
  } catch (const InputError& error) {
    if (trimmed(line) == "{")
      throw InputError("it is not a cuwhy trace, which has one JSON object on each line; is it a report?");
    if (line.find(kTraceFormat) == std::string_view::npos) throw InputError("it is not a cuwhy trace");
    if (trimmed(line).find('\r') != std::string_view::npos)
      throw InputError("its lines end in CR; they must end in LF");
    throw InputError(is_last ? "it is cut off in its first line" : fmt::format("in its first line, {}", error.what()));
  }
}

}  // namespace

Report replay_trace(std::istream& trace, const ReplayOptions& options) {
  constexpr std::uint64_t kLinesPerProgress = 4096;
  Lines lines(trace);
  Replay replay(options);
  std::uint64_t last_whole_line = 0;
  while (const auto line = lines.next()) {
    const std::uint64_t number = lines.number;
    try {
      if (last_whole_line == 0) {
        replay.read_header(parse_header(*line, trace.eof()));
      } else {
        replay.read_record(*line);
      }
    } catch (const std::exception& error) {
      if (last_whole_line == 0) throw InputError(error.what());
      // Only the last line can lack its newline, and that is where a crash cuts.
      if (trace.eof()) break;
      const auto* from_library = dynamic_cast<const Json::exception*>(&error);
      throw InputError(fmt::format("line {}: {}", number, from_library ? reason_of(*from_library) : error.what()));
    }
    last_whole_line = number;
    if (options.progress && number % kLinesPerProgress == 0) options.progress(lines.bytes);
  }
  if (last_whole_line == 0) throw InputError("it is empty");
  return replay.finish(last_whole_line);
}

}  // namespace cuwhy
