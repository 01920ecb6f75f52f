// The GPU code in a module's fat binary.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cuwhy {

enum class CodeKind : std::uint8_t { Machine, Ptx };

struct Target {
  CodeKind kind = CodeKind::Machine;
  int architecture = 0;  // 90 for sm_90 and compute_90
  std::string suffix;    // "a" for that architecture alone, "f" for its family, or empty
  int ptx_version = 0;   // 78 for PTX ISA 7.8; 0 for machine code

  bool operator==(const Target&) const = default;
};

struct GpuCode {
  std::vector<Target> targets;
  std::string binary;  // the executable or library that holds it
  std::string source;  // the .cu file, where the fat binary names it
};

// What a kernel needs, read from its machine code for one GPU.
struct KernelResources {
  int registers = 0;                      // for each thread
  std::uint64_t static_shared_bytes = 0;  // as cudaFuncGetAttributes counts them
  std::uint64_t local_bytes = 0;
  std::uint64_t constant_bytes = 0;
  int max_threads = 0;                              // __launch_bounds__; 0 for none
  std::array<std::uint32_t, 3> required_cluster{};  // __cluster_dims__; 0s for none
  std::vector<int> parameter_sizes;
};

}  // namespace cuwhy
