// A call from its line in a trace: the reverse of call_json.hpp. A bad line gives an exception.
#pragma once

#include "model/call.hpp"
#include "model/json.hpp"
#include "reports/report.hpp"

namespace cuwhy {

struct TracedCall {
  Call call;
  std::vector<Address> stack;               // all of it; the call keeps only the innermost frames
  std::string crash;                        // the signal that ended it, if one did
  std::vector<std::vector<Address>> lists;  // what the call borrows: see model/call_lists.hpp
};

// `runtimes` are those that the trace has listed so far.
TracedCall read_call(const Json& record, const std::vector<RuntimeInfo>& runtimes);
// The call that a `fork` line names.
Origin read_origin(const Json& record);

}  // namespace cuwhy
