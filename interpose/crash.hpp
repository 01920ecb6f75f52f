#pragma once

namespace cuwhy {

// Reports the CUDA call, if any, that a fatal signal ends. A signal that the program handles or ignores is left to it.
void watch_for_crashes();

}  // namespace cuwhy
