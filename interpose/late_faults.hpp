// With dumps armed, a kernel whose last act is a bad store ends well, and the wait for it succeeds. The driver meets
// the fault a moment later, and holds up the next kernel until it has ended the process. A process that exits first
// looks healthy, and one that ends its context first hangs. So under --locate one more kernel runs before either.
#pragma once

#include "api/raw_call.hpp"

namespace cuwhy {

// After each successful launch.
void expect_late_faults();
inline bool may_end_context(Api api) {
  return has_trait(api, Trait::Resets) ||
         is_one_of(api,
                   {Api::cuCtxDestroy, Api::cuCtxDetach, Api::cuDevicePrimaryCtxRelease, Api::cuDevicePrimaryCtxReset});
}
// Before such a call, or with none before the process ends. To be called `aside`.
void await_late_faults(const RawCall* ending);

}  // namespace cuwhy
