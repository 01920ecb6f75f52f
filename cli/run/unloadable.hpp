#pragma once

#include <string>
#include <vector>

namespace cuwhy {

// What the dynamic loader cannot find for this program or library: "libcuda.so.1", or "version GLIBC_2.38 of
// libc.so.6". It asks the program's own loader, as ldd does, and runs none of the program.
std::vector<std::string> missing_libraries(const std::string& program);

}  // namespace cuwhy
