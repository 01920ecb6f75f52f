// Puts the fault that a GPU's core dump shows into a report.
#pragma once

#include "investigation/fact_log.hpp"
#include "model/aftermath.hpp"
#include "model/dumped_fault.hpp"
#include "reports/report.hpp"

namespace cuwhy {

Failure describe_located(const DumpedFault& fault, const Aftermath& aftermath, FactLog& facts);
// The aftermath must have a guess.
Failure describe_unlocated(const Aftermath& aftermath, const char* signal);
// In one process's report, it takes the place of a guess at that fault, and of a warning about its launch.
void add_located(Report& report, Failure located);

}  // namespace cuwhy
