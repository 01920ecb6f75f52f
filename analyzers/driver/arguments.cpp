// Arguments that only the driver's calls have, or that only the driver refuses.
#include "analyzers/driver/twins.hpp"
#include "analyzers/environment/machine.hpp"
#include "analyzers/families.hpp"
#include "analyzers/launches/request.hpp"
#include "analyzers/memory/holders.hpp"
#include "analyzers/pointers.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

template <Api... kApis>
bool names(const Function& function) {
  return ((function.named == kApis) || ...);
}

std::optional<Finding> bad_allocation(const Inquiry& inquiry) {
  const auto& request = inquiry.call.as<op::Allocate>();
  for (const auto* factor : {&request.size, &request.width, &request.height}) {
    if (*factor != 0U) continue;
    return invalid(fmt::format("{} is 0, and {} allocates no empty buffer.", factor->name(), api_name(inquiry.call)),
                   "skip the call when there is nothing to hold, and keep the pointer 0.");
  }
  const std::uint64_t element = request.element_bytes.value_or(4);
  if (element == 4 || element == 8 || element == 16) return std::nullopt;
  return invalid(fmt::format("ElementSizeBytes is {}, but must be 4, 8 or 16.", element),
                 fmt::format("pass {}: it only says how wide the kernels' largest access is.", element < 4   ? 4
                                                                                               : element < 8 ? 8
                                                                                                             : 16));
}

bool has_memory_types(const Function& function) { return takes(function, &op::Copy::to_type); }

std::optional<Finding> bad_memory_type(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& copy = call.as<op::Copy>();
  for (const Argument<int>* type : {&copy.from_type, &copy.to_type}) {
    if (!*type || moves_nothing(call) || enumeration("CUmemorytype").name_of(**type)) continue;
    return invalid(
        fmt::format("{} is {}{}.", type->name(), **type, **type ? ", which is no CUmemorytype" : ": it was never set"),
        "set it to CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE or CU_MEMORYTYPE_ARRAY, and fill the member of that kind.");
  }
  return std::nullopt;
}

bool makes_array(const Function& function) { return takes(function, &op::AllocateArray::channels); }

std::optional<Finding> bad_array_format(const Inquiry& inquiry) {
  const auto& request = inquiry.call.as<op::AllocateArray>();
  if (!request.channels || format_of(request)) return std::nullopt;
  if (request.number_format == 0)
    return invalid("Format is 0: it was never set.", "set it to a CU_AD_FORMAT name, such as CU_AD_FORMAT_FLOAT.");
  // Those between are packed or compressed, and have counts of their own.
  constexpr int kFirstPacked = 0x50, kLastPacked = 0xff;
  if (const int format = request.number_format.value_or(0); !enumeration("CUarray_format").name_of(format)) {
    if (format >= kFirstPacked && format <= kLastPacked) return std::nullopt;
    return invalid(fmt::format("Format is {}, which is no CUarray_format.", format),
                   "set it to a CU_AD_FORMAT name, such as CU_AD_FORMAT_FLOAT, and not to a size.");
  }
  return invalid(fmt::format("NumChannels is {}, but an array holds 1, 2 or 4 channels.", *request.channels),
                 request.channels == 3U ? "pass NumChannels=4, and pad each texel with a fourth value."
                                        : "pass the values in one texel: 1, 2 or 4. Format gives the size of each.");
}

// It has the limits of a launch with that block.
std::optional<Finding> block_shape(const Inquiry& inquiry) {
  const Dim3 block = inquiry.call.as<op::ManageKernel>().block_shape.value_or(Dim3{});
  const Device* device = inquiry.device();
  if (!device) return std::nullopt;
  const LaunchRequest request =
      request_of(inquiry, {inquiry.call.kernel.value_or(0), {1, 1, 1}, block}, *device, false);
  if (block.volume() == 0)
    return invalid(fmt::format("a block of {} has no threads.", text_of(block)), "pass 1 for a side that is not used.");
  if (const std::uint64_t most = request.limit(cudaDevAttrMaxThreadsPerBlock); most && block.volume() > most) {
    return invalid(fmt::format("a block of {} has {} threads, but {} allows at most {}.", text_of(block),
                               block.volume(), device->name, most),
                   fmt::format("use at most {} threads a block, and more blocks. The kernel must index with blockIdx * "
                               "blockDim + threadIdx.",
                               most));
  }
  if (const std::uint64_t most = request.limit(cudaDevAttrMaxBlockDimZ); most && block.z > most)
    return invalid(fmt::format("z is {}, but {} allows at most {}.", block.z, device->name, most),
                   "put the long side in x.");
  if (const Dim3 required = request.required_block(); required.volume() && typed(required) != typed(block)) {
    return invalid(fmt::format("{} was compiled for blocks of {} alone.", request.name(), text_of(required)),
                   "pass that shape.");
  }
  const std::uint64_t bound = request.resources ? request.resources->max_threads : 0;
  if (!bound || block.volume() <= bound) return std::nullopt;
  return invalid(fmt::format("a block of {} has {} threads, but the launch bounds of {} allow {}.", text_of(block),
                             block.volume(), request.name(), bound),
                 fmt::format("use at most {} threads a block, or raise its __launch_bounds__.", bound));
}

