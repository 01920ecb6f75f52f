// Calls that set a kernel's attributes, or ask about it.
#include <algorithm>
#include <utility>

#include "analyzers/launches/checks.hpp"
#include "analyzers/launches/occupancy.hpp"
#include "analyzers/newer_values.hpp"
#include "base/text.hpp"
#include "model/toolkits.hpp"

namespace cuwhy::launches {
namespace {

const Kernel* kernel_of(const Inquiry& inquiry) { return inquiry.state.code.kernel(inquiry.call.kernel.value_or(0)); }

std::optional<Finding> unknown_enumerator(const Argument<int>& given) {
  // The driver's rows name no enumeration, and its cache settings have the runtime's numbers.
  const Enumeration& known =
      given.field->enumeration < 0 ? enumeration("cudaFuncCache") : all_enumerations()[given.field->enumeration];
  if (known.name_of(*given)) return std::nullopt;
  std::vector<std::string> names;
  for (const Enumerator& enumerator : known.values) names.emplace_back(enumerator.name);
  return invalid(fmt::format("{} is {}, which is no {}.", given.name(), *given, known.name),
                 fmt::format("pass {}.", listed(names, "or")));
}

std::optional<Finding> outside(const Call& call, int least, int most, std::string_view meaning) {
  const int value = call.as<op::ManageKernel>().value.value_or(0);
  if (value >= least && value <= most) return std::nullopt;
  return invalid(fmt::format("value is {}, but {} takes {} to {}.", value,
                             enum_text("cudaFuncAttribute", call.attribute.value_or(0)), least, most),
                 fmt::format("pass {}.", meaning));
}

std::optional<Finding> bad_cluster_side(const Inquiry& inquiry) {
  const Kernel* kernel = kernel_of(inquiry);
  const KernelResources* resources = resources_of(inquiry, kernel);
  const int value = inquiry.call.as<op::ManageKernel>().value.value_or(0);
  const int axis = inquiry.call.attribute.value_or(0) - cudaFuncAttributeRequiredClusterWidth;
  if (resources && resources->required_cluster[0] != 0) {
    const std::uint32_t fixed = resources->required_cluster.at(axis);
    if (std::cmp_equal(value, fixed)) return std::nullopt;
    return proven_or_likely(inquiry, cudaErrorInvalidValue, {cudaErrorNotPermitted},
                            fmt::format("value is {}, but that side of a cluster of {} is fixed to {} by {}.", value,
                                        kernel_name(kernel), fixed, cluster_declaration(*resources)))
        .fix("remove this call, or change the size in the kernel's declaration.");
  }
  if (value < 0) {
    return invalid(fmt::format("value is {}, and a side of a cluster cannot be negative.", value),
                   "pass the number of blocks on that side.");
  }
  const std::uint32_t bound = resources ? resources->max_cluster_blocks : 0;
  if (bound == 0 || std::cmp_less_equal(value, bound)) return std::nullopt;
  return invalid(
      fmt::format("value is {}, but the third argument of {}'s __launch_bounds__ allows at most {} in a cluster.",
                  value, kernel_name(kernel), counted(bound, "block")),
      fmt::format("pass at most {}, or raise that argument.", bound));
}

std::optional<Finding> bad_block_size(const Call& call) {
  const int threads = call.get(&op::ManageKernel::block_size).value_or(1);
  if (threads > 0) return std::nullopt;
  return invalid(fmt::format("blockSize is {}, and a block has at least 1 thread.", threads),
                 "pass the threads in one block of the launch, such as 256.");
}

// The cluster queries count threads in an int, and answer 0 for a block that is merely too large to launch.
std::optional<Finding> absurd_block(const Call& call) {
  const Dim3 block = call.get(&op::Launch::block).value_or(Dim3{});
  if (block.volume() == 0 || static_cast<std::int32_t>(block.x * block.y * block.z) > 0) return std::nullopt;
  return invalid(fmt::format("launchConfig.blockDim is {}, far more than any block can have.", text_of(block)),
                 "set blockDim to the block of the launch, such as 256.");
}

std::optional<Finding> bad_block_count(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& given = call.as<op::ManageKernel>();
  const int blocks = given.blocks.value_or(0);
  if (blocks <= 0)
    return invalid(fmt::format("numBlocks is {}.", blocks),
                   "pass the blocks that should share a multiprocessor: at least 1.");
  const Kernel* kernel = kernel_of(inquiry);
  if (!kernel || !inquiry.device()) return std::nullopt;
  const KernelResources* resources = resources_of(inquiry, kernel);
  const auto most = most_resident_blocks(*inquiry.device(), resources ? *resources : KernelResources{},
                                         kernel->settings_on(call.device), given.block_size.value_or(0), 0);
  if (!most) return std::nullopt;
  if (blocks <= *most) {
    if (call.error != cudaErrorInvalidValue || (resources && !resources->from_ptx) || !call.word_at(0))
      return std::nullopt;
    return Finding::likely(call.error,
                           fmt::format("{} of {} with {} threads may need more registers than a multiprocessor has.",
                                       counted(static_cast<std::uint64_t>(blocks), "block"), kernel_name(kernel),
                                       given.block_size.value_or(0)))
        .because("the kernel has no machine code for this GPU to read its registers from.")
        .fix("pass a numBlocks of at most what cudaOccupancyMaxActiveBlocksPerMultiprocessor gives.");
  }
  return invalid(fmt::format("numBlocks is {}, but even with no dynamic shared memory a multiprocessor holds at most "
                             "{} of {} with {} threads.",
                             blocks, counted(static_cast<std::uint64_t>(*most), "block"), kernel_name(kernel),
                             given.block_size.value_or(0)),
                 *most > 0 ? fmt::format("pass a numBlocks of at most {}, or a smaller blockSize.", *most)
                           : "pass a blockSize within the kernel's maxThreadsPerBlock.");
}

}  // namespace

std::optional<Finding> attribute_not_known(const Inquiry& inquiry, const LaunchRequest& request) {
  if (inquiry.call.error != cudaErrorInvalidValue) return std::nullopt;
  const LaunchDetails& details = request.launch.details;
  const Environment* environment = inquiry.facts.environment();
  const int driver = environment ? environment->driver.version : 0;
  if ((details.shared_mode || details.cluster_mode) && driver > 0 && driver < kFirstWithModes) {
    const auto [id, instead] =
        details.shared_mode
            ? std::pair(cudaLaunchAttributeSharedMemoryMode, cudaFuncAttributeMaxDynamicSharedMemorySize)
            : std::pair(cudaLaunchAttributePortableClusterSizeMode, cudaFuncAttributeNonPortableClusterSizeAllowed);
    return Finding::likely(
               cudaErrorInvalidValue,
               fmt::format("the call has a {}, which is in CUDA {}, but the driver is for CUDA {}.",
                           enum_text("cudaLaunchAttributeID", id), version_text(kFirstWithModes), version_text(driver)))
        .fix(fmt::format("leave that attribute out and set {} with cudaFuncSetAttribute, or install {}.",
                         enum_text("cudaFuncAttribute", instead), driver_text(kFirstWithModes)));
  }
  if (details.unknown_attribute && details.unknown_attribute != kUnreadAttribute) {
    return Finding::likely(
               cudaErrorInvalidValue,
               fmt::format("a launch attribute has the id {}, which cuwhy does not know, and the driver may "
                           "not either.",
                           details.unknown_attribute))
        .fix("set the id of each of the numAttrs attributes. If this one is from a new toolkit, update the driver.");
  }
  if (!request.has_unknown_shared_mode() && !request.has_unknown_cluster_mode()) return std::nullopt;
  const auto [id, mode] = request.has_unknown_shared_mode()
                              ? std::pair(cudaLaunchAttributeSharedMemoryMode, details.shared_mode)
                              : std::pair(cudaLaunchAttributePortableClusterSizeMode, details.cluster_mode);
  return Finding::likely(cudaErrorInvalidValue,
                         fmt::format("{} is {}, which cuwhy does not know, and the driver or the GPU may not either.",
                                     enum_text("cudaLaunchAttributeID", id), mode))
      .fix("pass one of the modes that the toolkit names. If this is one, check that the driver and the GPU have it.");
}

std::optional<Finding> opt_in_too_large(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& given = call.as<op::ManageKernel>();
  if (call.attribute.value_or(0) != cudaFuncAttributeMaxDynamicSharedMemorySize || given.value.value_or(0) <= 0)
    return std::nullopt;
  const Device* device = inquiry.facts.device(device_set_by(call));
  const std::optional<std::uint64_t> most = device ? most_shared_bytes(*device) : std::nullopt;
  if (!most) return std::nullopt;
  const Kernel* kernel = kernel_of(inquiry);
  const KernelResources* resources = resources_of(inquiry, kernel);
  const std::uint64_t fixed = resources ? std::min(resources->static_shared_bytes, *most) : 0;
  const std::uint64_t asked = given.value.value_or(0);
  if (asked <= *most - fixed) {
    if (call.error != cudaErrorInvalidValue || !may_be_padding(resources, *most - fixed - asked)) return std::nullopt;
    return Finding::likely(call.error,
                           fmt::format("the opt-in asks for {} bytes, and with the padding between its __shared__ "
                                       "variables {} may take more than the {} that are left.",
                                       asked, kernel_name(kernel), *most - asked))
        .fix("pass cudaDevAttrMaxSharedMemoryPerBlockOptin, less the sharedSizeBytes of cudaFuncGetAttributes.");
  }
  Finding finding = invalid(
      fmt::format(
          "the opt-in asks for {} bytes of dynamic shared memory for {}, but a block on {} can have at most {}{}.",
          asked, kernel_name(kernel), device->name, bytes_text(*most), fixed ? " in all" : ""),
      fmt::format("pass at most {}: cudaDevAttrMaxSharedMemoryPerBlockOptin, less the kernel's static shared memory.{}",
                  *most - fixed, oversized_mode_advice(*device)));
  if (kernel && kernel->settings_on(device_set_by(call)).unknown_attribute) finding.cause.certainty = Certainty::Likely;
  if (fixed) finding.because(fmt::format("the kernel's __shared__ variables take {} bytes of that.", fixed));
  if (device->attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) == given.value.value_or(0) && asked > *most) {
    finding.guess("the value may be sharedMemPerMultiprocessor, of which the driver keeps a part.");
  }
  return finding;
}

