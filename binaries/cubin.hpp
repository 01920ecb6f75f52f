// Reads one target's machine code, which is an ELF file with sections of NVIDIA's own.
#pragma once

#include <map>

#include "binaries/elf_file.hpp"
#include "model/gpu_code.hpp"

namespace cuwhy {

inline constexpr std::uint16_t kCubinMachine = 190;

// All are by mangled name.
std::map<std::string, KernelResources> kernels_in(const ElfFile& cubin, int architecture);
std::map<std::string, std::vector<unsigned char>> initial_values_in(const ElfFile& cubin);
std::vector<std::string> variables_in(const ElfFile& cubin);

bool has_kernels_or_variables(const ElfFile& cubin);

}  // namespace cuwhy
