#include "investigation/trace/aftermath_records.hpp"

#include "api/unlisted.hpp"
#include "base/json_members.hpp"
#include "investigation/trace/records.hpp"
#include "reports/json/parts.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kMostRecords = 1 << 20;

Json hex_list(std::span<const std::uint64_t> words) {
  Json list = Json::array();
  for (const std::uint64_t word : words) list.push_back(hex(word));
  return list;
}

std::vector<std::uint64_t> hex_list_in(const Json& json, const char* key) {
  std::vector<std::uint64_t> words;
  for (const std::string& text : required<std::vector<std::string>>(json, key)) {
    const std::optional<std::uint64_t> word = parse_hex(text);
    if (!word) throw InputError(fmt::format("\"{}\" holds what is not a hexadecimal number", key));
    words.push_back(*word);
  }
  return words;
}

Api api_called(const std::string& name) {
  for (const Function& function : all_functions()) {
    if (name_of(function.named) == name) return function.named;
  }
  const Function* unlisted = function_named(name);
  if (!unlisted) throw InputError(fmt::format("this cuwhy does not know the function '{:.80}'", name));
  return unlisted->named;
}

template <class Item>
void add(std::vector<Item>& items, Item item) {
  if (items.size() == kMostRecords)
    throw InputError(fmt::format("it has more than {} records of one kind", kMostRecords));
  items.push_back(std::move(item));
}

}  // namespace

static void to_json(Json& json, const Origin& origin) {
  json = {{"api", name_of(origin.api)},
          {"thread", origin.thread},
          {"serial", origin.serial},
          {"stack", hex_list(origin.stack.frames())}};
}

static void from_json(const Json& json, Origin& origin) {
  origin.api = api_called(required<std::string>(json, "api"));
  require(json, "thread", origin.thread);
  require(json, "serial", origin.serial);
  origin.stack.keep(hex_list_in(json, "stack"));
}

static void to_json(Json& json, const PendingLaunch& launch) {
  json = {{"kernel", or_null(launch.kernel)},
          {"origin", launch.origin},
          {"graph_launch", or_null(launch.graph_launch)},
          {"grid", launch.grid},
          {"block", launch.block},
          {"shared_bytes", launch.shared_bytes},
          {"words", hex_list(launch.words)},
          {"waited_for", launch.waited_for}};
}

static void from_json(const Json& json, PendingLaunch& launch) {
  read(json, "kernel", launch.kernel);
  require(json, "origin", launch.origin);
  read(json, "graph_launch", launch.graph_launch);
  require(json, "grid", launch.grid);
  require(json, "block", launch.block);
  read(json, "shared_bytes", launch.shared_bytes);
  launch.words = hex_list_in(json, "words");
  read(json, "waited_for", launch.waited_for);
}

static void to_json(Json& json, const MemoryObject& object) {
  json = {{"start", hex(object.start)},
          {"size", object.size},
          {"made", or_null(object.made)},
          {"released", or_null(object.released)}};
}

static void from_json(const Json& json, MemoryObject& object) {
  read_hex(json, "start", object.start);
  require(json, "size", object.size);
  require(json, "made", object.made.emplace());
  read(json, "released", object.released);
}

std::string aftermath_lines(const Aftermath& aftermath) {
  std::string lines = record_line(
      "aftermath",
      {{"calls", aftermath.calls}, {"guess", or_null(aftermath.guess)}, {"error", or_null(aftermath.error)}});
  for (const PendingLaunch& launch : aftermath.launches) lines += record_line("pending", launch);
  for (const MemoryObject& object : aftermath.memory) lines += record_line("memory", object);
  for (const PointerFact& mapping : aftermath.mappings) lines += record_line("mapping", mapping);
  return lines;
}

void read_aftermath_record(std::string_view type, const Json& record, std::optional<Aftermath>& aftermath) {
  if (type == "aftermath") {
    read(required_member(record, "aftermath"), "calls", aftermath.emplace().calls);
    read(required_member(record, "aftermath"), "guess", aftermath->guess);
    read(required_member(record, "aftermath"), "error", aftermath->error);
  }
  if (!aftermath) return;
  if (type == "pending") add(aftermath->launches, required<PendingLaunch>(record, "pending"));
  if (type == "memory") add(aftermath->memory, required<MemoryObject>(record, "memory"));
  if (type == "mapping") add(aftermath->mappings, required<PointerFact>(record, "mapping"));
}

}  // namespace cuwhy
