#include "interpose/launch_places.hpp"

#include <algorithm>

namespace cuwhy {

std::span<const Address> whole_stack(const EntryFrame& frame, const StackBounds& bounds, const Stack* launch_place,
                                     WholeStack& room) {
  const std::span<Address> stack(room.data(), unwind(frame, bounds, room));
  if (!launch_place) return stack;
  const auto caller =
      launch_place->depth > 1 ? std::find(stack.begin() + 1, stack.end(), launch_place->addresses[1]) : stack.end();
  if (caller == stack.end()) return launch_place->frames();
  stack[0] = launch_place->addresses[0];
  return {stack.begin(), std::rotate(stack.begin() + 1, caller, stack.end())};
}

}  // namespace cuwhy
