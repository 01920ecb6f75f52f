#include "reports/suppressions.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "analyzers/rulebook.hpp"
#include "model/input_error.hpp"
#include "model/text.hpp"
#include "reports/files.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

constexpr std::uint64_t kLargestFile = 1 << 20;
constexpr std::size_t kLongestLine = 4096;
constexpr std::string_view kUnused = "unused suppression ";
constexpr std::string_view kEscapable = "*?#\"\\";
// In the order of Suppressions::Key.
constexpr std::array<std::string_view, 7> kKeys{"rule", "call", "error", "function", "module", "file", "caller"};

// * is any text and ? any one character; a backslash makes them plain.
bool glob_matches(std::string_view pattern, std::string_view text) {
  std::size_t at = 0;
  std::size_t after_star = std::string_view::npos;
  std::size_t retry = 0;
  for (std::size_t position = 0; position < text.size();) {
    const bool more = at < pattern.size();
    const bool escaped =
        at + 1 < pattern.size() && pattern[at] == '\\' && kEscapable.find(pattern[at + 1]) != std::string_view::npos;
    if (more && pattern[at] == '*') {
      after_star = ++at;
      retry = position;
    } else if (more && pattern[at] == '?') {
      ++at;
      while (++position < text.size() && (text[position] & 0xc0) == 0x80) {
      }
    } else if (more && pattern[at + escaped] == text[position]) {
      at += escaped ? 2 : 1;
      ++position;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      position = ++retry;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

// Names are compared as they are shown, which is the same in a live process and in its saved report.
bool name_matches(std::string_view pattern, std::string_view name) {
  return !name.empty() && glob_matches(pattern, printable(name));
}

bool path_matches(const std::string& pattern, std::string_view path) {
  return name_matches(pattern, base_name(path)) ||
         (pattern.find('/') != std::string::npos &&
          (name_matches(pattern, path) || name_matches("*/" + pattern, path)));
}

// The words that a key takes; none where any name will do.
std::vector<std::string> words_for(std::string_view key) {
  std::vector<std::string> words;
  if (key == "rule") {
    for (const Rule& rule : all_rules()) words.emplace_back(rule.id);
  } else if (key == "call") {
    for (const Function& function : all_functions()) words.emplace_back(name_of(function.api));
  } else if (key == "error") {
    words = {"SIGSEGV", "SIGBUS", "SIGABRT", "SIGFPE", "SIGILL"};
    for (const ErrorInfo& error : all_errors()) words.emplace_back(error.name);
  }
  return words;
}

[[noreturn]] void refuse_word(std::string_view typed, std::string_view kind, const std::vector<std::string>& words) {
  throw InputError(fmt::format("there is no {} \"{:.80}\"; did you mean {}?", kind, printable(typed),
                               join(nearest_words(typed, words, 1), "")));
}

// A # starts a comment unless it is inside a word, as in "{lambda()#1}".
std::string_view without_comment(std::string_view line) {
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return trimmed(line.substr(0, at));
  }
  return trimmed(line);
}

std::string_view unquoted(std::string_view value) {
  const bool quoted = value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return quoted ? value.substr(1, value.size() - 2) : value;
}

void check_version(std::string_view value) {
  if (value == "1") return;
  if (value.empty() || value == "0" || value.find_first_not_of("0123456789") != std::string_view::npos) {
    throw InputError(fmt::format("the version must be 1, not \"{:.40}\"", printable(value)));
  }
  throw InputError(fmt::format("the file is of version {:.40}, for a newer cuwhy; this one reads version 1", value));
}

// A pattern that matches just this name, and fits on a line.
std::string literal_pattern(std::string_view name) {
  const std::string shown = printable(name);
  std::string pattern;
  for (const char letter : shown) {
    if (pattern.size() > kLongestLine / 4 && (letter & 0xc0) != 0x80) return pattern + '*';
    if (kEscapable.find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return trimmed(pattern) == pattern && !pattern.starts_with('\'') ? pattern : '"' + pattern + '"';
}

std::string conditions_for(const Failure& failure) {
  std::string text = fmt::format("call = {}\n", literal_pattern(failure.api));
  text += fmt::format("error = {}\n", literal_pattern(failure.error.name));
  if (!failure.causes.empty()) text += fmt::format("rule = {}\n", literal_pattern(failure.causes.front().rule));
  if (!failure.site.function.empty()) text += fmt::format("function = {}\n", literal_pattern(failure.site.function));
  if (!failure.site.module.empty()) {
    // A library's version changes with its releases.
    const std::string_view name = base_name(failure.site.module);
    const std::size_t version = name.find(".so.");
    text += version == std::string_view::npos
                ? fmt::format("module = {}\n", literal_pattern(name))
                : fmt::format("module = {}.so*\n", literal_pattern(name.substr(0, version)));
  }
  return text;
}

}  // namespace

bool Suppressions::Condition::holds(const Failure& failure) const {
  switch (key) {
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
  if (text.find('\0') != std::string_view::npos) {
    throw InputError(fmt::format("{}: it is UTF-16 or binary; a suppression file is UTF-8 text", path));
  }
  Suppressions suppressions;
  suppressions.path_ = path;
  for (int number = 1; !text.empty(); ++number) {
    // Also on later lines, where joining two files leaves one.
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    try {
      suppressions.read_line(text.substr(0, end), number);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}", path, number, error.what()));
    }
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  for (const Entry& entry : suppressions.entries_) {
    if (!entry.conditions.empty()) continue;
    throw InputError(fmt::format("{}:{}: the entry has no condition, and would hide every failure", path, entry.line));
  }
  return suppressions;
}

void Suppressions::read_line(std::string_view line, int number) {
  if (line.size() > kLongestLine) throw InputError(fmt::format("the line is longer than {} bytes", kLongestLine));
  if (trimmed(line).starts_with('[')) {
    const std::size_t close = line.rfind(']');
    if (close == std::string_view::npos) throw InputError("the title lacks its closing ]");
    if (const auto bare = without_comment(line); bare.ends_with(']')) {
      line = bare;
    } else if (without_comment(line.substr(close + 1)).empty()) {
      line = trimmed(line.substr(0, close + 1));
    } else {
      throw InputError("a condition goes on a line of its own, under the title");
    }
    entries_.push_back({std::string(line), number, {}, false});
    return;
  }
  line = without_comment(line);
  if (line.empty()) return;
  const std::size_t separator = line.find_first_of("=:");
  if (separator == std::string_view::npos) {
    throw InputError(fmt::format(R"("[a title]" or "key = value" is expected, not "{:.60}")", printable(line)));
  }
  const std::string key = lower_case(trimmed(line.substr(0, separator)));
  const std::string_view value = unquoted(trimmed(line.substr(separator + 1)));
  if (key == "version") {
    check_version(value);
  } else {
    add_condition(key, value);
  }
}

void Suppressions::add_condition(const std::string& key_name, std::string_view value) {
  const auto* found = std::find(kKeys.begin(), kKeys.end(), key_name);
  if (found == kKeys.end()) {
    std::vector<std::string> keys(kKeys.begin(), kKeys.end());
    keys.emplace_back("version");
    refuse_word(key_name, "key", keys);
  }
  if (entries_.empty()) throw InputError("an entry starts with its title in brackets, such as [free at exit]");
  if (value.empty()) throw InputError(fmt::format("\"{}\" has no value", key_name));
  const auto key = static_cast<Key>(found - kKeys.begin());
  std::vector<Condition>& conditions = entries_.back().conditions;
  if (key != Key::Caller &&
      std::any_of(conditions.begin(), conditions.end(), [&](const Condition& other) { return other.key == key; })) {
    throw InputError(fmt::format("the entry already has \"{}\"; start another with a [title]", key_name));
  }
  const std::vector<std::string> words = words_for(key_name);
  std::string pattern = key <= Key::Error ? lower_case(value) : printable(value);
  const auto fits = [&](const std::string& word) { return glob_matches(pattern, lower_case(word)); };
  if (!words.empty() && std::none_of(words.begin(), words.end(), fits)) refuse_word(value, key_name, words);
  conditions.push_back({key, std::move(pattern)});
}

bool Suppressions::match(const Failure& failure) {
  bool matched = false;
  for (Entry& entry : entries_) {
    const auto holds = [&](const Condition& condition) { return condition.holds(failure); };
    if (std::all_of(entry.conditions.begin(), entry.conditions.end(), holds)) matched = entry.used = true;
  }
  return matched;
}

std::vector<std::string> Suppressions::unused() const {
  std::vector<std::string> sentences;
  for (const Entry& entry : entries_) {
    if (!entry.used) sentences.push_back(fmt::format("{}{} at {}:{}.", kUnused, entry.title, path_, entry.line));
  }
  return sentences;
}

void Suppressions::apply(Report& report) {
  for (Failure& failure : report.failures) failure.suppressed = match(failure);
  std::erase_if(report.notes, names_unused_suppression);
  for (std::string& sentence : unused()) report.notes.push_back(std::move(sentence));
}

bool names_unused_suppression(std::string_view note) { return note.starts_with(kUnused); }

std::string suppression_file(const std::vector<Failure>& failures) {
  std::string text =
      "# Known CUDA failures, for `cuwhy run --suppress FILE`. Keep the entries that are harmless, and say why.\n"
      "# A failure is suppressed when it meets every condition of an entry. Remove a condition, or use * and ?, to\n"
      "# widen it. Keys: rule, call, error, function, module, file, caller.\n"
      "version = 1\n";
  std::set<std::string> written;
  for (const Failure& failure : failures) {
    const std::string conditions = conditions_for(failure);
    if (!written.insert(conditions).second) continue;
    const std::string owner(failure.site.function.empty() ? base_name(failure.site.module) : failure.site.function);
    text += fmt::format("\n[{:.80}{}{:.200}]\n", printable(failure.api), owner.empty() ? "" : " in ", printable(owner));
    text += fmt::format("# {:.200}: {:.600}\n{}", printable(place_text(failure.site)), printable(why_text(failure)),
                        conditions);
  }
  return text;
}

}  // namespace cuwhy
