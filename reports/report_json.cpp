#include "reports/report_json.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "model/input_error.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

constexpr std::array<std::string_view, 3> kFigureKinds{"rectangle", "range", "targets"};
constexpr std::array<std::string_view, 2> kCertainties{"proven", "likely"};
constexpr std::array<std::string_view, 3> kVerdicts{"clean", "failed", "inconclusive"};

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json arguments_json(const std::string& text) {
  Json parsed = Json::parse(valid_utf8(text), nullptr, false);
  return parsed.is_object() ? parsed : Json::object();
}

// Null for a member that is missing or null. It then keeps its default, which lets later releases add members.
const Json* member(const Json& json, const char* key) {
  if (!json.is_object()) {
    throw InputError(fmt::format("an object with \"{}\" is expected, not {}", key, json.type_name()));
  }
  const auto found = json.find(key);
  return found == json.end() || found->is_null() ? nullptr : &*found;
}

template <class Value>
void read(const Json& json, const char* key, Value& value) {
  const Json* found = member(json, key);
  if (!found) return;
  if constexpr (std::is_unsigned_v<Value> && !std::is_same_v<Value, bool>) {
    if (!found->is_number_unsigned()) throw InputError(fmt::format("\"{}\" is not a whole number from 0", key));
  }
  try {
    found->get_to(value);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    throw InputError(fmt::format("in \"{}\", {}", key, reason.substr(reason.find("] ") + 2)));
  }
}

template <class Value>
void read(const Json& json, const char* key, std::optional<Value>& value) {
  if (member(json, key)) read(json, key, value.emplace());
}

template <class Value>
void require(const Json& json, const char* key, Value& value) {
  if (!member(json, key)) throw InputError(fmt::format("\"{}\" is missing", key));
  read(json, key, value);
}

template <class Enum>
Enum read_choice(const Json& json, const char* key, std::span<const std::string_view> names) {
  std::string name;
  require(json, key, name);
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw InputError(fmt::format("\"{}\" cannot be \"{:.40}\"", key, name));
  return static_cast<Enum>(found - names.begin());
}

// As an item of a list that is a member of the report.
std::string indented(std::string_view text) {
  constexpr std::string_view kNewLine = "\n    ";
  std::string lines(kNewLine);
  for (const char letter : text) lines += letter == '\n' ? kNewLine : std::string_view(&letter, 1);
  return lines;
}

std::string read_arguments(const Json& json) {
  const Json* arguments = member(json, "arguments");
  return arguments ? json_text(*arguments) : "{}";
}

}  // namespace

// These are found by argument-dependent lookup, which does not look into an unnamed namespace.

void to_json(Json& json, const Process& process) {
  json = {{"pid", process.pid},
          {"host", text_or_null(process.host)},
          {"executable", text_or_null(process.executable)},
          {"rank", or_null(process.rank)}};
  if (!process.run.empty()) json["run"] = process.run;
  if (!process.simulated_gpu.empty()) json["simulated_gpu"] = process.simulated_gpu;
}

void from_json(const Json& json, Process& process) {
  read(json, "pid", process.pid);
  read(json, "host", process.host);
  read(json, "executable", process.executable);
  read(json, "rank", process.rank);
  read(json, "run", process.run);
  read(json, "simulated_gpu", process.simulated_gpu);
}

void to_json(Json& json, const RuntimeInfo& runtime) {
  json = {{"version", runtime.version}, {"linkage", runtime.linkage}, {"module", text_or_null(runtime.module)}};
}

void from_json(const Json& json, RuntimeInfo& runtime) {
  read(json, "version", runtime.version);
  read(json, "linkage", runtime.linkage);
  read(json, "module", runtime.module);
}

void to_json(Json& json, const Gap& gap) {
  json = {{"kind", gap.kind}, {"text", gap.text}, {"site", or_null(gap.site)}, {"count", gap.count}};
}

void from_json(const Json& json, Gap& gap) {
  require(json, "kind", gap.kind);
  read(json, "text", gap.text);
  read(json, "site", gap.site);
  read(json, "count", gap.count);
}

static void to_json(Json& json, const ErrorCode& error) { json = {{"name", error.name}, {"code", error.code}}; }

static void from_json(const Json& json, ErrorCode& error) {
  require(json, "name", error.name);
  read(json, "code", error.code);
}

static void to_json(Json& json, const Sighting& sighting) {
  json = sighting.site;
  json["api"] = sighting.api;
  json["note"] = text_or_null(sighting.note);
  json["count"] = sighting.count;
}

