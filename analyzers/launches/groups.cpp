// Blocks that must run together: clusters, and cooperative grids.
#include <algorithm>

#include "analyzers/launches/checks.hpp"
#include "analyzers/launches/occupancy.hpp"
#include "model/compatibility.hpp"
#include "model/text.hpp"

namespace cuwhy::launches {
namespace {

constexpr int kFirstWithClusters = 90;
constexpr std::uint64_t kPortableCluster = 8;
constexpr std::uint64_t kLargestCluster = 16;

bool is_set(const Dim3& cluster) { return cluster != Dim3{}; }

Dim3 declared_cluster(const LaunchRequest& request) {
  if (!request.resources) return {};
  const auto& sides = request.resources->required_cluster;
  return {sides[0], sides[1], sides[2]};
}

Dim3 required_cluster(const LaunchRequest& request) {
  const Dim3 declared = declared_cluster(request);
  return is_set(declared) ? declared : request.settings.required_cluster;
}

Dim3 cluster_of(const LaunchRequest& request) {
  return is_set(request.launch.details.cluster) ? request.launch.details.cluster : required_cluster(request);
}

std::string requirement_text(const LaunchRequest& request) {
  return is_set(declared_cluster(request)) ? "its __cluster_dims__" : "cudaFuncSetAttribute";
}

Finding bad_cluster(const LaunchRequest& request, std::string summary) {
  Finding finding = Finding::proven(cudaErrorInvalidClusterSize, std::move(summary));
  finding.because(request.sentence());
  if (!is_set(request.launch.details.cluster)) {
    finding.because(fmt::format("the kernel's cluster size comes from {}.", requirement_text(request)));
  }
  return finding;
}

}  // namespace

std::optional<Finding> unsupported_by_gpu(const Inquiry& inquiry, const LaunchRequest& request) {
  const Device& device = *request.device;
  if (request.launch.cooperative && device.attribute(cudaDevAttrCooperativeLaunch) == 0) {
    return Finding::proven(cudaErrorNotSupported,
                           fmt::format("the launch of {} is cooperative, and {} has no cooperative launches.",
                                       request.name(), device.name))
        .fix(
            "split the kernel at each grid.sync() and launch the parts one after another; cudaDevAttrCooperativeLaunch "
            "tells when that is needed.");
  }
  const Dim3& cluster = request.launch.details.cluster;
  if (cluster.volume() <= 1 || device.capability() <= 0 || device.capability() >= kFirstWithClusters)
    return std::nullopt;
  return proven_or_likely(inquiry, cudaErrorInvalidClusterSize, {cudaErrorNotSupported, cudaErrorInvalidValue},
                          fmt::format("the launch of {} asks for clusters of {} blocks, but clusters need compute "
                                      "capability 9.0 and {} has {}.",
                                      request.name(), cluster.volume(), device.name, dotted(device.capability())))
      .fix("leave out cudaLaunchAttributeClusterDimension where cudaDevAttrClusterLaunch is 0.");
}

std::optional<Finding> cluster_incomplete(const Inquiry& /*inquiry*/, const LaunchRequest& request) {
  const Dim3 cluster = cluster_of(request);
  if (!is_set(cluster) || cluster.volume() != 0) return std::nullopt;
  const Dim3 whole{std::max(cluster.x, 1U), std::max(cluster.y, 1U), std::max(cluster.z, 1U)};
  return bad_cluster(request, fmt::format("the cluster of {} is {}, and each side must be at least 1.", request.name(),
                                          text_of(cluster)))
      .fix(fmt::format("set all three sides, with 1 for those that are not used: {}.", text_of(whole)));
}

std::optional<Finding> cluster_differs_from_kernel(const Inquiry& /*inquiry*/, const LaunchRequest& request) {
  const Dim3& asked = request.launch.details.cluster;
  const Dim3 required = required_cluster(request);
  const auto differs = [](std::uint32_t side, std::uint32_t fixed) { return fixed != 0 && side != fixed; };
  if (!is_set(asked) || !(differs(asked.x, required.x) || differs(asked.y, required.y) || differs(asked.z, required.z)))
    return std::nullopt;
  return bad_cluster(request, fmt::format("the launch asks for clusters of {}, but {} is fixed to {} by {}.",
                                          text_of(asked), request.name(), text_of(required), requirement_text(request)))
      .fix(fmt::format("leave out cudaLaunchAttributeClusterDimension, or set it to {}.", text_of(required)));
}

std::optional<Finding> grid_not_multiple_of_cluster(const Inquiry& /*inquiry*/, const LaunchRequest& request) {
  const Dim3 cluster = cluster_of(request);
  const Dim3& grid = request.launch.grid;
  if (cluster.volume() == 0) return std::nullopt;
  const auto rounded = [](std::uint32_t side, std::uint32_t unit) { return side + (unit - side % unit) % unit; };
  const Dim3 whole{rounded(grid.x, cluster.x), rounded(grid.y, cluster.y), rounded(grid.z, cluster.z)};
  if (whole == grid) return std::nullopt;
  return bad_cluster(request, fmt::format("the grid {} of {} is not a multiple of its cluster {} on every side.",
                                          text_of(grid), request.name(), text_of(cluster)))
      .fix(fmt::format(
          "round the grid up to {}, and let the extra blocks do no work. The grid counts blocks, not clusters.",
          typed(whole)));
}

std::optional<Finding> cluster_too_large(const Inquiry& inquiry, const LaunchRequest& request) {
  const std::uint64_t blocks = cluster_of(request).volume();
  if (blocks <= kPortableCluster) return std::nullopt;
  const bool opted_in = request.settings.non_portable_cluster;
  if (opted_in && inquiry.call.has("launchConfig")) return std::nullopt;  // a query just answers that none fits
  Finding finding = bad_cluster(request, fmt::format("a cluster of {} has {} blocks, ", request.name(), blocks));
  if (blocks > kLargestCluster) {
    finding.cause.summary +=
        fmt::format("but the limit is {}, or {} on some GPUs after an opt-in.", kPortableCluster, kLargestCluster);
    return finding.fix(
        fmt::format("use clusters of at most {} blocks.", opted_in ? kLargestCluster : kPortableCluster));
  }
  if (opted_in) {
    finding.cause.summary += "which may be more than this GPU can place together.";
    finding.fix(fmt::format("use clusters of at most {} blocks, or what cudaOccupancyMaxPotentialClusterSize gives.",
                            kPortableCluster));
  } else {
    finding.cause.summary += fmt::format("but the limit is {} unless the program opts in to more.", kPortableCluster);
    finding.fix(
        fmt::format("use clusters of at most {} blocks, or first call cudaFuncSetAttribute({}, "
                    "cudaFuncAttributeNonPortableClusterSizeAllowed, 1).",
                    kPortableCluster, request.name()));
  }
  if (opted_in || !request.kernel || request.kernel->handed_to_driver_api) finding.cause.certainty = Certainty::Likely;
  return finding;
}

bool has_bad_cluster(const Inquiry& inquiry, const LaunchRequest& request) {
  const auto checks = {cluster_incomplete, cluster_differs_from_kernel, grid_not_multiple_of_cluster,
                       cluster_too_large};
  return std::any_of(checks.begin(), checks.end(), [&](const auto check) {
    const std::optional<Finding> finding = check(inquiry, request);
    return finding && finding->cause.certainty == Certainty::Proven;
  });
}

std::optional<Finding> cooperative_too_large(const Inquiry& inquiry, const LaunchRequest& request) {
  if (!request.launch.cooperative) return std::nullopt;
  const std::int64_t multiprocessors = request.device->attribute(cudaDevAttrMultiProcessorCount).value_or(0);
  // With the kernel's code unread, a kernel that needs nothing gives an upper bound.
  const KernelResources resources = request.resources ? *request.resources : KernelResources{};
  KernelSettings settings = request.settings;
  const bool settings_known = request.kernel && !request.kernel->handed_to_driver_api;
  if (!settings_known) settings.max_dynamic_shared_bytes = static_cast<int>(request.shared_bytes());
  const auto each =
      blocks_per_multiprocessor(*request.device, resources, settings, request.threads(), request.shared_bytes());
  if (!each || multiprocessors <= 0) return std::nullopt;
  const std::uint64_t most =
      saturating_product(static_cast<std::uint64_t>(*each), static_cast<std::uint64_t>(multiprocessors));
  const std::uint64_t blocks = request.launch.grid.volume();
  const bool exact = request.resources && cluster_of(request).volume() <= 1;
  const char* advice = cluster_of(request).volume() > 1
                           ? "cudaOccupancyMaxActiveClusters times the cluster's size"
                           : "cudaOccupancyMaxActiveBlocksPerMultiprocessor times multiProcessorCount";
  if (blocks <= most) {
    if (inquiry.call.error != cudaErrorCooperativeLaunchTooLarge) return std::nullopt;
    return Finding::likely(
               cudaErrorCooperativeLaunchTooLarge,
               fmt::format("the {} blocks of {} cannot all be resident at once, as a cooperative launch needs.", blocks,
                           request.name()))
        .because(request.sentence())
        .because(fmt::format("at best {} fit, and fewer with {}.", most,
                             exact               ? "a share of the GPU under MPS"
                             : request.resources ? "clusters, which leave multiprocessors unused"
                                                 : "the kernel's registers, which could not be read"))
        .fix(fmt::format("launch no more blocks than {}, and loop over the rest.", advice));
  }
  if (most == 0) return std::nullopt;  // the block itself is at fault
  return Finding::proven(
             cudaErrorCooperativeLaunchTooLarge,
             fmt::format(
                 "a cooperative launch must be resident all at once, and {} has {} blocks where at most {} fit.",
                 request.name(), blocks, most))
      .because(request.sentence())
      .because(fmt::format("{} has {} multiprocessors, and each holds {} of these blocks.", request.device->name,
                           multiprocessors, *each))
      .fix(fmt::format("launch at most {} blocks ({}), and let each loop over the rest in steps of gridDim.x.", most,
                       advice));
}

}  // namespace cuwhy::launches
