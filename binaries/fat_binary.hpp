// Reads the GPU code that nvcc embeds in a program. Each function throws InputError for malformed bytes, and for more
// than 4096 targets in a fat binary or 1 GiB of code for one target.
// A module is one fat binary; after separate compilation, it is followed by those that it was linked from.
#pragma once

#include <map>
#include <span>

#include "binaries/bytes.hpp"
#include "model/gpu_code.hpp"

namespace cuwhy {

// In this process: the fat binaries behind the wrapper that was passed to __cudaRegisterFatBinary.
std::vector<Bytes> fat_binaries_at(std::uint64_t wrapper);

// Decompresses nothing, and leaves GpuCode::binary to the caller.
GpuCode read_gpu_code(std::span<const Bytes> fat_binaries);

// By mangled name, from the machine code or PTX that a GPU of that compute capability would run. Empty where there is
// none.
std::map<std::string, KernelResources> read_kernels(std::span<const Bytes> fat_binaries, int capability);
// Empty where no machine code fits.
std::optional<std::vector<std::string>> read_variable_names(std::span<const Bytes> fat_binaries, int capability);

// By mangled name, the bytes that __device__ and __constant__ variables start with; a variable of zeros may be missing.
// Empty where no machine code at all is there to read them from. A pointer to another variable reads as 0.
std::optional<std::map<std::string, std::vector<unsigned char>>> read_initial_values(
    std::span<const Bytes> fat_binaries, int capability);

struct Ptx {
  int architecture = 0;
  std::vector<std::string> parts;  // one, or those that were linked
};

// The newest that a GPU of that compute capability can run. It has no parts where there is none.
Ptx read_ptx(std::span<const Bytes> fat_binaries, int capability);

// Whether a kernel of it uses a texture<> or surface<> variable.
bool uses_references(std::span<const Bytes> fat_binaries);

// Whether it has neither kernel nor variable, as for a .cu file of host code. Its targets then do not matter.
bool is_empty_module(std::span<const Bytes> fat_binaries);

}  // namespace cuwhy
