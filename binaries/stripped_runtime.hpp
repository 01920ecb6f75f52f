// Identifies a static runtime's functions in a file without symbols.
#pragma once

#include "binaries/function_table.hpp"
#include "binaries/runtimes.hpp"

namespace cuwhy {

// Functions that lie together and each refer to the name of one API function, as the runtime's do for profilers.
struct NamedRun {
  std::size_t first = 0;  // in the FunctionTable
  std::vector<Entry> entries;
};

std::vector<NamedRun> find_named_runs(const ElfFile& file, const FunctionTable& functions);

// The functions that only nvcc's generated code calls. They carry no names, but keep their order, and each has a shape
// of its own. Those that differ from it are left out.
std::vector<Entry> find_unnamed_entries(const FunctionTable& functions, const NamedRun& run, int version,
                                        Decoder& decoder);

// "cudaMalloc" or "__cudaRegisterVar", but not "cudaMalloc failed" or "cudaMalloc.cold".
bool looks_like_api(std::string_view name);

}  // namespace cuwhy