std::optional<Finding> not_cuda_memory(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Pointer pointer = classify(inquiry, call.as<op::QueryMemory>().pointer.value_or(0));
  const auto& given = call.as<op::QueryMemory>();
  if (!pointer.not_cuda_memory() || (given.base_place == 0U && given.size_place == 0U)) return std::nullopt;
  const bool seen = call.error == cudaErrorInvalidValue || call.error == cudaErrorSymbolNotFound;
  const cudaError usual = call.api() == Api::cuPointerGetAttribute ? cudaErrorInvalidValue : cudaErrorSymbolNotFound;
  Finding finding = Finding::proven(
      seen ? call.error : usual,
      fmt::format("the pointer is {}, of which the driver knows nothing.", pointer_text(inquiry, pointer)));
  return add_origin(finding, inquiry, pointer)
      .fix(
          "pass memory that CUDA allocated or registered. To ask whether it is, call cuPointerGetAttributes, which "
          "does not fail.");
}

// An allocation that names its size has rules of its own.
bool takes_memory_aside(const Function& function) {
  return !function.of_runtime() && function.interface != Interface::Nvrtc &&
         !has_trait(function.named, Trait::Allocates);
}

std::optional<Finding> memory_full(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const std::uint64_t asked = call.api() == Api::cuMemCreate ? call.as<op::MapMemory>().size.value_or(0) : 0;
  if (call.error != cudaErrorMemoryAllocation && !asked) return std::nullopt;
  const int ordinal = call.get(&op::MapMemory::location).value_or(call.ordinal.value_or(call.device));
  const Device* device = inquiry.facts.device(ordinal);
  const std::optional<std::uint64_t> free = device ? inquiry.facts.free_memory(ordinal) : std::nullopt;
  // More than a context, a module or a library's workspace takes.
  constexpr std::uint64_t kPlenty = 1 << 30;
  if (!free || (asked ? asked <= *free : *free >= std::min(kPlenty, device->total_memory / 4))) return std::nullopt;
  if (asked && call.get(&op::MapMemory::location_type) != cudaMemLocationTypeDevice) return std::nullopt;
  Finding finding = (asked ? Finding::proven : Finding::likely)(
      cudaErrorMemoryAllocation, fmt::format("{} needs {}, and only {} of the {} on {} are free.", api_name(call),
                                             asked ? bytes_text(asked) : "device memory of its own", bytes_text(*free),
                                             bytes_text(device->total_memory), device->name));
  const std::uint64_t held = memory::add_holders(finding, inquiry, MemoryKind::Device, ordinal).bytes;
  if (held < (device->total_memory - std::min(*free, device->total_memory)) / 2) {
    add_other_processes(finding, inquiry.facts, ordinal);
    return finding.fix(
        "see with nvidia-smi what else uses this GPU: the program's own allocations hold less than half.");
  }
  return finding.fix(asked ? "free what is no longer needed first, or work in smaller pieces."
                           : "make this call before the large allocations, or leave a few hundred MiB free.");
}

}  // namespace

std::vector<Rule> driver_argument_rules() {
  using enum Api;
  return {
      driver_rule("driver.bad-allocation", {cudaErrorInvalidValue},
                  names<cuMemAlloc, cuMemAllocManaged, cuMemAllocPitch>, bad_allocation),
      driver_rule("driver.memory-type", {cudaErrorInvalidValue}, has_memory_types, bad_memory_type),
      driver_rule("driver.array-format", {cudaErrorInvalidValue}, makes_array, bad_array_format),
      driver_rule("driver.block-shape", {cudaErrorInvalidValue}, names<cuFuncSetBlockShape>, block_shape),
      driver_rule("driver.not-cuda-memory", {cudaErrorInvalidValue, cudaErrorSymbolNotFound},
                  names<cuPointerGetAttribute, cuMemGetAddressRange>, not_cuda_memory),
      driver_rule("driver.memory-full", {cudaErrorMemoryAllocation}, takes_memory_aside, memory_full),
  };
}

}  // namespace cuwhy
