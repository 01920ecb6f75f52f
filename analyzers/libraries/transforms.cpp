// cuFFT's plans, and their use.
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

using Number = const Argument<std::int64_t>*;

constexpr int kForward = -1;
constexpr int kInverse = 1;

// Of a type's or a function's name. Empty for one that goes both ways.
std::optional<int> direction_in(std::string_view name) {
  if (name.ends_with("R2C") || name.ends_with("D2Z")) return kForward;
  if (name.ends_with("C2R") || name.ends_with("Z2D")) return kInverse;
  return std::nullopt;
}

std::string too_few(const Argument<std::int64_t>& count) {
  return fmt::format("{} is {}, but must be at least 1.", count.name(), *count);
}

std::string points_fix(const Argument<std::int64_t>& size) {
  return fmt::format("pass as {} the number of points, and make no plan for empty input.", size.name());
}

// cuFFT does not check ny or nz. A real transform then fails inside for an empty last one.
std::optional<Finding> empty_last_size(const Inquiry& inquiry) {
  constexpr int kInternalError = 5;
  const auto& given = inquiry.call.as<op::PlanTransform>();
  const auto& last = given.nz ? given.nz : given.ny;
  if (last.value_or(1) >= 1 || inquiry.call.status().code != kInternalError || inquiry.beneath) return std::nullopt;
  if (!direction_in(enum_text("cufftType", given.type.value_or(CUFFT_C2C)))) return std::nullopt;
  return Finding::likely(inquiry.call.error, too_few(last)).fix(points_fix(last));
}

std::optional<Finding> bad_plan(const Inquiry& inquiry) {
  const auto& given = inquiry.call.as<op::PlanTransform>();
  if (const int rank = given.rank.value_or(1); rank < 1 || rank > 3)
    return invalid(fmt::format("rank is {}, but a transform has 1, 2 or 3 dimensions.", rank),
                   "pass the number of sizes in n.");
  if (const int type = given.type.value_or(CUFFT_C2C); !enumeration("cufftType").name_of(type)) {
    Finding finding = invalid(fmt::format("type is {}, which is no cufftType.", type),
                              "pass CUFFT_C2C, CUFFT_R2C, CUFFT_C2R or their forms for double.");
    if (type == 1 || type == -1) finding.guess("it may be a direction, which cufftExecC2C takes and a plan does not.");
    return finding;
  }
  if (given.nx.value_or(1) < 1) return invalid(too_few(given.nx), points_fix(given.nx));
  if (given.batch.value_or(1) < 1)
    return invalid(too_few(given.batch), "pass the number of transforms: 1 for a single one.");
  // With no layouts these are ignored.
  const bool has_layouts = given.input_layout.value_or(0) && given.output_layout.value_or(0);
  for (const Number step : {&given.input_stride, &given.output_stride, &given.input_distance, &given.output_distance}) {
    const bool is_stride = step == &given.input_stride || step == &given.output_stride;
    if (!has_layouts || step->value_or(1) >= 1 || (!is_stride && given.batch == 1)) continue;
    return invalid(
        fmt::format("{} is {}, but is the number of elements from one {} to the next.", step->name(), **step,
                    is_stride ? "point" : "transform"),
        fmt::format("for data with no gaps, pass {}.", is_stride ? "1" : "the number of points in one transform"));
  }
  return empty_last_size(inquiry);
}

// cuFFT checks only this of a plan's type: it runs one of another precision.
std::optional<Finding> wrong_direction(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const std::string_view name = name_of(call.named());
  const int direction = call.as<op::Transform>().direction.value_or(direction_in(name).value_or(kForward));
  if (direction != kForward && direction != kInverse) {
    return invalid(fmt::format("direction is {}, but must be CUFFT_FORWARD (-1) or CUFFT_INVERSE (1).", direction),
                   "pass one of those two.");
  }
  const LibraryHandle* plan = inquiry.state.handles.used_by(call);
  if (!plan || plan->released || !plan->type) return std::nullopt;
  const std::string type = enum_text("cufftType", *plan->type);
  if (direction_in(type).value_or(direction) == direction) return std::nullopt;
  return invalid(
             fmt::format("the plan is for {}, which only goes {}, and this {} goes {}.", type,
                         direction == kForward ? "back" : "forward", name, direction == kForward ? "forward" : "back"),
             fmt::format("make a second plan with CUFFT_{}, and pass that.", name.substr(name.size() - 3)))
      .because(fmt::format("it came from {}.", name_of(plan->made.api)), inquiry.site_of(plan->made));
}

}  // namespace

std::vector<Rule> transform_rules() {
  const std::vector<cudaError> value{cudaErrorInvalidValue};
  return {
      {"fft.bad-plan",
       {cudaErrorInvalidValue, cudaErrorUnknown},
       means<op::PlanTransform>,
       bad_plan,
       {"CUFFT_INVALID_SIZE", "CUFFT_INVALID_TYPE", "CUFFT_INVALID_VALUE", "CUFFT_INTERNAL_ERROR"}},
      {"fft.wrong-direction", value, means<op::Transform>, wrong_direction, {"CUFFT_INVALID_VALUE"}},
  };
}

}  // namespace cuwhy
