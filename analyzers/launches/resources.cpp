// What a kernel's block needs of a multiprocessor: threads, registers, shared and local memory.
#include <algorithm>

#include "analyzers/launches/checks.hpp"
#include "analyzers/launches/occupancy.hpp"
#include "model/call_text.hpp"
#include "model/compatibility.hpp"
#include "model/text.hpp"

namespace cuwhy::launches {
namespace {

std::uint64_t limit_of(const LaunchRequest& request, cudaDeviceAttr attribute) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(request.device->attribute(attribute).value_or(0), 0));
}

std::uint64_t static_bytes(const LaunchRequest& request) {
  return request.resources ? request.resources->static_shared_bytes : 0;
}

std::uint64_t total_shared_bytes(const LaunchRequest& request) {
  return saturating_sum(static_bytes(request), request.shared_bytes());
}

std::string shared_text(const LaunchRequest& request) {
  if (static_bytes(request) == 0) {
    return fmt::format("{} asks for {} of dynamic shared memory", request.name(), bytes_text(request.shared_bytes()));
  }
  return fmt::format("{} needs {} bytes of shared memory ({} static and {} dynamic)", request.name(),
                     total_shared_bytes(request), static_bytes(request), request.shared_bytes());
}

// A cooperative launch first asks how many blocks fit. That count heeds the kernel's own limit only after an opt-in,
// and takes the size as an int.
cudaError shared_error(const LaunchRequest& request) {
  if (!request.launch.cooperative) return cudaErrorInvalidValue;
  const auto room =
      static_cast<std::int64_t>(limit_of(request, cudaDevAttrMaxSharedMemoryPerBlock) - static_bytes(request));
  const bool none_fits = request.settings.max_dynamic_shared_bytes.value_or(0) > room ||
                         static_cast<std::int32_t>(request.shared_bytes()) > room;
  return none_fits ? cudaErrorCooperativeLaunchTooLarge : cudaErrorInvalidValue;
}

std::string unread_text(const Inquiry& inquiry, const LaunchRequest& request) {
  const int capability = request.device->capability();
  const std::string toolkit = toolkit_needed(capability, inquiry.runtime_version());
  return fmt::format(
      "no machine code of {} for this GPU could be read; a build with {}{} lets cuwhy give exact figures.",
      request.name(), toolkit.empty() ? "" : toolkit + " and ", gencode_flag(capability));
}

// With the kernel's code unread, an invalid value that nothing visible accounts for comes from one of its own limits.
std::optional<Finding> unread_limit(const Inquiry& inquiry, const LaunchRequest& request) {
  if (inquiry.call.error != cudaErrorInvalidValue || !request.kernel || request.node) return std::nullopt;
  const auto allowed = dynamic_shared_limit(*request.device, {}, request.settings);
  if (!allowed || request.shared_bytes() > static_cast<std::uint64_t>(*allowed) || request.threads() <= 32)
    return std::nullopt;
  if (zero_dimension(inquiry, request) || grid_too_large(inquiry, request) || block_too_large(inquiry, request) ||
      bad_argument_list(inquiry, request)) {
    return std::nullopt;
  }
  const std::string or_shared =
      request.shared_bytes()
          ? fmt::format(", or its static shared memory may leave less than {} bytes", request.shared_bytes())
          : "";
  return Finding::likely(
             cudaErrorInvalidValue,
             fmt::format("the launch is within the GPU's limits, so {} may have __launch_bounds__ below {} threads{}.",
                         request.name(), request.threads(), or_shared))
      .because(request.sentence())
      .because(unread_text(inquiry, request))
      .fix(fmt::format(
          "keep within maxThreadsPerBlock and maxDynamicSharedSizeBytes of cudaFuncGetAttributes(&attributes, {}).",
          request.name()));
}

std::string fewer_registers_fix(const LaunchRequest& request, std::uint64_t available) {
  constexpr int kMostRegisters = 255;
  int fitting = kMostRegisters;
  while (fitting > 1 && registers_of_block(*request.device, fitting, request.threads()) > available) --fitting;
  return fmt::format("declare the kernel __launch_bounds__({}), which holds it to {} registers a thread.",
                     request.threads(), fitting);
}

}  // namespace

std::optional<std::uint64_t> most_shared_bytes(const Device& device) {
  const std::int64_t plain = device.attribute(cudaDevAttrMaxSharedMemoryPerBlock).value_or(0);
  const std::optional<std::int64_t> opted_in = device.attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  if (plain <= 0 || (!opted_in && device.capability() >= 70)) return std::nullopt;
  return static_cast<std::uint64_t>(std::max(plain, opted_in.value_or(0)));
}

