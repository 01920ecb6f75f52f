#include "investigation/trace/call_reader.hpp"

#include <rapidjson/document.h>
#include <utf8.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "api/lists.hpp"
#include "api/unlisted.hpp"
#include "base/input_error.hpp"
#include "base/split.hpp"
#include "base/text.hpp"
#include "investigation/trace/call_writer.hpp"

namespace cuwhy {
namespace {

using Value = rapidjson::Value;

constexpr std::size_t kDeepestStack = 256;

[[noreturn]] void refuse_as_text(const Value& value) {
  constexpr std::array kTypes{"null", "boolean", "boolean", "object", "array", "string", "number"};
  throw InputError(fmt::format("a string is expected, not {}", kTypes.at(value.GetType())));
}

std::string_view text_in(const Value& value) {
  if (!value.IsString()) refuse_as_text(value);
  return {value.GetString(), value.GetStringLength()};
}

// Of two members with one name, the later holds.
const Value* find(const Value& object, std::string_view key) {
  if (!object.IsObject()) throw InputError(fmt::format("an object with \"{}\" is expected", key));
  for (auto each = object.MemberEnd(); each != object.MemberBegin();) {
    const Value& name = (--each)->name;
    if (name.GetStringLength() == key.size() && std::memcmp(name.GetString(), key.data(), key.size()) == 0)
      return &each->value;
  }
  return nullptr;
}

// Null for a member that is missing or null.
const Value* member(const Value& object, std::string_view key) {
  const Value* found = find(object, key);
  return found && !found->IsNull() ? found : nullptr;
}

const Value& required(const Value& object, std::string_view key) {
  if (const Value* found = member(object, key)) return *found;
  throw InputError(fmt::format("\"{}\" is missing", key));
}

template <class Integer>
Integer number(const Value& object, std::string_view key) {
  using Limits = std::numeric_limits<Integer>;
  const Value& value = required(object, key);
  if (value.IsInt64() && std::in_range<Integer>(value.GetInt64())) return static_cast<Integer>(value.GetInt64());
  throw InputError(fmt::format("\"{}\" is not between {} and {}", key, +Limits::min(), +Limits::max()));
}

bool is_set(const Value& object, std::string_view key) {
  const Value* value = member(object, key);
  if (value && !value->IsBool()) throw InputError(fmt::format("\"{}\" is not true or false", key));
  return value && value->GetBool();
}

Address address_in(const Value& value) {
  const auto address = parse_hex(text_in(value));
  if (!address) throw InputError("an address is not a hexadecimal number");
  return *address;
}

void read_addresses(const Value& list, std::vector<Address>& addresses) {
  if (!list.IsArray()) throw InputError("a list of addresses is expected");
  addresses.clear();
  for (const Value& item : list.GetArray()) addresses.push_back(address_in(item));
}

std::uint64_t named_value(const Enumeration& names, std::string_view text) {
  std::uint64_t value = 0;
  for (const std::string_view part : split(text, '|')) {
    const auto named = names.value_of(part);
    const auto number = part == "0" ? 0 : parse_hex(part);
    if (!named && !number) throw InputError(fmt::format("'{}' is no {}", part.substr(0, 80), names.name));
    value |= named ? static_cast<std::uint64_t>(*named) : *number;
  }
  return value;
}

const Value* member_at(const Value& arguments, std::string_view path) {
  const Value* value = &arguments;
  while (value && !path.empty()) {
    const std::string_view name = path.substr(0, path.find('.'));
    value = value->IsObject() ? find(*value, name) : nullptr;
    path.remove_prefix(std::min(name.size() + 1, path.size()));
  }
  return value && value->IsObject() ? &required(*value, kAddressMember) : value;
}

void read_field(RawCall& call, const Field& field, const Value& value) {
  if (field.kind == FieldKind::String) {
    if (value.IsNull()) return;
    call.text = text_in(value).data();
    // Where it was is not kept, only that it was somewhere.
    call.set(field, 1);
  } else if (field.kind == FieldKind::Words) {
    std::vector<Address> words;
    read_addresses(value, words);
    words.resize(std::min(words.size(), kKeptKernelArguments));
    call.set(field, words.size());
    const auto bytes = std::as_bytes(std::span(words));
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::byte*>(&call.bytes[field.offset + sizeof(Address)]));
  } else if (value.IsString()) {
    call.set(field, field.enumeration >= 0 ? named_value(all_enumerations()[field.enumeration], text_in(value))
                                           : address_in(value));
  } else if (field.kind == FieldKind::Float && value.IsNumber()) {
    call.set(field, std::bit_cast<std::uint32_t>(value.GetFloat()));
  } else if (value.IsUint64() || value.IsInt64()) {
    call.set(field, value.IsUint64() ? value.GetUint64() : value.GetInt64());
  } else {
    throw InputError(fmt::format("the argument {} is not a whole number", field.path));
  }
}

void read_list(TracedCall& traced, const Field& field, const Value& value) {
  const Pointee& list = traced.call.function->pointees[field.pointee];
  if (!value.IsArray() || value.Empty() || value.Size() != length_to_record(traced.call, list)) {
    throw InputError(fmt::format("the argument {} is not a list of the length that the call gives", field.path));
  }
  read_addresses(value, traced.lists.emplace_back());
  lend_items(traced.call, list, traced.lists.back().data());
}

void read_stack(const Value& record, std::vector<Address>& stack, Stack& innermost) {
  read_addresses(required(record, "stack"), stack);
  if (stack.size() > kDeepestStack) throw InputError(fmt::format("a stack has more than {} frames", kDeepestStack));
  innermost.keep(stack);
}

const Function& function_in(const Value& record, int runtime_version) {
  const std::string_view symbol = text_in(required(record, member(record, "symbol") ? "symbol" : "api"));
  const Function* function = find_function(symbol, runtime_version);
  const Value* arguments = member(record, "arguments");
  const bool had_no_row = function && function->of_library() && arguments && member_at(*arguments, "first");
  if (!function || had_no_row) function = had_no_row ? unlisted_function(symbol) : function_named(symbol);
  if (!function) throw InputError(fmt::format("this cuwhy does not know the function '{}'", symbol.substr(0, 80)));
  return *function;
}

// The parser would stop at a zero, and does not check the encoding.
bool is_text(std::string_view line) {
  unsigned char bits = 0;
  for (const char letter : line) bits |= letter;
  return line.find('\0') == line.npos && (bits < 0x80 || utf8::is_valid(line.begin(), line.end()));
}

}  // namespace

