#pragma once

#include <array>

#include "model/shapes.hpp"

namespace cuwhy {

// What the tracer keeps of a launch beyond its parameters: call.load<LaunchDetails>("launch.cluster.x").
struct LaunchDetails {
  Dim3 cluster;         // from cudaLaunchKernelEx's attributes; 0s for none
  int cooperative = 0;  // likewise
  int fault = 0;        // with CUWHY_SYNC: the cudaError that waiting for this launch gave
  // The first 8 bytes of each of the kernel's first arguments. Those past its real parameters, and the bytes past a
  // short parameter's end, mean nothing.
  std::uint64_t argument_count = 0;
  std::array<std::uint64_t, kKeptKernelArguments> arguments{};
};

}  // namespace cuwhy
