// Reads the fault out of a GPU's core dump.
#pragma once

#include "binaries/bytes.hpp"
#include "model/dumped_fault.hpp"

namespace cuwhy {

// Throws InputError with the reason alone: "it is not a GPU's core dump".
DumpedFault fault_in_dump(Bytes bytes);

}  // namespace cuwhy
