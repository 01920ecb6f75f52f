// The launches that a fault may have come from, and the pointers that they were given.
#pragma once

#include "analyzers/pointers.hpp"

namespace cuwhy::faults {

struct Suspects {
  std::vector<const PastLaunch*> launches;  // oldest first, with a graph's kernels in its place
  bool pinned = false;                      // by CUWHY_SYNC, on the call itself
};

Suspects suspects_of(const Inquiry& inquiry);

struct PointerArgument {
  const PastLaunch* launch = nullptr;
  std::size_t index = 0;
  std::string type;     // as declared; empty where the kernel's name does not tell
  std::string pointee;  // empty where the argument is not known to be a pointer
  Pointer pointer;
};

// Those of all the suspects. An argument of unknown or class type is among them when it could hold a pointer.
std::vector<PointerArgument> pointer_arguments(const Inquiry& inquiry, const Suspects& suspects);

// "argument 1 (int*) of store".
std::string argument_text(const Inquiry& inquiry, const PointerArgument& argument);
// "store", "blur, store or sum", or "one of 5 kernels".
std::string culprit_text(const Inquiry& inquiry, const Suspects& suspects);
// Lists the launches with their sites, `first` (which may be null) before the rest.
Finding& add_launches(Finding& finding, const Inquiry& inquiry, const Suspects& suspects, const PastLaunch* first);
// A sentence on CUWHY_SYNC, after a space, where that would narrow the suspects down.
std::string pinning_advice(const Suspects& suspects);

}  // namespace cuwhy::faults
