// Values that name nothing: null, and attributes, options, flags and errors that the driver does not have.
#include <bit>

#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
#include "analyzers/required_pointers.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

using enum Api;

// The values are those of driver 580. A newer one may know higher ones.
constexpr int kMeasuredDriver = 13000;

struct Choice {
  Api function;
  std::string_view parameter, type;
  int first, last;
  std::string_view example;
};

constexpr auto kChoices = std::to_array<Choice>({
    {cuPointerGetAttribute, "attribute", "CUpointer_attribute", 1, 21, "CU_POINTER_ATTRIBUTE_MEMORY_TYPE"},
    {cuFuncGetAttribute, "attrib", "CUfunction_attribute", 0, 15, "CU_FUNC_ATTRIBUTE_NUM_REGS"},
    {cuKernelGetAttribute, "attrib", "CUfunction_attribute", 0, 15, "CU_FUNC_ATTRIBUTE_NUM_REGS"},
    {cuMemGetAllocationGranularity, "option", "CUmemAllocationGranularity_flags", 0, 1,
     "CU_MEM_ALLOC_GRANULARITY_MINIMUM"},
});

bool takes_choice(const Function& function) {
  return std::ranges::count(kChoices, function.named, &Choice::function) > 0 ||
         function.named == cuOccupancyMaxPotentialBlockSize ||
         (function.of_driver() && can_be<op::NameError>(function.api));
}

// Each release has errors of its own, so this only explains.
std::optional<Finding> unknown_error(const Inquiry& inquiry) {
  const auto& given = inquiry.call.as<op::NameError>();
  if (inquiry.call.error != cudaErrorInvalidValue || given.text_place == 0U) return std::nullopt;
  return Finding::likely(cudaErrorInvalidValue,
                         fmt::format("error is {}, which is no CUresult that this driver has.", given.error))
      .fix("pass the result of a call of the driver API. The runtime and the libraries have numbers of their own.");
}

std::optional<Finding> unknown_value(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (call.is<op::NameError>()) return unknown_error(inquiry);
  if (call.named() == cuOccupancyMaxPotentialBlockSize) {
    const auto limit = static_cast<int>(value_of(call, "blockSizeLimit").value_or(0));
    if (limit >= 0) return std::nullopt;
    return invalid(fmt::format("blockSizeLimit is {}, which is no number of threads.", limit), "pass 0 for no limit.");
  }
  const Choice& choice = *std::ranges::find(kChoices, call.named(), &Choice::function);
  const auto value = static_cast<int>(value_of(call, choice.parameter).value_or(choice.first));
  if (value >= choice.first && value <= choice.last) return std::nullopt;
  const Environment* environment = inquiry.facts.environment();
  const bool is_certain = value < choice.first || (environment && environment->driver.version <= kMeasuredDriver);
  return (is_certain ? Finding::proven : Finding::likely)(
             cudaErrorInvalidValue, fmt::format("{} is {}, which is no {}.", choice.parameter, value, choice.type))
      .fix(fmt::format("pass one by name, such as {}.", choice.example));
}

bool has_needed_pointer(const Function& function) {
  return function.of_driver() &&
         std::ranges::any_of(function.fields, [](const Field& field) { return field.needed != 0; });
}

// Most calls look at their pointers first. These look at a handle or a device before them.
bool fails_earlier(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (call.is<op::UseCode>()) return call.as<op::UseCode>().module == 0;
  if (call.is<op::ChangeContext>() || call.api() == cudaDeviceGetDefaultMemPool)
    return call.ordinal && inquiry.lacks_device(*call.ordinal);
  return call.array == 0U;
}

std::optional<Finding> missing_argument(const Inquiry& inquiry) {
  if (inquiry.call.get(&op::QueryMemory::attribute_count) == 0U)
    return invalid("numAttributes is 0, so the call asks nothing.", "pass the number of items at attributes.");
  std::optional<Finding> finding = fails_earlier(inquiry) ? std::nullopt : null_argument(inquiry);
  if (finding && inquiry.call.is<op::MeasureTime>()) finding->error = cudaErrorInvalidResourceHandle;
  return finding;
}

bool sets_context_flags(const Function& function) { return calls<cuCtxCreate, cuDevicePrimaryCtxSetFlags>(function); }

std::optional<Finding> bad_context_flags(const Inquiry& inquiry) {
  constexpr std::uint64_t kKnown = 0xff, kSchedules = 7, kMapHost = 8;
  const std::uint64_t flags = inquiry.call.flags.value_or(0);
  if (flags & ~kKnown) {
    return invalid(fmt::format("flags is {}, and the bits {} are no CU_CTX flags.", hex(flags), hex(flags & ~kKnown)),
                   "pass 0, or one CU_CTX_SCHED value with other CU_CTX flags. The device comes in another parameter.");
  }
  if (std::popcount(flags & kSchedules) > 1) {
    return invalid(fmt::format("flags is {}, which names more than one way to wait for the GPU.", hex(flags)),
                   "keep one of CU_CTX_SCHED_SPIN, CU_CTX_SCHED_YIELD and CU_CTX_SCHED_BLOCKING_SYNC.");
  }
  if (inquiry.call.api() == cuCtxCreate || !(flags & kMapHost)) return std::nullopt;
  return invalid("flags has CU_CTX_MAP_HOST, which a primary context does not take.",
                 "leave it out: a primary context always maps pinned memory.");
}

}  // namespace

std::vector<Rule> missing_argument_rules() {
  return {driver_rule("driver.null-argument", {cudaErrorInvalidValue, cudaErrorInvalidResourceHandle},
                      has_needed_pointer, missing_argument)};
}

std::vector<Rule> driver_value_rules() {
  return {driver_rule("driver.unknown-value", {cudaErrorInvalidValue}, takes_choice, unknown_value),
          driver_rule("context.bad-flags", {cudaErrorInvalidValue}, sets_context_flags, bad_context_flags)};
}

}  // namespace cuwhy
