// A library that makes the file $TELLTALE when it is loaded.
#include <cstdio>
#include <cstdlib>

[[gnu::constructor]] static void tell() {
  const char* path = std::getenv("TELLTALE");
  if (std::FILE* file = path ? std::fopen(path, "w") : nullptr) std::fclose(file);
}
