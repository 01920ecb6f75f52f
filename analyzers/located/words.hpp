#pragma once

#include "analyzers/kernels/incidents.hpp"
#include "analyzers/located/join.hpp"

namespace cuwhy::located {

// In a simulation's words where the dump proves as much as one would. The launch and its arguments follow.
IncidentWords explain(const Joined& joined, Facts& facts);

}  // namespace cuwhy::located
