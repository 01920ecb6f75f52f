#include "reports/trace_reader.hpp"

#include <bit>
#include <charconv>
#include <deque>
#include <nlohmann/json.hpp>

#include "model/input_error.hpp"
#include "model/text.hpp"
#include "reports/call_json.hpp"
#include "reports/report_json.hpp"
#include "reports/trace_records.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kDeepestStack = 256;
constexpr std::size_t kMostHistories = 4096;
constexpr std::size_t kMostRuntimes = 256;

const std::string& text_in(const Json& value) { return value.get_ref<const std::string&>(); }

Address address_in(const Json& value) {
  const auto address = parse_hex(text_in(value));
  if (!address) throw InputError("an address is not a hexadecimal number");
  return *address;
}

std::uint64_t named_value(const Enumeration& names, std::string_view text) {
  std::uint64_t value = 0;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find('|'));
    const auto named = names.value_of(part);
    const auto number = part == "0" ? 0 : parse_hex(part);
    if (!named && !number) throw InputError(fmt::format("'{}' is no {}", part.substr(0, 80), names.name));
    value |= named ? static_cast<std::uint64_t>(*named) : *number;
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return value;
}

const Json* member_at(const Json& arguments, std::string_view path) {
  const Json* value = &arguments;
  while (!path.empty()) {
    const std::string name(path.substr(0, path.find('.')));
    const auto found = value->find(name);
    if (found == value->end()) return nullptr;
    value = &*found;
    path.remove_prefix(std::min(name.size() + 1, path.size()));
  }
  return value->is_object() ? &value->at(std::string(kAddressMember)) : value;
}

void read_field(Call& call, const Field& field, const Json& value) {
  if (field.kind == FieldKind::String) {
    call.text = text_in(value).c_str();
  } else if (field.kind == FieldKind::Words) {
    const std::size_t count = std::min(value.size(), kKeptKernelArguments);
    call.set(field, count);
    for (std::size_t index = 0; index < count; ++index) {
      const Address word = address_in(value.at(index));
      std::memcpy(&call.bytes[field.offset + (index + 1) * sizeof word], &word, sizeof word);
    }
  } else if (value.is_string()) {
    call.set(field, field.enumeration >= 0 ? named_value(all_enumerations()[field.enumeration], text_in(value))
                                           : address_in(value));
  } else if (field.kind == FieldKind::Float) {
    call.set(field, std::bit_cast<std::uint32_t>(value.get<float>()));
  } else if (value.is_number_integer()) {
    call.set(field, value.get<std::uint64_t>());
  } else {
    throw InputError(fmt::format("the argument {} is not a whole number", field.path));
  }
}

std::vector<Address> read_stack(const Json& record, Stack& innermost) {
  const Json& frames = record.at("stack");
  if (frames.size() > kDeepestStack) throw InputError(fmt::format("a stack has more than {} frames", kDeepestStack));
  std::vector<Address> stack;
  for (const Json& frame : frames) stack.push_back(address_in(frame));
  innermost.depth = std::min(stack.size(), Stack::kDepth);
  std::copy_n(stack.begin(), innermost.depth, innermost.addresses.begin());
  return stack;
}

const Function& function_in(const Json& record, int runtime_version) {
  const std::string& symbol = text_in(record.at(record.contains("symbol") ? "symbol" : "api"));
  const Function* function = find_function(symbol, runtime_version);
  if (!function) throw InputError(fmt::format("this cuwhy does not know the function '{}'", symbol.substr(0, 80)));
  return *function;
}

class Replay {
 public:
  explicit Replay(const ReplayOptions& options) : options_(options) {
    investigation_.suppress_with([this](const Failure&) { return next_is_suppressed_; });
  }

  void read_header(const Json& record) {
    const auto schema = record.find("schema");
    if (schema == record.end() || !schema->is_string() || !text_in(*schema).starts_with(kTraceFormat)) {
      throw InputError("it is not a cuwhy trace");
    }
    if (*schema != fmt::format("{}{}", kTraceFormat, kTraceVersion)) {
      throw InputError(fmt::format("its format, {}, is newer than this cuwhy reads ({}{})",
                                   text_in(*schema).substr(0, 40), kTraceFormat, kTraceVersion));
    }
    report().simulated = record.at("mode") == "simulated";
    report().process = record.at("process").get<Process>();
  }

  // A type that it does not know is passed over, which lets later releases add some.
  void read(const Json& record) {
    const std::string& type = text_in(record.at("type"));
    if (type == "call" || type == "registration") {
      read_call(record);
    } else if (type == "fact") {
      facts_.learn(record);
    } else if (type == "runtime") {
      if (report().runtimes.size() == kMostRuntimes)
        throw InputError(fmt::format("it has more than {} runtimes", kMostRuntimes));
      report().runtimes.push_back(record.at(type).get<RuntimeInfo>());
    } else if (type == "gap") {
      investigation_.add_gap(record.at(type).get<Gap>());
    } else if (type == "note") {
      investigation_.add_note(text_in(record.at(type)));
    } else if (type == "suppressed") {
      next_is_suppressed_ = true;
    } else if (type == "fork") {
      read_fork(record.at(type));
    } else if (type == "end") {
      report().complete = true;
    } else if (type == "header") {
      throw InputError("a second trace starts here; analyze each process's trace by itself");
    }
  }

