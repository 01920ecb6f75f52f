// The checks of a bad access inside a kernel, by file.
#pragma once

#include "analyzers/faults/suspects.hpp"

namespace cuwhy::faults {

inline constexpr std::string_view kLineFinders =
    "build with -lineinfo, and run it under `cuwhy run --locate`, which gives the kernel's line at full speed";

// rules.cpp
struct Stop {
  cudaError error;
  std::string_view what;
  std::string_view fix;  // empty where only the line can tell more
};

// That of cudaErrorLaunchFailure, for an error that has none.
const Stop& stop_for(cudaError error);

// arguments.cpp
std::optional<Finding> host_argument(const Inquiry& inquiry);
std::optional<Finding> freed_argument(const Inquiry& inquiry);
std::optional<Finding> null_argument_of_kernel(const Inquiry& inquiry);
std::optional<Finding> misaligned_argument(const Inquiry& inquiry);
// For when no other check explains it.
std::optional<Finding> bad_access(const Inquiry& inquiry);

// outside_arguments.cpp
std::optional<Finding> oversized_copy(const Inquiry& inquiry);
std::optional<Finding> freed_texture(const Inquiry& inquiry);
std::optional<Finding> unbound_texture(const Inquiry& inquiry);

}  // namespace cuwhy::faults
