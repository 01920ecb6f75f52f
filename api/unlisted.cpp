#include "api/unlisted.hpp"

#include <array>
#include <unordered_map>

#include "base/split.hpp"
#include "base/wildcards.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kLongestSymbol = 128;
constexpr Field kFirstArgument[] = {{"first", FieldKind::Handle, sizeof(Address), 0, -1, -1, 0, 0, 0}};

struct Unlisted {
  std::string symbol;
  std::string name;
  Function function{};
};

// Entries are only ever added, and before any call can name them, so readers need no lock.
constinit std::array<const Unlisted*, kMostUnlistedFunctions> made{};

bool has_prefix(std::string_view symbol, std::string_view prefix) {
  return symbol.starts_with(prefix) && symbol.size() > prefix.size() && symbol[prefix.size()] >= 'A' &&
         symbol[prefix.size()] <= 'Z';
}

std::string without_suffixes(std::string name) {
  if (name.ends_with("_ptds") || name.ends_with("_ptsz")) name.resize(name.rfind('_'));
  // cuDNN's versions stay, as its programs spell them out.
  if (const std::size_t at = name.find("_v");
      at + 2 < name.size() && at != std::string::npos && std::isdigit(name[at + 2]) && !name.starts_with("cudnn")) {
    name.erase(at, 3);
  }
  return name;
}

}  // namespace

bool fits_any(std::string_view patterns, std::string_view text) {
  return std::ranges::any_of(split(patterns, ' '),
                             [&](std::string_view pattern) { return wildcards_match(pattern, text); });
}

std::optional<Interface> interface_of(std::string_view symbol) {
  const auto is_in_name = [](unsigned char letter) { return letter < 0x80 && (std::isalnum(letter) || letter == '_'); };
  // A large program has a million symbols, and nearly all end here.
  if (!symbol.starts_with("cu") && !symbol.starts_with('n')) return std::nullopt;
  if (symbol.size() > kLongestSymbol || !std::ranges::all_of(symbol, is_in_name)) return std::nullopt;
  if (has_prefix(symbol, "cu")) return Interface::Driver;
  for (const Library& library : all_libraries()) {
    if (has_prefix(symbol, library.prefix) && !fits_any(library.others, symbol)) return library.interface;
  }
  return std::nullopt;
}

bool may_name_unlisted(std::string_view pattern) {
  std::string name(pattern);
  std::ranges::replace_if(
      name, [](char letter) { return letter == '*' || letter == '?'; }, 'X');
  return interface_of(name).has_value();
}

const Function* function_named(std::string_view symbol) {
  const Function* listed = find_function(symbol, kNewestKnownRuntime);
  return listed ? listed : unlisted_function(symbol);
}

const Function* unlisted_function(std::string_view symbol) {
  static auto* const by_symbol = new std::unordered_map<std::string_view, const Function*>;
  if (const auto found = by_symbol->find(symbol); found != by_symbol->end()) return found->second;
  const std::optional<Interface> interface = interface_of(symbol);
  const std::size_t index = by_symbol->size();
  if (!interface || index == made.size()) return nullptr;

  auto* entry = new Unlisted{std::string(symbol), without_suffixes(std::string(symbol))};
  entry->function = {.symbol = entry->symbol,
                     .api = fits_any(question_patterns(), symbol) ? Api::unlistedQuestion : Api::unlisted,
                     .named = static_cast<Api>(kApiCount + index),
                     .interface = *interface,
                     .last_version = kNewestKnownRuntime,
                     .size = kRegisterWords * sizeof(Address)};
  if (entry->function.of_library()) entry->function.fields = kFirstArgument;
  made[index] = entry;
  return (*by_symbol)[entry->symbol] = &entry->function;
}

std::string_view name_of(Api api) {
  const auto index = static_cast<std::size_t>(api);
  return index < kApiCount ? api_names()[index] : made[index - kApiCount]->name;
}

}  // namespace cuwhy