std::optional<Finding> above_launch_bounds(const Inquiry& inquiry, const LaunchRequest& request) {
  if (!request.resources) return unread_limit(inquiry, request);
  const int bound = request.resources->max_threads;
  if (bound <= 0 || request.threads() <= static_cast<std::uint64_t>(bound)) return std::nullopt;
  std::string fix = smaller_block_fix(request, static_cast<std::uint64_t>(bound));
  if (request.threads() <= limit_of(request, cudaDevAttrMaxThreadsPerBlock)) {
    fix += fmt::format(" Or declare the kernel __launch_bounds__({}).", request.threads());
  }
  return proven_or_likely(inquiry, cudaErrorInvalidValue,
                          {cudaErrorInvalidConfiguration, cudaErrorLaunchOutOfResources},
                          fmt::format("a block has {} threads, but {} is declared __launch_bounds__({}).",
                                      request.threads(), request.name(), bound))
      .because(request.sentence())
      .fix(std::move(fix));
}

std::optional<Finding> too_many_registers(const Inquiry& inquiry, const LaunchRequest& request) {
  const std::uint64_t available = limit_of(request, cudaDevAttrMaxRegistersPerBlock);
  if (!available || request.threads() > limit_of(request, cudaDevAttrMaxThreadsPerBlock)) return std::nullopt;
  if (!request.resources) {
    constexpr std::uint64_t kAlwaysFits = 256;
    if (inquiry.call.error != cudaErrorLaunchOutOfResources || request.threads() <= kAlwaysFits) return std::nullopt;
    return Finding::likely(
               cudaErrorLaunchOutOfResources,
               fmt::format("{} threads of {} probably need more than the {} registers that a block can have.",
                           request.threads(), request.name(), available))
        .because(request.sentence())
        .because(unread_text(inquiry, request))
        .fix(fmt::format("{} Or {}", smaller_block_fix(request, kAlwaysFits), fewer_registers_fix(request, available)));
  }
  const int each = request.resources->registers;
  const std::uint64_t needed = registers_of_block(*request.device, each, request.threads());
  if (needed <= available) return std::nullopt;
  Finding finding =
      Finding::proven(request.launch.cooperative ? cudaErrorCooperativeLaunchTooLarge : cudaErrorLaunchOutOfResources,
                      fmt::format("{} uses {} registers a thread, so a block of {} threads takes {} registers, but {} "
                                  "allows at most {} a block.",
                                  request.name(), each, request.threads(), needed, request.device->name, available));
  finding.because(request.sentence());
  if (needed != request.threads() * static_cast<std::uint64_t>(each)) {
    finding.because(fmt::format("{} is more than {} x {} because the GPU rounds each warp's registers up.", needed,
                                each, request.threads()));
  }
  return finding.fix(
      fmt::format("{} Or {}", smaller_block_fix(request, request.threads()), fewer_registers_fix(request, available)));
}

std::optional<Finding> shared_memory_too_large(const Inquiry& inquiry, const LaunchRequest& request) {
  if (total_shared_bytes(request) == 0) return std::nullopt;
  const std::optional<std::uint64_t> most = most_shared_bytes(*request.device);
  if (!most || total_shared_bytes(request) <= *most) return std::nullopt;
  Finding finding = Finding::proven(shared_error(request),
                                    fmt::format("{}, but a block on {} can have at most {}.", shared_text(request),
                                                request.device->name, bytes_text(*most)));
  finding.because(request.sentence());
  if (const Address size = inquiry.call.value("sharedMem"); size && inquiry.state.streams.streams().find(size)) {
    return finding
        .guess(fmt::format("the size is the handle of {}: the stream may be in its place.",
                           stream_name(size, inquiry.state)))
        .fix("pass the stream fourth, after the bytes of shared memory: <<<grid, block, 0, stream>>>.");
  }
  const std::uint64_t room = *most - std::min(*most, static_bytes(request));
  const std::uint64_t blocks = request.launch.grid.volume();
  if (const auto as_int = static_cast<std::int32_t>(request.shared_bytes()); as_int < 0) {
    finding.guess(fmt::format("the size is {} as an int: it may have gone negative or overflowed.", as_int));
  } else if (blocks > 1 && request.shared_bytes() % blocks == 0 && request.shared_bytes() / blocks <= room &&
             request.threads() > 0 && request.shared_bytes() / blocks % request.threads() == 0) {
    finding.guess(
        fmt::format("that is {} bytes for each of {} blocks: the size may count the whole grid, not one block.",
                    request.shared_bytes() / blocks, blocks));
  }
  const std::uint64_t plain = limit_of(request, cudaDevAttrMaxSharedMemoryPerBlock);
  const std::string opt_in = *most > plain ? fmt::format(
                                                 " Above {} bytes in all, first call cudaFuncSetAttribute({}, "
                                                 "cudaFuncAttributeMaxDynamicSharedMemorySize, bytes).",
                                                 plain, request.name())
                                           : "";
  return finding.fix(
      fmt::format("pass at most {} bytes: use smaller tiles, or keep the rest in global memory.{}", room, opt_in));
}

