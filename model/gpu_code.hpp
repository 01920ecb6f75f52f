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

// What a kernel needs, read from the code that one GPU would run.
struct KernelResources {
  int registers = 0;                      // for each thread
  std::uint64_t static_shared_bytes = 0;  // as cudaFuncGetAttributes counts them
  std::uint64_t local_bytes = 0;
  std::uint64_t constant_bytes = 0;
  int max_threads = 0;                              // __launch_bounds__; 0 for none
  std::array<std::uint32_t, 3> required_cluster{};  // __cluster_dims__ or __block_size__; 0s for none
  std::vector<int> parameter_sizes;
  std::vector<int> parameter_offsets;             // only from machine code, and not kept in a trace
  std::array<std::uint32_t, 3> required_block{};  // __block_size__; 0s for none
  std::uint32_t max_cluster_blocks = 0;           // the third argument of __launch_bounds__; 0 for none
  bool needs_cluster = false;                     // __cluster_dims__, even an empty one
  bool grid_counts_clusters = false;              // __block_size__
  std::vector<std::string> references;            // the texture<> and surface<> variables that it uses, mangled
  // The driver has yet to compile it. Registers and constants are then unknown and 0, the static shared memory is the
  // least that it can take, and the local memory is what it declares.
  bool from_ptx = false;
};

// For KernelResources::max_threads. It stops far above any GPU's block.
constexpr int threads_in(const std::array<std::uint32_t, 3>& sides) {
  constexpr std::uint64_t kMostThreads = 1 << 20;
  std::uint64_t threads = 1;
  for (const std::uint32_t side : sides) threads = threads * side < kMostThreads ? threads * side : kMostThreads;
  return static_cast<int>(threads);
}

}  // namespace cuwhy
