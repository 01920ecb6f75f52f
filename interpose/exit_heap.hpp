// A call that finds CUDA unloaded comes from a late destructor, and such code often reads what an earlier one freed:
// PyTorch's error check does. That is harmless until the memory is used again, so the tracer must not use it.
#pragma once

namespace cuwhy {

// From now on the tracer's blocks come from a mapping of its own, until that is full. None of it is used twice.
void leave_programs_heap();

}  // namespace cuwhy
