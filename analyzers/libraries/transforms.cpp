// cuFFT's plans, and their use.
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

using Number = const Argument<int>*;

std::optional<Finding> bad_plan(const Inquiry& inquiry) {
  const auto& given = inquiry.call.as<op::PlanTransform>();
  if (const int rank = given.rank.value_or(1); rank < 1 || rank > 3)
    return invalid(fmt::format("rank is {}, but a transform has 1, 2 or 3 dimensions.", rank),
                   "pass the number of sizes in n.");
  for (const Number size : {&given.nx, &given.ny, &given.nz, &given.batch}) {
    if (size->value_or(1) >= 1) continue;
    return invalid(
        fmt::format("{} is {}, but must be at least 1.", size->name(), **size),
        size == &given.batch
            ? "pass the number of transforms: 1 for a single one."
            : fmt::format("pass as {} the number of points, and make no plan for empty input.", size->name()));
  }
  const int type = given.type.value_or(CUFFT_C2C);
  if (enumeration("cufftType").name_of(type)) return std::nullopt;
  Finding finding = invalid(fmt::format("type is {}, which is no cufftType.", type),
                            "pass CUFFT_C2C, CUFFT_R2C, CUFFT_C2R or their forms for double.");
  if (type == 1 || type == -1) finding.guess("it may be a direction, which cufftExecC2C takes and a plan does not.");
  return finding;
}

constexpr std::string_view kExecute = "cufftExec";

bool executes_plan(const Function& function) {
  return function.listed() && name_of(function.named).starts_with(kExecute);
}

std::optional<Finding> plan_of_another_type(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const LibraryHandle* plan = inquiry.state.handles.used_by(call);
  if (!plan || plan->released || !plan->type || inquiry.beneath) return std::nullopt;
  const std::string type = enum_text("cufftType", *plan->type);
  const std::string_view planned = std::string_view(type).substr(type.find('_') + 1);
  const std::string_view wanted = name_of(call.named()).substr(kExecute.size());
  if (planned == wanted) return std::nullopt;
  return Finding::likely(call.error, fmt::format("the plan is for {}, and {} needs one for CUFFT_{}.", type,
                                                 api_name(call), wanted))
      .because(fmt::format("it came from {}.", name_of(plan->made.api)), inquiry.site_of(plan->made))
      .fix(fmt::format("make a plan with CUFFT_{}, or call {}{}. Each type of transform needs a plan of its own.",
                       wanted, kExecute, planned));
}

}  // namespace

std::vector<Rule> transform_rules() {
  const std::vector<cudaError> value{cudaErrorInvalidValue};
  return {
      {"fft.bad-plan",
       value,
       means<op::PlanTransform>,
       bad_plan,
       {"CUFFT_INVALID_SIZE", "CUFFT_INVALID_TYPE", "CUFFT_INVALID_VALUE"}},
      {"fft.wrong-type", value, executes_plan, plan_of_another_type, {"CUFFT_INVALID_VALUE"}},
  };
}

}  // namespace cuwhy