std::optional<Finding> bad_attribute(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& setting = call.as<op::ManageKernel>();
  if (setting.cache_config) return unknown_enumerator(setting.cache_config);
  if (setting.bank_config) return unknown_enumerator(setting.bank_config);
  const int attribute = call.attribute.value_or(0);
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      if (setting.value.value_or(0) >= 0) return std::nullopt;
      return invalid(
          fmt::format("value is {}, and a size of shared memory cannot be negative.", setting.value.value_or(0)),
          "pass the bytes of dynamic shared memory that one block needs.");
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return outside(call, -1, 100, "a percentage, not bytes, or cudaSharedmemCarveoutDefault (-1)");
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      if (setting.value.value_or(0) > 0 && is_newer_than_table(inquiry)) return std::nullopt;
      return outside(call, 0, 2, "a cudaClusterSchedulingPolicy");
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      return bad_cluster_side(inquiry);
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      return std::nullopt;
    case cudaFuncAttributeClusterDimMustBeSet:
      return invalid("cudaFuncAttributeClusterDimMustBeSet can be read, but not set.",
                     "remove this call, and declare the kernel with __cluster_dims__.");
    default:
      if (enumeration("cudaFuncAttribute").name_of(attribute)) return std::nullopt;
      return invalid(
          fmt::format("attr is {}, which is no attribute that can be set.", attribute),
          "pass a cudaFuncAttribute, such as cudaFuncAttributeMaxDynamicSharedMemorySize, and then its value.");
  }
}

