// A cubin's source lines, which -lineinfo and -G give it.
#pragma once

#include <vector>

#include "binaries/bytes.hpp"
#include "model/stack.hpp"

namespace cuwhy {

// Of the instruction at that address, innermost first: all but the last were inlined, and only those have a function.
// Empty where the cubin has no lines, or damaged ones.
std::vector<Site> lines_at(Bytes cubin, Address instruction);

}  // namespace cuwhy
