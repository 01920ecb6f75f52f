#pragma once

namespace cuwhy {

// Reports the CUDA call, if any, that a fatal signal ends. A signal that the program handles or ignores is left to it.
// With `for_dumps`, it also comes before a handler of SIGABRT that the program has set.
void watch_for_crashes(bool for_dumps);

}  // namespace cuwhy
