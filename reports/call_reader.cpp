#include "reports/call_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "model/call_lists.hpp"
#include "model/json_members.hpp"
#include "model/split.hpp"
#include "reports/call_json.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kDeepestStack = 256;

const std::string& text_in(const Json& value) {
  if (!value.is_string()) throw InputError(fmt::format("a string is expected, not {}", value.type_name()));
  return value.get_ref<const std::string&>();
}

Address address_in(const Json& value) {
  const auto address = parse_hex(text_in(value));
  if (!address) throw InputError("an address is not a hexadecimal number");
  return *address;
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

void read_list(TracedCall& traced, const Field& field, const Json& value) {
  const Capture& list = traced.call.function->captures[field.capture];
  if (!value.is_array() || value.empty() || value.size() != length_to_record(traced.call, list)) {
    throw InputError(fmt::format("the argument {} is not a list of the length that the call gives", field.path));
  }
  std::vector<Address>& items = traced.lists.emplace_back();
  for (const Json& item : value) items.push_back(address_in(item));
  lend_items(traced.call, list, items.data());
}

std::vector<Address> read_stack(const Json& record, Stack& innermost) {
  const Json& frames = required_member(record, "stack");
  if (frames.size() > kDeepestStack) throw InputError(fmt::format("a stack has more than {} frames", kDeepestStack));
  std::vector<Address> stack;
  for (const Json& frame : frames) stack.push_back(address_in(frame));
  innermost.depth = std::min(stack.size(), Stack::kDepth);
  std::copy_n(stack.begin(), innermost.depth, innermost.addresses.begin());
  return stack;
}

const Function& function_in(const Json& record, int runtime_version) {
  const auto symbol = required<std::string>(record, member(record, "symbol") ? "symbol" : "api");
  const Function* function = find_function(symbol, runtime_version);
  if (!function) throw InputError(fmt::format("this cuwhy does not know the function '{}'", symbol.substr(0, 80)));
  return *function;
}

}  // namespace

TracedCall read_call(const Json& record, const std::vector<RuntimeInfo>& runtimes) {
  TracedCall traced{};
  Call& call = traced.call;
  const auto runtime = required<std::size_t>(record, "runtime");
  if (runtime >= runtimes.size()) throw InputError("the call names a runtime that the trace has not listed");
  call.runtime = runtime;
  call.runtime_version = runtimes[runtime].version;
  call.function = &function_in(record, call.runtime_version);
  call.thread = required<std::uint32_t>(record, "thread");
  call.device = required<std::int16_t>(record, "device");
  read(record, "injected", call.injected);
  read(record, "not_simulated", call.not_simulated);
  read(record, "after_unrun_kernel", call.after_unrun_kernel);
  read(record, "crash", traced.crash);
  if (const Json* error = member(record, "error")) {
    call.error = error_from_code(required<int>(*error, "code"), call.runtime_version);
  }
  if (const Json* returned = member(record, "returned")) call.returned = address_in(*returned);
  const Json& arguments = required_member(record, "arguments");
  for (const Field& field : call.function->fields) {
    const bool extra = field.capture >= 0 && call.function->captures[field.capture].role == CaptureRole::Extra;
    if (extra) call.set(field, 0);
    const Json* value = field.kind == FieldKind::List ? nullptr : member_at(arguments, field.path);
    if (value) read_field(call, field, *value);
  }
  // After the rest, since a list's length comes after it.
  for (const Field& field : call.function->fields) {
    const Json* value = field.kind == FieldKind::List ? member_at(arguments, field.path) : nullptr;
    if (value) read_list(traced, field, *value);
  }
  traced.stack = read_stack(record, call.stack);
  return traced;
}

Origin read_origin(const Json& record) {
  Origin origin{function_in(record, 0).api, required<std::uint32_t>(record, "thread")};
  read_stack(record, origin.stack);
  return origin;
}

}  // namespace cuwhy
