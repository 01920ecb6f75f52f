// Numbers that name nothing: attributes, options, formats and errors that the driver does not have.
#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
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
  const Choice& choice = *std::ranges::find(kChoices, call.named(), &Choice::function);
  const auto value = static_cast<int>(value_of(call, choice.parameter).value_or(choice.first));
  if (value >= choice.first && value <= choice.last) return std::nullopt;
  const Environment* environment = inquiry.facts.environment();
  const bool is_certain = value < choice.first || (environment && environment->driver.version <= kMeasuredDriver);
  return (is_certain ? Finding::proven : Finding::likely)(
             cudaErrorInvalidValue, fmt::format("{} is {}, which is no {}.", choice.parameter, value, choice.type))
      .fix(fmt::format("pass one by name, such as {}.", choice.example));
}

}  // namespace

std::vector<Rule> driver_value_rules() {
  return {driver_rule("driver.unknown-value", {cudaErrorInvalidValue}, takes_choice, unknown_value)};
}

}  // namespace cuwhy
