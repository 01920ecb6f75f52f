#pragma once

#include <vector>

#include "reports/report.hpp"

namespace cuwhy {

// A gap for each loaded library that reaches the GPU behind the runtime's back, and that no earlier call has named.
// It calls the dynamic loader.
std::vector<Gap> unsimulated_libraries();

}  // namespace cuwhy
