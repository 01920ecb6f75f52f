// Reads a trace, a line at a time and so in bounded memory.
#pragma once

#include <functional>
#include <istream>

#include "investigation/investigation.hpp"
#include "model/aftermath.hpp"

namespace cuwhy {

inline constexpr std::size_t kLongestTraceLine = 4 << 20;

// Sees each call before the Investigation does, so the State is as it was before the call.
using CallVisitor = std::function<void(const Observed& observed, const State& state, Facts& facts)>;

struct ReplayOptions {
  CallVisitor visit;
  std::function<void(std::uint64_t bytes_read)> progress;
  // Is given the finished report, with what a process that a fault ended under --locate has left.
  std::function<void(Report& report, const std::optional<Aftermath>& aftermath, FactLog& facts)> conclude = {};
};

// Gives the report that the traced process wrote. A trace that was cut off is read up to the cut, and the report says
// so. Throws InputError, with the line, for a text that is no trace or is of a newer format.
Report replay_trace(std::istream& trace, const ReplayOptions& options = {});

}  // namespace cuwhy