std::optional<Finding> null_result(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto* query = call.as_if<op::ManageKernel>();
  const Field* result = query && query->offset_place  ? query->offset_place.field
                        : query && query->count_place ? query->count_place.field
                                                      : &call.function->fields.front();
  if (call.value(*result) != 0) return std::nullopt;
  const bool looks_here_first = is_one_of(call.api(), {Api::cudaFuncGetAttributes, Api::cudaFuncGetName});
  const std::optional<Finding> unknown = looks_here_first ? std::nullopt : not_a_kernel(inquiry);
  if (unknown && unknown->error == cudaErrorInvalidDeviceFunction) return std::nullopt;
  Finding finding = invalid(fmt::format("{} is null, so the answer has nowhere to go.", result->path),
                            fmt::format("pass the address of a variable as {}.", result->path));
  if (is_one_of(call.api(),
                {Api::cudaGetFuncBySymbol, Api::cudaGetKernel, Api::cudaOccupancyAvailableDynamicSMemPerBlock})) {
    // These do not look: they crash, or write nothing.
    finding.error = call.error;
    finding.cause.certainty = Certainty::Likely;
  }
  return finding;
}

std::optional<Finding> bad_query(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (std::optional<Finding> finding = bad_block_size(call)) return finding;
  if (std::optional<Finding> finding = absurd_block(call)) return finding;
  if (call.flags.value_or(0) > 1) {
    return invalid(fmt::format("flags is {}, which is no occupancy flag.", hex(call.flags.value_or(0))),
                   "pass cudaOccupancyDefault or cudaOccupancyDisableCachingOverride.");
  }
  if (call.api() == Api::cudaOccupancyAvailableDynamicSMemPerBlock) return bad_block_count(inquiry);
  if (call.api() != Api::cudaFuncGetParamInfo) return std::nullopt;
  const Kernel* kernel = kernel_of(inquiry);
  const KernelResources* resources = resources_of(inquiry, kernel);
  const auto& given = call.as<op::ManageKernel>();
  if (!resources || given.param_index.value_or(0) < resources->parameter_sizes.size()) return std::nullopt;
  return invalid(fmt::format("paramIndex is {}, but {} has {}.", given.param_index.value_or(0), kernel_name(kernel),
                             counted(resources->parameter_sizes.size(), "parameter")),
                 "count from 0, and stop before the number of parameters.");
}

}  // namespace cuwhy::launches
