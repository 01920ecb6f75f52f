// Puts what a running kernel did wrong into words.
#pragma once

#include <string>
#include <vector>

#include "model/cause.hpp"
#include "model/facts.hpp"
#include "model/incident.hpp"

namespace cuwhy {

struct IncidentWords {
  std::string headline;  // "kernel fill wrote past the end of its buffer"
  Cause cause;
  bool is_warning = false;
  std::string kernel;         // demangled, with no parameters
  Site site;                  // the innermost device frame that is the user's own; with no -lineinfo it has no line
  std::vector<Site> callers;  // of `site`, innermost first
};

// The words leave out what a report shows by itself: the kernel's line, the first thread and the launch's line.
IncidentWords explain_incident(const Incident& incident, Facts& facts);
// The same, with what a GPU would have done.
IncidentWords explain_simulated(const Incident& incident, Facts& facts);

}  // namespace cuwhy
