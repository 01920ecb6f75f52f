#include "reports/suppressions.hpp"

#include <algorithm>

#include "model/input_error.hpp"
#include "model/text.hpp"
#include "reports/files.hpp"
#include "reports/wildcards.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

constexpr std::uint64_t kLargestFile = 1 << 20;
constexpr std::string_view kUnused = "unused suppression ";

// Names are compared as they are shown, which is the same in a live process and in its saved report.
bool name_matches(std::string_view pattern, std::string_view name) {
  return !name.empty() && wildcards_match(pattern, printable(name));
}

bool path_matches(const std::string& pattern, std::string_view path) {
  return name_matches(pattern, base_name(path)) ||
         (pattern.find('/') != std::string::npos &&
          (name_matches(pattern, path) || name_matches("*/" + pattern, path)));
}

bool holds(const SuppressionCondition& condition, const Failure& failure) {
  using Key = SuppressionCondition::Key;
  const std::string& pattern = condition.pattern;
  switch (condition.key) {
    case Key::Rule:
      return !failure.causes.empty() && name_matches(pattern, lower_case(failure.causes.front().rule));
    case Key::Call:
      return name_matches(pattern, lower_case(failure.api));
    case Key::Error:
      return name_matches(pattern, lower_case(failure.error.name));
    case Key::Function:
      return name_matches(pattern, failure.site.function);
    case Key::Module:
      return path_matches(pattern, failure.site.module);
    case Key::File:
      return path_matches(pattern, failure.site.file);
    case Key::Caller:
      return std::any_of(failure.stack.begin(), failure.stack.end(),
                         [&](const Site& frame) { return name_matches(pattern, frame.function); });
  }
  return false;
}

}  // namespace

Suppressions Suppressions::from_file(const std::string& path) {
  std::string text;
  try {
    text = read_regular_file(path, kLargestFile);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot read the suppression file {}: {}", path, error.what()));
  }
  return from_text(text, path);
}

Suppressions Suppressions::from_text(std::string_view text, const std::string& path) {
  Suppressions suppressions;
  suppressions.path_ = path;
  suppressions.entries_ = parse_suppression_file(text, path);
  return suppressions;
}

bool Suppressions::match(const Failure& failure) {
  bool matched = false;
  const auto is_met = [&](const SuppressionCondition& condition) { return holds(condition, failure); };
  for (SuppressionEntry& entry : entries_) {
    if (std::all_of(entry.conditions.begin(), entry.conditions.end(), is_met)) matched = entry.used = true;
  }
  return matched;
}

std::vector<std::string> Suppressions::unused() const {
  std::vector<std::string> sentences;
  for (const SuppressionEntry& entry : entries_) {
    if (!entry.used) sentences.push_back(fmt::format("{}{} at {}:{}.", kUnused, entry.title, path_, entry.line));
  }
  return sentences;
}

void Suppressions::apply(Report& report) {
  for (Failure& failure : report.failures) failure.suppressed = match(failure) || !failure.handled.empty();
  std::erase_if(report.notes, names_unused_suppression);
  for (std::string& sentence : unused()) report.notes.push_back(std::move(sentence));
}

bool names_unused_suppression(std::string_view note) { return note.starts_with(kUnused); }

}  // namespace cuwhy
