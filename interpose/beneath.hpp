// The calls that a library makes inside one of its own. Most that fail are probes, and a few say why the library
// failed.
#pragma once

#include "interpose/entry.hpp"
#include "interpose/thread_record.hpp"

namespace cuwhy {

// Makes the call, and keeps it in `thread.beneath` if its failure may be the cause.
Word watched_call(const EntryFrame& frame, const Hook& hook);
// For a library's call that has failed: it takes on the error of the call beneath, or else that one is forgotten.
void settle_beneath(ThreadRecord& thread, RawCall& call);

}  // namespace cuwhy