static void from_json(const Json& json, Sighting& sighting) {
  from_json(json, sighting.site);
  read(json, "api", sighting.api);
  read(json, "note", sighting.note);
  read(json, "count", sighting.count);
}

static void to_json(Json& json, const RecentCall& call) {
  json = {{"api", call.api},
          {"arguments", arguments_json(call.arguments)},
          {"text", call.text},
          {"error", call.error},
          {"site", call.site}};
}

static void from_json(const Json& json, RecentCall& call) {
  require(json, "api", call.api);
  call.arguments = read_arguments(json);
  read(json, "text", call.text);
  read(json, "error", call.error);
  read(json, "site", call.site);
}

static void to_json(Json& json, const Evidence& evidence) {
  json = {{"text", evidence.text}, {"site", or_null(evidence.site)}, {"guess", evidence.guess}};
}

static void from_json(const Json& json, Evidence& evidence) {
  require(json, "text", evidence.text);
  read(json, "site", evidence.site);
  read(json, "guess", evidence.guess);
}

static void to_json(Json& json, const Figure& figure) {
  json = {{"kind", kFigureKinds.at(static_cast<std::size_t>(figure.kind))},
          {"bounds_label", figure.bounds_label},
          {"request_label", figure.request_label}};
  if (figure.kind == Figure::Kind::Targets) {
    json["targets"] = figure.targets;
    return;
  }
  json["bounds_width"] = figure.bounds_width;
  json["x"] = figure.x;
  json["width"] = figure.width;
  if (figure.kind == Figure::Kind::Range) return;
  json["bounds_height"] = figure.bounds_height;
  json["y"] = figure.y;
  json["height"] = figure.height;
}

static void from_json(const Json& json, Figure& figure) {
  figure.kind = read_choice<Figure::Kind>(json, "kind", kFigureKinds);
  read(json, "bounds_label", figure.bounds_label);
  read(json, "request_label", figure.request_label);
  read(json, "bounds_width", figure.bounds_width);
  read(json, "bounds_height", figure.bounds_height);
  read(json, "x", figure.x);
  read(json, "y", figure.y);
  read(json, "width", figure.width);
  read(json, "height", figure.height);
  read(json, "targets", figure.targets);
}

static void to_json(Json& json, const Cause& cause) {
  json = {{"rule", cause.rule},
          {"certainty", kCertainties.at(static_cast<std::size_t>(cause.certainty))},
          {"summary", cause.summary},
          {"evidence", cause.evidence},
          {"fix", cause.fix}};
  if (cause.figure) json["figure"] = *cause.figure;
}

static void from_json(const Json& json, Cause& cause) {
  require(json, "rule", cause.rule);
  cause.certainty = read_choice<Certainty>(json, "certainty", kCertainties);
  require(json, "summary", cause.summary);
  read(json, "evidence", cause.evidence);
  read(json, "fix", cause.fix);
  read(json, "figure", cause.figure);
}

static void to_json(Json& json, const Failure& failure) {
  json = {{"api", failure.api},
          {"error", failure.error},
          {"arguments", arguments_json(failure.arguments)},
          {"text", failure.text},
          {"count", failure.count},
          {"suppressed", failure.suppressed},
          {"injected", failure.injected},
          {"crashed", failure.crashed},
          {"after_unrun_kernel", failure.after_unrun_kernel},
          {"thread", failure.thread},
          {"site", failure.site},
          {"causes", failure.causes},
          {"note", text_or_null(failure.note)},
          {"seen_at", failure.seen_at},
          {"stack", failure.stack},
          {"recent_calls", failure.recent_calls},
          {"driver_log", failure.driver_log}};
  if (!failure.processes.empty()) json["processes"] = failure.processes;
}

static void from_json(const Json& json, Failure& failure) {
  require(json, "api", failure.api);
  require(json, "error", failure.error);
  failure.arguments = read_arguments(json);
  read(json, "text", failure.text);
  read(json, "count", failure.count);
  read(json, "suppressed", failure.suppressed);
  read(json, "injected", failure.injected);
  read(json, "crashed", failure.crashed);
  read(json, "after_unrun_kernel", failure.after_unrun_kernel);
  read(json, "thread", failure.thread);
  read(json, "site", failure.site);
  read(json, "causes", failure.causes);
  read(json, "note", failure.note);
  read(json, "seen_at", failure.seen_at);
  read(json, "stack", failure.stack);
  read(json, "recent_calls", failure.recent_calls);
  read(json, "driver_log", failure.driver_log);
  read(json, "processes", failure.processes);
}

