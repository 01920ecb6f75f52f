// A call, decoded once into what it means. api/operations.txt lists the operations and their members.
#pragma once

#include <vector>

#include "api/raw_call.hpp"
#include "model/operations.hpp"

namespace cuwhy {

// The Operands are what calls of many operations name: call.stream, call.graph, call.flags.
struct Call : RawCall, Operands {
  Call() = default;
  explicit Call(const RawCall& raw);

  Operation operation;

  // Null for a call of another operation.
  template <class Op>
  const Op* as_if() const {
    return std::get_if<Op>(&operation);
  }
  // For a call that is known to be one. Any other throws.
  template <class Op>
  const Op& as() const {
    return std::get<Op>(operation);
  }
  template <class Op>
  bool is() const {
    return std::holds_alternative<Op>(operation);
  }
  // Empty also for a call of another operation: call.get(&op::Launch::grid).
  template <class Op, class Value>
  std::optional<Value> get(Argument<Value> Op::*member) const {
    return is<Op>() ? static_cast<const std::optional<Value>&>(as<Op>().*member) : std::nullopt;
  }
  bool has_trait(Trait trait) const { return cuwhy::has_trait(*function, trait); }
};

namespace detail {

template <class Op, class... All>
constexpr std::uint64_t bit_of(const std::variant<All...>* /*operation*/) {
  std::uint64_t bit = 1;
  static_cast<void>(((std::is_same_v<Op, All> || (bit <<= 1, false)) || ...));
  return bit;
}

}  // namespace detail

// Whether a call of that function can be one of these operations.
template <class... Op>
bool can_be(Api api) {
  constexpr std::uint64_t kBits = (detail::bit_of<Op>(static_cast<const Operation*>(nullptr)) | ...);
  return (meaning_of(api).operations & kBits) != 0;
}

// A call of the function for each operation that it can be, with no values: each Argument's `field` says whether the
// function has it.
std::vector<Call> shapes_of(const Function& function);

// Whether the function has that operand: takes(function, &Operands::stream).
template <class Value>
bool takes(const Function& function, Argument<Value> Operands::*operand) {
  return (shapes_of(function).front().*operand).field != nullptr;
}

// The same for a member of an operation: takes(function, &op::Copy::direction).
template <class Op, class Value>
bool takes(const Function& function, Argument<Value> Op::*member) {
  if (!can_be<Op>(function.api)) return false;
  for (const Call& shape : shapes_of(function)) {
    if (shape.is<Op>() && (shape.as<Op>().*member).field) return true;
  }
  return false;
}

}  // namespace cuwhy
