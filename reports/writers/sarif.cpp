#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/text.hpp"
#include "reports/json/model.hpp"
#include "reports/programs.hpp"
#include "reports/wording.hpp"
#include "reports/writers/formats.hpp"
#include "version.hpp"

namespace cuwhy {
namespace {

constexpr const char* kRootId = "%SRCROOT%";

// In a message, braces make a placeholder and "[text](target)" makes a link.
std::string escaped(std::string_view raw, bool in_link = false) {
  std::string text;
  for (const char letter : printable(raw)) {
    if (letter == '{' || letter == '}') text += letter;
    if (letter == '(' && text.ends_with(']')) text += ' ';
    if (in_link && (letter == '[' || letter == ']' || letter == '\\')) text += '\\';
    text += letter;
  }
  return text;
}

Json message(std::string_view text) { return {{"text", escaped(text)}}; }

// A report spells a byte that is not UTF-8 as \xNN, and the URI must name the file with that byte.
std::string uri_path(std::string_view path) {
  std::string uri;
  for (std::size_t at = 0; at < path.size(); ++at) {
    auto byte = static_cast<unsigned char>(path[at]);
    if (path.substr(at).starts_with("\\x") && at + 4 <= path.size()) {
      const auto spelled = parse_hex("0x" + std::string(path.substr(at + 2, 2)));
      if (spelled && *spelled >= 0x80) {
        byte = *spelled;
        at += 3;
      }
    }
    const bool plain = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') ||
                       std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

// A file URI may have no ".." in it, and only the file system knows where one leads after a symbolic link.
std::string without_dots(const std::filesystem::path& file) {
  std::error_code error;
  const bool climbs = std::find(file.begin(), file.end(), "..") != file.end();
  const std::filesystem::path resolved = climbs ? std::filesystem::weakly_canonical(file, error) : file;
  return (error ? file : resolved).lexically_normal().string();
}

// Null for a path that names no file.
Json artifact(const std::string& file, const SourceTree& sources) {
  if (const auto relative = sources.relative_path(file); relative && !relative->empty()) {
    return {{"uri", uri_path(*relative)}, {"uriBaseId", kRootId}};
  }
  if (!file.starts_with('/')) return nullptr;
  const std::string path = without_dots(file.substr(std::min(file.find_first_not_of('/'), file.size()) - 1));
  return {{"uri", "file://" + uri_path(path)}};
}

Json location(const Site& site, const SourceTree& sources) {
  Json json = Json::object();
  if (Json file = artifact(site.file, sources); !file.is_null()) {
    json["physicalLocation"]["artifactLocation"] = std::move(file);
    if (site.line > 0) json["physicalLocation"]["region"]["startLine"] = site.line;
  } else if (Json binary = artifact(site.module, sources); !binary.is_null()) {
    json["physicalLocation"]["artifactLocation"] = std::move(binary);
    json["physicalLocation"]["address"]["absoluteAddress"] = site.offset;
  }
  if (!site.function.empty()) {
    json["logicalLocations"].push_back({{"fullyQualifiedName", printable(site.function)}, {"kind", "function"}});
  }
  return json;
}

// GitHub requires a file for each result. With none for the site, the program is the nearest that is known.
Json primary_location(const Failure& failure, const Report& report, const SourceTree& sources) {
  Json json = location(main_site(failure), sources);
  if (json.contains("physicalLocation")) return json;
  Json program = artifact((failure.processes.empty() ? report.process : failure.processes.front()).executable, sources);
  if (program.is_null()) program = {{"uri", "unknown"}, {"uriBaseId", kRootId}};
  json["physicalLocation"]["artifactLocation"] = std::move(program);
  return json;
}

// A result's message and its related locations, which GitHub shows only where the message links to them.
struct Explanation {
  void add(std::string_view sentence) {
    if (!sentence.empty()) lines.push_back(escaped(sentence));
  }

  void add(std::string_view sentence, const Site& site, const SourceTree& sources) {
    std::string place = site.known() ? escaped(place_text(site)) : "";
    if (Json json = location(site, sources); json.contains("physicalLocation")) {
      place = fmt::format("[{}]({})", escaped(place_text(site), true), related.size() + 1);
      json["id"] = related.size() + 1;
      if (!sentence.empty()) json["message"] = message(sentence);
      related.push_back(std::move(json));
    }
    lines.push_back(with_remark(escaped(sentence), place));
  }

  std::vector<std::string> lines;
  Json related = Json::array();
};

Explanation explain(const Failure& failure, const Programs& programs, const SourceTree& sources) {
  const bool likely = !failure.causes.empty() && failure.causes.front().certainty == Certainty::Likely;
  Explanation explanation;
  explanation.add(fmt::format("{}{}: {}", headline(failure), likely ? ", likely because" : "", why_text(failure)));
  if (const std::string origin = programs.origin(failure); !origin.empty()) explanation.add("In " + origin + ".");
  explanation.add(failure.text);
  if (const std::optional<InKernel>& inside = failure.in_kernel) {
    if (!failure.is_kernels_own()) explanation.add("That call reported it.", failure.site, sources);
    explanation.add(fmt::format("At {}{}.", kernel_site_text(*inside), threads_text(*inside)));
    for (const Site& caller : inside->callers) explanation.add("Called by " + caller.function + ".", caller, sources);
    explanation.add("Launched" + configuration_text(*inside) + ".", inside->launch_site, sources);
  }
  for (const Cause& cause : failure.causes) {
    if (&cause != failure.causes.data()) {
      explanation.add((cause.certainty == Certainty::Proven ? "Also: " : "Or: ") + cause.summary);
    }
    for (const Evidence& evidence : cause.evidence)
      explanation.add(evidence.text, evidence.site.value_or(Site{}), sources);
    if (!cause.fix.empty()) explanation.add("Fix: " + cause.fix);
  }
  for (const Sighting& sighting : failure.seen_at) {
    const std::string ending = sighting.note.empty() ? "." : ": " + sighting.note;
    explanation.add("Seen again by " + sighting.api + ending, sighting.site, sources);
  }
  for (const std::string& caveat : caveats(failure)) explanation.add("Note: " + caveat);
  return explanation;
}

// FNV-1a, which is the same in every build, as std::hash need not be.
std::string digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

// They leave out lines, addresses and values, which change from build to build. Failures that are otherwise alike are
// numbered in the order of their lines.
std::vector<std::string> fingerprints(const std::vector<Failure>& failures, const SourceTree& sources) {
  std::vector<std::size_t> order(failures.size());
  std::iota(order.begin(), order.end(), 0);
  const auto site_at = [&](std::size_t index) -> const Site& {
    return failures[index].in_kernel ? failures[index].in_kernel->site : failures[index].site;
  };
  const auto position = [&](std::size_t index) { return std::pair(site_at(index).line, site_at(index).offset); };
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t left, std::size_t right) { return position(left) < position(right); });
  std::vector<std::string> prints(failures.size());
  std::map<std::string, int> seen;
  for (const std::size_t index : order) {
    const Failure& failure = failures[index];
    const Site& site = site_at(index);
    const std::string file =
        sources.relative_path(site.file).value_or(std::string(base_name(site.file.empty() ? site.module : site.file)));
    const std::string hash =
        digest(valid_utf8(join({rule_name(failure), failure.api, failure.error.name, site.function, file}, "\n")));
    prints[index] = fmt::format("{}:{}", hash, ++seen[hash]);
  }
  return prints;
}

// GitHub reads only primaryLocationLineHash. Its upload action derives that from a line in the repository, and warns
// of any other value, so ours stands in only where there is no such line.
Json partial_fingerprints(const std::string& fingerprint, const Json& primary) {
  Json json = {{"cuwhyFailure/v1", fingerprint}};
  const Json& place = primary.at("physicalLocation");
  if (!place.contains("region") || !place.at("artifactLocation").contains("uriBaseId")) {
    json["primaryLocationLineHash"] = fingerprint;
  }
  return json;
}

Json descriptor(const std::string& id, const std::string& title, const std::string& meaning, const std::string& help,
                std::string_view level = "error") {
  return {{"id", printable(id)},
          {"shortDescription", message(title)},
          {"fullDescription", message(meaning)},
          {"help", message(help)},
          {"defaultConfiguration", {{"level", level}}}};
}

Json rule_descriptor(const Failure& failure) {
  const std::string id = rule_name(failure);
  if (failure.causes.empty() && failure.injected) {
    return descriptor(id, "A CUDA call failed: injected on request",
                      "cuwhy made a CUDA call fail, to test how the program handles that.",
                      "Run without --inject or CUWHY_INJECT to see the program's own failures.");
  }
  if (failure.causes.empty()) {
    return descriptor(id, "A CUDA call failed: no cause was found",
                      "A CUDA call failed, and none of cuwhy's rules accounts for the error.",
                      "The text, HTML and JSON reports show the calls before it, and what the driver logged.");
  }
  std::string title = id.substr(id.find('.') + 1);
  std::replace(title.begin(), title.end(), '-', ' ');
  const std::string help = fmt::format("For the mistake and its repair, run: cuwhy explain {}", id);
  if (failure.is_finding()) {
    return descriptor(id, "A mistake for which no CUDA call fails: " + title,
                      fmt::format("cuwhy's rule {} found it. Each result has the program's own values and a fix.", id),
                      help, name_of(failure.severity));
  }
  return descriptor(id, "A CUDA call failed: " + title,
                    fmt::format("A CUDA call failed, and cuwhy's rule {} accounts for the error. Each result has the "
                                "program's own values and a fix.",
                                id),
                    help);
}

// GitHub ignores suppressions, and a healthy run must not fail its check.
std::string_view level_of(const Failure& failure) {
  if (!failure.handled.empty()) return "note";
  return failure.severity == Severity::Warning && !failure.strict ? "warning" : "error";
}

Json result(const Failure& failure, std::size_t rule_index, const Programs& programs, const SourceTree& sources) {
  Explanation explanation = explain(failure, programs, sources);
  Json json = {{"ruleId", printable(rule_name(failure))},
               {"ruleIndex", rule_index},
               {"level", level_of(failure)},
               {"message", {{"text", join(explanation.lines, "\n")}}},
               {"relatedLocations", std::move(explanation.related)},
               {"occurrenceCount", std::max<std::uint64_t>(failure.count, 1)},
               {"suppressions", Json::array()}};
  if (failure.suppressed) json["suppressions"].push_back(Json::object({{"kind", "external"}}));
  if (failure.suppressed && !failure.handled.empty())
    json["suppressions"][0]["justification"] = printable(failure.handled);
  Json frames = Json::array();
  for (const Site& site : failure.stack) {
    if (site.known()) frames.push_back(Json::object({{"location", location(site, sources)}}));
  }
  if (!frames.empty()) json["stacks"].push_back(Json::object({{"frames", std::move(frames)}}));
  json["properties"] = {{"api", failure.api},
                        {"error", failure.is_finding() ? Json() : Json(failure.error.name)},
                        {"injected", failure.injected},
                        {"programs", programs.of(failure)}};
  if (failure.in_kernel) json["properties"]["kernel"] = printable(failure.in_kernel->kernel);
  if (!failure.causes.empty()) {
    json["properties"]["certainty"] = failure.causes.front().certainty == Certainty::Proven ? "proven" : "likely";
  }
  return json;
}

Json invocation(const Report& report, const Programs& programs, const SourceTree& sources) {
  Json notifications = Json::array();
  for (const Gap& gap : report.gaps) {
    Json notification = {{"level", "warning"},
                         {"message", message("Not checked: " + gap_sentence(programs.named(gap)))}};
    if (gap.site && gap.site->known()) notification["locations"].push_back(location(*gap.site, sources));
    notifications.push_back(std::move(notification));
  }
  for (const std::string& note : notes_of(report))
    notifications.push_back({{"level", "note"}, {"message", message(note)}});
  return {{"executionSuccessful", report.verdict() != Verdict::Inconclusive},
          {"toolExecutionNotifications", std::move(notifications)}};
}

}  // namespace

std::string report_sarif(const Report& report, const SourceTree& sources) {
  const Programs programs(report);
  Json rules = Json::array();
  Json results = Json::array();
  std::map<std::string, std::size_t> rule_indices;
  const std::vector<std::string> prints = fingerprints(report.failures, sources);
  for (const Failure& failure : report.failures) {
    const auto [rule, added] = rule_indices.emplace(rule_name(failure), rules.size());
    if (added) rules.push_back(rule_descriptor(failure));
    Json json = result(failure, rule->second, programs, sources);
    Json primary = primary_location(failure, report, sources);
    json["partialFingerprints"] = partial_fingerprints(prints[results.size()], primary);
    json["locations"].push_back(std::move(primary));
    results.push_back(std::move(json));
  }
  Json run;
  run["tool"]["driver"] = {{"name", "cuwhy"}, {"semanticVersion", kVersion}, {"rules", std::move(rules)}};
  run["originalUriBaseIds"][kRootId]["uri"] = "file://" + uri_path(sources.root());
  run["invocations"].push_back(invocation(report, programs, sources));
  run["columnKind"] = "unicodeCodePoints";
  run["results"] = std::move(results);
  run["properties"] = {{"verdict", name_of(report.verdict())},
                       {"mode", report.simulated ? "simulated" : "real"},
                       {"calls", report.calls}};
  Json log = {{"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
              {"version", "2.1.0"}};
  log["runs"].push_back(std::move(run));
  return json_text(log, 2) + '\n';
}

}  // namespace cuwhy