static void to_json(Json& json, const Run& run) {
  json = {{"command", run.command},
          {"simulated_gpu", text_or_null(run.simulated_gpu)},
          {"program_status", run.program_status},
          {"timed_out", run.timed_out},
          {"verdict", name_of(run.verdict)},
          {"status", run.status}};
}

static void from_json(const Json& json, Run& run) {
  read(json, "command", run.command);
  read(json, "simulated_gpu", run.simulated_gpu);
  read(json, "program_status", run.program_status);
  read(json, "timed_out", run.timed_out);
  run.verdict = read_choice<Verdict>(json, "verdict", kVerdicts);
  read(json, "status", run.status);
}

namespace {

// Whether the text ends inside its outermost object.
bool ends_too_soon(std::string_view text) {
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = text.find('{'); at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') in_string = !in_string;
    if (in_string && letter == '\\') ++at;
    if (in_string) continue;
    depth += letter == '{' ? 1 : letter == '}' ? -1 : 0;
    if (depth == 0) return false;
  }
  return true;
}

Json parse_whole(std::string_view text) {
  if (trimmed(text).empty()) throw InputError("it is empty");
  if (!trimmed(text).starts_with('{')) throw InputError("it is not a cuwhy report, which is a JSON object");
  try {
    return parse_json(text);
  } catch (const InputError&) {
    if (ends_too_soon(text)) throw InputError(fmt::format("it is cut off after {}", bytes_text(text.size())));
    throw;
  }
}

void check_format(const Json& json) {
  const Json* schema = member(json, "schema");
  const std::string name = schema && schema->is_string() ? schema->get<std::string>() : "";
  int version = 0;
  if (name.starts_with(kReportFormat)) {
    std::from_chars(name.data() + kReportFormat.size(), name.data() + name.size(), version);
  }
  if (version < 1) {
    throw InputError(fmt::format(R"(it is not a cuwhy report: it lacks "schema": "{}1")", kReportFormat));
  }
  if (version > kReportVersion) {
    throw InputError(
        fmt::format("a newer cuwhy wrote it, in format {}; this one reads up to format {}", version, kReportVersion));
  }
}

}  // namespace

std::string report_json(const Report& report) { return ReportWriter().text(report); }

std::string ReportWriter::text(const Report& report) {
  Json json = {{"schema", fmt::format("{}{}", kReportFormat, kReportVersion)},
               {"mode", report.simulated ? "simulated" : "real"},
               {"verdict", name_of(report.verdict())},
               {"complete", report.complete},
               {"calls", report.calls},
               {"process", report.process},
               {"gaps", report.gaps},
               {"notes", report.notes}};
  if (!report.processes.empty()) json["processes"] = report.processes;
  if (!report.runs.empty()) json["runs"] = report.runs;
  json["failures"] = Json::array();
  json["runtimes"] = report.runtimes;
  json["driver"] = report.driver;
  json["devices"] = report.devices;
  std::string text = json_text(json, 2) + '\n';
  if (report.failures.empty()) return text;

  std::string list;
  written_.resize(report.failures.size());
  for (std::size_t index = 0; index < written_.size(); ++index) {
    const Failure& failure = report.failures[index];
    std::uint64_t events = failure.count + (failure.suppressed ? 1 : 0);
    for (const Sighting& sighting : failure.seen_at) events += sighting.count;
    Written& written = written_[index];
    if (written.text.empty() || written.events != events) written = {events, indented(json_text(failure, 2))};
    list += index ? "," : "";
    list += written.text;
  }
  // No string can hold this, since a newline in one is escaped.
  constexpr std::string_view kOpening = "\n  \"failures\": [";
  return text.insert(text.find(kOpening) + kOpening.size(), list + "\n  ");
}

Report parse_report(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const Json json = parse_whole(text);
  check_format(json);
  Report report;
  try {
    report.simulated = read_choice<int>(json, "mode", std::array<std::string_view, 2>{"real", "simulated"}) == 1;
    read(json, "complete", report.complete);
    require(json, "calls", report.calls);
    require(json, "gaps", report.gaps);
    read(json, "notes", report.notes);
    read(json, "process", report.process);
    read(json, "processes", report.processes);
    read(json, "runs", report.runs);
    require(json, "failures", report.failures);
    read(json, "runtimes", report.runtimes);
    read(json, "driver", report.driver);
    read(json, "devices", report.devices);
  } catch (const InputError& error) {
    throw InputError(fmt::format("it is a damaged report: {}", error.what()));
  }
  return report;
}

}  // namespace cuwhy
