// Tells `cuwhy run` which of CUDA's libraries the program asked dlopen for, and which of those it then got. Each is a
// line "PID ? NAME" or "PID + STEM" in the file that CUWHY_SOUGHT_LIBRARIES names, so a crash loses none. For any file
// that is asked for by its path, those are "PID > SONAMES PATH", with those of CUDA's that are loaded, and "PID <
// PATH".
#pragma once

namespace cuwhy {

// After the loader has added objects.
void note_found_libraries();
bool awaits_libraries();

}  // namespace cuwhy
