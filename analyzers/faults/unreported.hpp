#pragma once

#include "analyzers/rule.hpp"

namespace cuwhy {

// For a fault at which the driver ended the process: no call has met it, so not even its kind is known.
Cause guess_at_fault(const State& state, Facts& facts);

}  // namespace cuwhy
