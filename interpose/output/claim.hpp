// Finds each process of a run a file of its own.
#pragma once

#include <functional>

#include "reports/report.hpp"

namespace cuwhy {

Process this_process();

// Calls `create` with `wanted` if that is free or holds a file from an earlier run, and else with wanted.PID, then
// wanted.PID.2 and so on. No other process chooses a name in that folder meanwhile.
void claim_path(const std::string& wanted, const Process& process,
                const std::function<void(const std::string&)>& create);

}  // namespace cuwhy
