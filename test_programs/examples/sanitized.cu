// FLAGS: -Xcompiler=-fsanitize=address,-static-libasan
// TOOLKITS: 13.0
#include <unistd.h>

#include "example.h"

extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

void run_again_with_options(const char* options) {
  if (std::getenv("ASAN_OPTIONS")) return;
  setenv("ASAN_OPTIONS", options, 1);
  execl("/proc/self/exe", "sanitized", "shadow_gap_protected", "fixed", nullptr);
}

EXAMPLE(shadow_gap_protected, "environment.shadow-gap", "protect_shadow_gap=0", "unproven") {
  // Built with -Xcompiler -fsanitize=address.
  REPAIR(run_again_with_options("protect_shadow_gap=0"));
  void* buffer;
  OBSERVE(cudaMalloc(&buffer, 4096));
}
