#pragma once

#include "interpose/hook.hpp"

namespace cuwhy {

// A hook that leads to `original`, as if that were a function of runtime 13.0.
template <class Original>
Hook* hook_of(std::string_view symbol, Original* original) {
  constexpr int kVersion = 13000;
  Hook* hook = make_hook(*find_function(symbol, kVersion), add_runtime({kVersion, "static", "stand-in"}));
  hook->original = reinterpret_cast<void*>(original);
  return hook;
}

}  // namespace cuwhy
