#include "reports/json/parts.hpp"

#include <array>

#include "base/json_members.hpp"

namespace cuwhy {
namespace {

constexpr std::array<std::string_view, 3> kFigureKinds{"rectangle", "range", "targets"};
constexpr std::array<std::string_view, 2> kCertainties{"proven", "likely"};
constexpr std::array<std::string_view, 3> kVerdicts{"clean", "failed", "inconclusive"};
constexpr std::array<std::string_view, 2> kSeverities{"warning", "error"};

Json arguments_json(const std::string& text) {
  return text.starts_with('{') ? parse_json(valid_utf8(text)) : Json::object();
}

std::string read_arguments(const Json& json) {
  const Json* arguments = member(json, "arguments");
  return arguments ? json_text(*arguments) : "{}";
}

}  // namespace

// These are found by argument-dependent lookup, which does not look into an unnamed namespace.

void to_json(Json& json, const Process& process) {
  json = {{"pid", process.pid},
          {"host", or_null(process.host)},
          {"executable", or_null(process.executable)},
          {"rank", or_null(process.rank)}};
  if (!process.run.empty()) json["run"] = process.run;
  if (!process.simulated_gpu.empty()) json["simulated_gpu"] = process.simulated_gpu;
  if (process.run_index) json["run_index"] = *process.run_index;
}

void from_json(const Json& json, Process& process) {
  read(json, "pid", process.pid);
  read(json, "host", process.host);
  read(json, "executable", process.executable);
  read(json, "rank", process.rank);
  read(json, "run", process.run);
  read(json, "simulated_gpu", process.simulated_gpu);
  read(json, "run_index", process.run_index);
}

void to_json(Json& json, const RuntimeInfo& runtime) {
  json = {{"version", runtime.version}, {"linkage", runtime.linkage}, {"module", or_null(runtime.module)}};
}

void from_json(const Json& json, RuntimeInfo& runtime) {
  read(json, "version", runtime.version);
  read(json, "linkage", runtime.linkage);
  read(json, "module", runtime.module);
}

void to_json(Json& json, const Gap& gap) {
  json = {{"kind", gap.kind}, {"text", gap.text}, {"site", or_null(gap.site)}, {"count", gap.count}};
  if (!gap.programs.empty()) json["programs"] = gap.programs;
}

void from_json(const Json& json, Gap& gap) {
  require(json, "kind", gap.kind);
  read(json, "text", gap.text);
  read(json, "site", gap.site);
  read(json, "count", gap.count);
  read(json, "programs", gap.programs);
}

void to_json(Json& json, const KernelCounts& counts) { json = {{"launched", counts.launched}, {"run", counts.run}}; }

void from_json(const Json& json, KernelCounts& counts) {
  require(json, "launched", counts.launched);
  require(json, "run", counts.run);
}

static void to_json(Json& json, const InKernel& inside) {
  json = {{"kernel", inside.kernel},           {"site", inside.site},
          {"callers", inside.callers},         {"ptx_line", or_null(inside.ptx_line)},
          {"block", or_null(inside.block)},    {"thread", or_null(inside.thread)},
          {"threads", inside.threads},         {"address", inside.address ? Json(hex(*inside.address)) : Json()},
          {"launch_site", inside.launch_site}, {"configuration", or_null(inside.configuration)}};
  if (inside.warp) json["warp"] = *inside.warp;
}

static void from_json(const Json& json, InKernel& inside) {
  require(json, "kernel", inside.kernel);
  read(json, "site", inside.site);
  read(json, "callers", inside.callers);
  read(json, "ptx_line", inside.ptx_line);
  read(json, "block", inside.block);
  read(json, "thread", inside.thread);
  read(json, "warp", inside.warp);
  read(json, "threads", inside.threads);
  if (member(json, "address")) {
    inside.address = parse_hex(required<std::string>(json, "address"));
    if (!inside.address) throw InputError("\"address\" is not a hexadecimal number");
  }
  read(json, "launch_site", inside.launch_site);
  read(json, "configuration", inside.configuration);
}

static void to_json(Json& json, const ErrorCode& error) { json = {{"name", error.name}, {"code", error.code}}; }

static void from_json(const Json& json, ErrorCode& error) {
  require(json, "name", error.name);
  read(json, "code", error.code);
}

static void to_json(Json& json, const Sighting& sighting) {
  json = sighting.site;
  json["api"] = sighting.api;
  json["note"] = or_null(sighting.note);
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

void to_json(Json& json, const Cause& cause) {
  json = {{"rule", cause.rule},
          {"certainty", kCertainties.at(static_cast<std::size_t>(cause.certainty))},
          {"summary", cause.summary},
          {"evidence", cause.evidence},
          {"fix", cause.fix}};
  if (cause.figure) json["figure"] = *cause.figure;
}

void from_json(const Json& json, Cause& cause) {
  require(json, "rule", cause.rule);
  cause.certainty = read_choice<Certainty>(json, "certainty", kCertainties);
  require(json, "summary", cause.summary);
  read(json, "evidence", cause.evidence);
  read(json, "fix", cause.fix);
  read(json, "figure", cause.figure);
}

void to_json(Json& json, const Failure& failure) {
  json = failure.is_finding()
             ? Json{{"severity", name_of(failure.severity)}, {"title", failure.title}, {"api", failure.api}}
             : Json{{"api", failure.api}, {"error", failure.error}};
  json.update(Json{{"arguments", arguments_json(failure.arguments)},
                   {"text", failure.text},
                   {"count", failure.count},
                   {"suppressed", failure.suppressed},
                   {"injected", failure.injected},
                   {"crashed", failure.crashed},
                   {"after_unrun_kernel", failure.after_unrun_kernel},
                   {"thread", failure.thread},
                   {"site", failure.site},
                   {"causes", failure.causes},
                   {"note", or_null(failure.note)},
                   {"seen_at", failure.seen_at},
                   {"stack", failure.stack},
                   {"recent_calls", failure.recent_calls},
                   {"driver_log", failure.driver_log}});
  if (!failure.title.empty()) json["title"] = failure.title;
  if (failure.in_kernel) json["in_kernel"] = *failure.in_kernel;
  if (failure.strict) json["strict"] = true;
  if (!failure.handled.empty()) json["handled"] = failure.handled;
  if (!failure.python_stack.empty()) json["python_stack"] = failure.python_stack;
  if (!failure.processes.empty()) json["processes"] = failure.processes;
}

void from_json(const Json& json, Failure& failure) {
  require(json, "api", failure.api);
  if (member(json, "severity")) {
    failure.severity = read_choice<Severity>(json, "severity", kSeverities);
    read(json, "strict", failure.strict);
  } else {
    require(json, "error", failure.error);
  }
  read(json, "title", failure.title);
  read(json, "in_kernel", failure.in_kernel);
  failure.arguments = read_arguments(json);
  read(json, "text", failure.text);
  read(json, "count", failure.count);
  read(json, "suppressed", failure.suppressed);
  read(json, "handled", failure.handled);
  read(json, "injected", failure.injected);
  read(json, "crashed", failure.crashed);
  read(json, "after_unrun_kernel", failure.after_unrun_kernel);
  read(json, "thread", failure.thread);
  read(json, "site", failure.site);
  read(json, "causes", failure.causes);
  read(json, "note", failure.note);
  read(json, "seen_at", failure.seen_at);
  read(json, "stack", failure.stack);
  read(json, "python_stack", failure.python_stack);
  read(json, "recent_calls", failure.recent_calls);
  read(json, "driver_log", failure.driver_log);
  read(json, "processes", failure.processes);
}

void to_json(Json& json, const Run& run) {
  json = {{"command", run.command},
          {"simulated_gpu", or_null(run.simulated_gpu)},
          {"program_status", run.program_status},
          {"timed_out", run.timed_out},
          {"verdict", name_of(run.verdict)},
          {"status", run.status}};
}

void from_json(const Json& json, Run& run) {
  read(json, "command", run.command);
  read(json, "simulated_gpu", run.simulated_gpu);
  read(json, "program_status", run.program_status);
  read(json, "timed_out", run.timed_out);
  run.verdict = read_choice<Verdict>(json, "verdict", kVerdicts);
  read(json, "status", run.status);
}

}  // namespace cuwhy