std::optional<Finding> shared_memory_needs_opt_in(const Inquiry& inquiry, const LaunchRequest& request) {
  if (request.shared_bytes() == 0) return std::nullopt;
  KernelResources shared_only;
  shared_only.static_shared_bytes = static_bytes(request);
  const std::optional<std::int64_t> allowed = dynamic_shared_limit(*request.device, shared_only, request.settings);
  if (!allowed || request.shared_bytes() <= static_cast<std::uint64_t>(*allowed)) return std::nullopt;
  if (const auto most = most_shared_bytes(*request.device); most && total_shared_bytes(request) > *most)
    return std::nullopt;
  const std::optional<Origin>& opted_in = request.settings.max_dynamic_shared_set;
  std::string summary =
      opted_in ? fmt::format("{} asks for {} of dynamic shared memory, but its limit was set to {}.", request.name(),
                             bytes_text(request.shared_bytes()), *allowed)
               : fmt::format("{}, but a block gets {} unless the program opts in to more.", shared_text(request),
                             bytes_text(limit_of(request, cudaDevAttrMaxSharedMemoryPerBlock)));
  const bool settings_known = request.kernel && !request.kernel->handed_to_driver_api;
  Finding finding = (settings_known ? Finding::proven : Finding::likely)(shared_error(request), std::move(summary));
  finding.because(request.sentence());
  if (opted_in)
    finding.because(fmt::format("the limit came from {}.", name_of(opted_in->api)), inquiry.site_of(*opted_in));
  if (!opted_in && request.kernel) {
    for (const auto& [device, settings] : request.kernel->settings) {
      if (!settings.max_dynamic_shared_set) continue;
      finding.because(
          fmt::format("the opt-in was made for device {}, and this is device {}.", device, inquiry.call.device),
          inquiry.site_of(*settings.max_dynamic_shared_set));
      break;
    }
  }
  return finding.fix(fmt::format(
      "before the launch, call cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize, {}); or "
      "pass at most {} bytes.",
      request.name(), request.shared_bytes(), *allowed));
}

std::optional<Finding> local_memory_too_large(const Inquiry& inquiry, const LaunchRequest& request) {
  if (!request.resources || request.resources->local_bytes == 0) return std::nullopt;
  const std::uint64_t each = request.resources->local_bytes;
  const std::uint64_t most = (request.device->capability() < 20 ? 16U : 512U) * std::uint64_t{1024};
  const char* fix = "move the kernel's large local arrays into a buffer from cudaMalloc, with a slice for each thread.";
  if (each > most) {
    const bool whole_graph = !configures_kernel(*inquiry.call.function);
    return Finding::proven(whole_graph ? cudaErrorUnknown : cudaErrorInvalidValue,
                           fmt::format("{} needs {} of local memory a thread, but a thread can have at most {}.",
                                       request.name(), bytes_text(each), bytes_text(most)))
        .fix(fix);
  }
  if (inquiry.call.error != cudaErrorMemoryAllocation) return std::nullopt;
  const std::uint64_t resident = saturating_product(limit_of(request, cudaDevAttrMultiProcessorCount),
                                                    limit_of(request, cudaDevAttrMaxThreadsPerMultiProcessor));
  const std::uint64_t needed = saturating_product(each, resident);
  const std::optional<std::uint64_t> free = inquiry.facts.free_memory(inquiry.call.device);
  if (!free || needed <= *free) return std::nullopt;
  return Finding::likely(cudaErrorMemoryAllocation, fmt::format("{} needs {} of local memory, but {} are free.",
                                                                request.name(), bytes_text(needed), bytes_text(*free)))
      .because(fmt::format(
          "whatever the grid, the driver sets {} bytes aside for each of the {} threads that the GPU can hold.", each,
          resident))
      .fix(fix);
}

}  // namespace cuwhy::launches
