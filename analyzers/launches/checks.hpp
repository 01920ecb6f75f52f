// The checks of this family. rules.cpp puts them in order.
#pragma once

#include "analyzers/launches/request.hpp"

namespace cuwhy::launches {

// dimensions.cpp
std::optional<Finding> zero_dimension(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> grid_too_large(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> block_too_large(const Inquiry& inquiry, const LaunchRequest& request);
// The change that leaves a block at most `most_threads`, with the same threads in all.
std::string smaller_block_fix(const LaunchRequest& request, std::uint64_t most_threads);

// resources.cpp
std::optional<Finding> above_launch_bounds(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> too_many_registers(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> shared_memory_too_large(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> shared_memory_needs_opt_in(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> local_memory_too_large(const Inquiry& inquiry, const LaunchRequest& request);
// What a block can have, static and dynamic together, once the program has opted in.
std::optional<std::uint64_t> most_shared_bytes(const Device& device);

// groups.cpp
std::optional<Finding> unsupported_by_gpu(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> cluster_differs_from_kernel(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> cluster_incomplete(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> grid_not_multiple_of_cluster(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> cluster_too_large(const Inquiry& inquiry, const LaunchRequest& request);
std::optional<Finding> cooperative_too_large(const Inquiry& inquiry, const LaunchRequest& request);

// Nodes and queries come to the cluster sooner than a launch does.
bool has_bad_cluster(const Inquiry& inquiry, const LaunchRequest& request);

// functions.cpp
std::optional<Finding> missing_configuration(const Inquiry& inquiry);
std::optional<Finding> not_a_kernel(const Inquiry& inquiry);
std::optional<Finding> bad_argument_list(const Inquiry& inquiry, const LaunchRequest& request);

// attributes.cpp
std::optional<Finding> opt_in_too_large(const Inquiry& inquiry);
std::optional<Finding> bad_attribute(const Inquiry& inquiry);
std::optional<Finding> null_result(const Inquiry& inquiry);
std::optional<Finding> bad_query(const Inquiry& inquiry);

}  // namespace cuwhy::launches