  Report finish(std::uint64_t lines) {
    if (!report().complete) {
      investigation_.add_gap(
          {"trace-cut-off", fmt::format("the trace stops after line {}, with no end record: the process "
                                        "died or called exec, or the file was cut.",
                                        lines)});
    }
    return std::move(investigation_.current_report());
  }

 private:
  Report& report() { return investigation_.report(); }

  void read_fork(const Json& fork) {
    Origin started{function_in(fork, 0).api, fork.at("thread").get<std::uint32_t>()};
    read_stack(fork, started.stack);
    investigation_.state().started = started;
    investigation_.state().started_before_fork = true;
  }

  void read_call(const Json& record) {
    Call call{};
    const auto runtime = record.at("runtime").get<std::size_t>();
    if (runtime >= report().runtimes.size()) throw InputError("the call names a runtime that the trace has not listed");
    call.runtime = runtime;
    call.runtime_version = report().runtimes[runtime].version;
    call.function = &function_in(record, call.runtime_version);
    call.thread = record.at("thread").get<std::uint32_t>();
    call.device = record.at("device").get<std::int16_t>();
    call.injected = record.value("injected", false);
    call.not_simulated = record.value("not_simulated", false);
    call.after_unrun_kernel = record.value("after_unrun_kernel", false);
    if (record.contains("error"))
      call.error = error_from_code(record.at("error").at("code").get<int>(), call.runtime_version);
    if (record.contains("returned")) call.returned = address_in(record.at("returned"));
    const Json& arguments = record.at("arguments");
    for (const Field& field : call.function->fields) {
      const bool extra = field.capture >= 0 && call.function->captures[field.capture].role == CaptureRole::Extra;
      if (extra) call.set(field, 0);
      if (const Json* value = member_at(arguments, field.path)) read_field(call, field, *value);
    }
    const std::vector<Address> stack = read_stack(record, call.stack);
    observe(call, stack, record.value("crash", ""));
  }

  void observe(const Call& call, std::span<const Address> stack, const std::string& crash) {
    if (options_.visit) options_.visit(call, investigation_.state(), facts_);
    std::deque<Call>& history = history_of(call.thread);
    const auto recent = [&] {
      RecentCalls calls;
      for (const Call& earlier : history) calls.push_back(&earlier);
      return calls;
    };
    investigation_.observe({call, stack, recent, crash});
    next_is_suppressed_ = false;
    if (!is_programs_call(call)) return;
    ++report().calls;
    if (history.size() == kRecentCalls) history.pop_front();
    history.push_back(call);
  }

  // A trace does not say when a thread ends, so the one that has been silent longest makes room.
  std::deque<Call>& history_of(std::uint32_t thread) {
    if (histories_.size() == kMostHistories && !histories_.contains(thread)) {
      histories_.erase(std::min_element(histories_.begin(), histories_.end(), [](const auto& left, const auto& right) {
        return left.second.last_used < right.second.last_used;
      }));
    }
    History& history = histories_[thread];
    history.last_used = report().calls;
    return history.calls;
  }

  struct History {
    std::uint64_t last_used = 0;
    std::deque<Call> calls;
  };

  const ReplayOptions& options_;
  bool next_is_suppressed_ = false;
  FactLog facts_;
  Investigation investigation_{facts_};
  std::map<std::uint32_t, History> histories_;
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
      std::string_view line(buffer_.data(), in_.eof() ? length : length - 1);
      if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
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

Json parse_header(std::string_view line) {
  try {
    return parse_json(line);
  } catch (const InputError&) {
    if (trimmed(line) == "{")
      throw InputError("it is not a cuwhy trace, which has one JSON object on each line; is it a report?");
    throw InputError(line.find(kTraceFormat) == std::string_view::npos ? "it is not a cuwhy trace"
                                                                       : "it is cut off in its first line");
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
        replay.read_header(parse_header(*line));
      } else {
        replay.read(parse_json(*line));
      }
    } catch (const std::exception& error) {
      if (last_whole_line == 0) throw InputError(error.what());
      // Only the last line can lack its newline, and that is where a crash cuts.
      if (trace.eof()) break;
      throw InputError(fmt::format("line {}: {}", number, valid_utf8(std::string_view(error.what()).substr(0, 300))));
    }
    last_whole_line = number;
    if (options.progress && number % kLinesPerProgress == 0) options.progress(lines.bytes);
  }
  if (last_whole_line == 0) throw InputError("it is empty");
  return replay.finish(last_whole_line);
}

}  // namespace cuwhy
