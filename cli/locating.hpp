#pragma once

#include "investigation/trace/reader.hpp"

namespace cuwhy {

// Adds the fault in that core dump to one process's report. Where the dump cannot be used, it adds the process's own
// guess, and a note. `dump` may be empty.
void locate_fault(Report& report, const std::string& dump, const std::optional<Aftermath>& aftermath, FactLog& facts);

}  // namespace cuwhy
