// What cuRAND's generators can be asked for.
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

constexpr int kTypeError = 103;
constexpr int kOutOfRange = 104;
constexpr int kLengthNotMultiple = 105;

bool is_quasi(int type) { return type >= CURAND_RNG_QUASI_DEFAULT; }

std::optional<Finding> bad_count(const Inquiry& inquiry) {
  constexpr std::uint64_t kMostDimensions = 20000;
  const Call& call = inquiry.call;
  if (call.is<op::SetUpGenerator>()) {
    const auto& dimensions = call.as<op::SetUpGenerator>().dimensions;
    if (call.status().code != kOutOfRange || !dimensions) return std::nullopt;
    return invalid(fmt::format("num_dimensions is {}, but must be from 1 to {}.", *dimensions, kMostDimensions),
                   "pass the number of coordinates in one point.");
  }
  const auto& given = call.as<op::Generate>();
  if (call.status().code != kLengthNotMultiple) return std::nullopt;
  const std::uint64_t count = given.count.value_or(0);
  const LibraryHandle* generator = inquiry.state.handles.used_by(call);
  if (const std::uint64_t each = generator ? generator->dimensions.value_or(1) : 1; each && count % each != 0) {
    return invalid(
        fmt::format("{} is {}, but the generator has {} dimensions, and makes as many numbers for each.",
                    given.count.name(), count, each),
        fmt::format("allocate and ask for a multiple of {}, such as {}.", each, count + each - count % each));
  }
  const bool may_be_pseudo = !generator || !generator->type || !is_quasi(*generator->type);
  if (given.pair_count && count % 2 != 0 && may_be_pseudo) {
    return invalid(
        fmt::format("n is {}, but a pseudo-random generator makes normal numbers in pairs, so it must be even.", count),
        fmt::format("allocate and ask for {}, and leave the last unused.", count + 1));
  }
  return Finding::likely(cudaErrorInvalidValue,
                         fmt::format("{} is {}, but a quasi-random generator makes the same number for each dimension.",
                                     given.count.name(), count))
      .fix("ask for a multiple of what curandSetQuasiRandomGeneratorDimensions was given.");
}

bool is_curands(const Function& function) { return function.interface == Interface::Curand; }

std::optional<Finding> wrong_generator(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const LibraryHandle* generator = inquiry.state.handles.used_by(call);
  if (call.status().code != kTypeError || !generator || generator->released || !generator->type) return std::nullopt;
  const int type = *generator->type;
  const bool is_wide = type >= CURAND_RNG_QUASI_SOBOL64;
  const auto refused = [&](std::string_view reason, std::string fix) {
    return invalid(fmt::format("the generator is {}, {}.", enum_text("curandRngType", type), reason), std::move(fix))
        .because(fmt::format("it came from {}.", name_of(generator->made.api)), inquiry.site_of(generator->made));
  };
  const std::string_view name = name_of(call.named());
  if (name == "curandSetPseudoRandomGeneratorSeed" && is_quasi(type))
    return refused("which is quasi-random and has no seed",
                   "drop the call, or move along the sequence with curandSetGeneratorOffset.");
  if (name == "curandSetQuasiRandomGeneratorDimensions" && !is_quasi(type))
    return refused("which is pseudo-random and has no dimensions",
                   "drop the call, or create it with CURAND_RNG_QUASI_SOBOL32.");
  if (name == "curandSetGeneratorOffset" && (type == CURAND_RNG_PSEUDO_MTGP32 || type == CURAND_RNG_PSEUDO_MT19937))
    return refused("which cannot skip ahead", "create it with CURAND_RNG_PSEUDO_PHILOX4_32_10, which can.");
  if (name == "curandGenerate" && is_wide)
    return refused("which makes 64 bits at a time, not 32", "call curandGenerateLongLong.");
  if (name == "curandGenerateLongLong" && !is_wide)
    return refused("which makes 32 bits at a time, not 64",
                   "call curandGenerate for twice as many, or create it with CURAND_RNG_QUASI_SOBOL64.");
  return std::nullopt;
}

}  // namespace

std::vector<Rule> generator_rules() {
  const std::vector<cudaError> value{cudaErrorInvalidValue};
  return {
      {"rand.bad-count",
       value,
       means<op::Generate, op::SetUpGenerator>,
       bad_count,
       {"CURAND_STATUS_LENGTH_NOT_MULTIPLE", "CURAND_STATUS_OUT_OF_RANGE"}},
      {"rand.wrong-generator", value, is_curands, wrong_generator, {"CURAND_STATUS_TYPE_ERROR"}},
  };
}

}  // namespace cuwhy
