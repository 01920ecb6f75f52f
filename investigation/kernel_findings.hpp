// Turns what a kernel did wrong into an entry of the report.
#pragma once

#include "analyzers/kernels/incidents.hpp"
#include "reports/report.hpp"

namespace cuwhy {

// One launch's part in a mistake.
struct Occurrence {
  std::uint64_t key = 0;  // the same for the same mistake, at the same instruction, from the same launch's stack
  std::uint64_t launch = 0;
};

struct KernelFinding {
  Occurrence occurrence;
  cudaError fault = cudaSuccess;  // what the next wait returns
  Failure entry;
};

Occurrence occurrence_of(const Incident& incident);
Failure entry_for(const Incident& incident, IncidentWords words, Facts& facts);
KernelFinding describe_incident(const Incident& incident, Facts& facts);
// For the report of a process that may be killed before the launch ends.
Gap running_kernel_gap(const LaunchFacts& launch, Facts& facts);

// Whether both are about one line of a kernel, and so make one entry.
bool is_same_kernel_line(const Failure& left, const Failure& right);

}  // namespace cuwhy