// A usual line needs no allocation.
struct CallReader::Parsed {
  using Pool = rapidjson::MemoryPoolAllocator<>;

  std::string text;
  alignas(8) std::array<char, 32 << 10> room;
  Pool pool{room.data(), room.size()};
  rapidjson::GenericDocument<rapidjson::UTF8<>, Pool, Pool> record{&pool, 1024, &pool};
};

CallReader::CallReader() : parsed_(std::make_unique<Parsed>()) {}
CallReader::~CallReader() = default;

bool CallReader::take(std::string_view line) {
  auto& record = parsed_->record;
  parsed_->text = line;
  record.SetNull();
  parsed_->pool.Clear();
  record.ParseInsitu<rapidjson::kParseIterativeFlag>(parsed_->text.data());
  const Value* type = record.IsObject() && is_text(line) ? member(record, "type") : nullptr;
  return type && (*type == "call" || *type == "registration" || *type == "beneath");
}

const TracedCall& CallReader::call(const std::vector<RuntimeInfo>& runtimes) {
  const Value& record = parsed_->record;
  RawCall& call = traced_.call = {};
  call.runtime = number<std::uint8_t>(record, "runtime");
  const bool has_runtime = call.runtime < runtimes.size();
  call.runtime_version = has_runtime ? runtimes[call.runtime].version : 0;
  call.function = &function_in(record, call.runtime_version);
  if (!call.function->of_runtime()) {
    call.runtime_version = kNewestKnownRuntime;
  } else if (!has_runtime) {
    throw InputError("the call names a runtime that the trace has not listed");
  }
  traced_.is_beneath = required(record, "type") == "beneath";
  call.thread = number<std::uint32_t>(record, "thread");
  call.device = number<std::int16_t>(record, "device");
  call.injected = is_set(record, "injected");
  call.not_simulated = is_set(record, "not_simulated");
  call.after_unrun_kernel = is_set(record, "after_unrun_kernel");
  traced_.kernel_runs = is_set(record, "kernel_runs");
  const Value* crash = member(record, "crash");
  traced_.crash = crash ? text_in(*crash) : "";
  if (const Value* error = member(record, "error")) call.set_code(number<int>(*error, "code"));
  if (const Value* returned = member(record, "returned")) call.returned = address_in(*returned);

  const Value& arguments = required(record, "arguments");
  for (const Field& field : call.function->fields) {
    const bool extra = field.pointee >= 0 && call.function->pointees[field.pointee].role == PointeeRole::Extra;
    if (extra) call.set(field, 0);
    const Value* value = field.kind == FieldKind::List ? nullptr : member_at(arguments, field.path);
    if (value) read_field(call, field, *value);
  }
  if (*call.text && !call.function->internal()) call.text = texts_.keep(call.text);
  // After the rest, since a list's length comes after it.
  traced_.lists.clear();
  for (const Field& field : call.function->fields) {
    const Value* value = field.kind == FieldKind::List ? member_at(arguments, field.path) : nullptr;
    if (value) read_list(traced_, field, *value);
  }
  read_stack(record, traced_.stack, call.stack);
  return traced_;
}

Origin CallReader::fork() const {
  const Value& record = required(parsed_->record, "fork");
  Origin origin{function_in(record, 0).named, number<std::uint32_t>(record, "thread")};
  std::vector<Address> stack;
  read_stack(record, stack, origin.stack);
  return origin;
}

}  // namespace cuwhy
