// The arguments of the libraries' commonest calls. No library is simulated, so these only explain.
#include "analyzers/compiler_log.hpp"
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

using Number = const Argument<int>*;

std::optional<Finding> bad_dimension(const Inquiry& inquiry) {
  const auto& given = inquiry.call.as<op::Multiply>();
  for (const Number operation : {&given.first_operation, &given.second_operation}) {
    const int value = operation->value_or(CUBLAS_OP_N);
    if (enumeration("cublasOperation_t").name_of(value)) continue;
    if (operation->name() == "trans") continue;  // gemv takes any number
    Finding finding = invalid(fmt::format("{} is {}, which is no cublasOperation_t.", operation->name(), value),
                              "pass CUBLAS_OP_N, CUBLAS_OP_T or CUBLAS_OP_C.");
    if (value > 0 && value < 128 && std::string_view("nNtTcC").find(static_cast<char>(value)) != std::string_view::npos)
      finding.guess(
          fmt::format("that is the letter '{}', as Fortran's BLAS and cublas.h take it.", static_cast<char>(value)));
    return finding;
  }
  for (const Number size : {&given.m, &given.n, &given.k, &given.batch_count}) {
    if (size->value_or(0) >= 0) continue;
    return invalid(fmt::format("{} is {}, and cannot be negative.", size->name(), **size),
                   fmt::format("check how {} is computed. For a size past 2147483647, call {}_64.", size->name(),
                               api_name(inquiry.call)));
  }
  for (const Number step : {&given.incx, &given.incy}) {
    if (*step != 0) continue;
    return invalid(fmt::format("{} is 0, but is the step from one element of the vector to the next.", step->name()),
                   fmt::format("pass {}=1 for elements that lie side by side.", step->name()));
  }
  return std::nullopt;
}

// As it lies in memory, before any transposition.
struct Matrix {
  char name;
  Number rows, columns, stride;
};

std::vector<Matrix> matrices_of(const op::Multiply& given) {
  const auto stored = [](char name, const Argument<int>& operation, Number rows, Number columns, Number stride) {
    const int chosen = operation.value_or(CUBLAS_OP_N);
    const bool transposed = chosen == CUBLAS_OP_T || chosen == CUBLAS_OP_C;
    return transposed ? Matrix{name, columns, rows, stride} : Matrix{name, rows, columns, stride};
  };
  if (!given.ldb) return {{'A', &given.m, &given.n, &given.lda}};
  const bool adds = !given.k;
  return {stored('A', given.first_operation, &given.m, adds ? &given.n : &given.k, &given.lda),
          stored('B', given.second_operation, adds ? &given.m : &given.k, &given.n, &given.ldb),
          {'C', &given.m, &given.n, &given.ldc}};
}

std::string row_major_fix(const op::Multiply& given) {
  if (given.k)
    return "exchange A with B, m with n, lda with ldb and transa with transb: that gives C in row-major order.";
  if (given.ldb) return "exchange m with n.";
  return given.first_operation ? "exchange m with n, and CUBLAS_OP_N with CUBLAS_OP_T."
                               : "exchange m with n, and x with y.";
}

std::optional<Finding> short_leading_dimension(const Inquiry& inquiry) {
  const auto& given = inquiry.call.as<op::Multiply>();
  if (bad_dimension(inquiry)) return std::nullopt;
  for (const Matrix& matrix : matrices_of(given)) {
    const int stride = matrix.stride->value_or(0), rows = matrix.rows->value_or(0), least = std::max(rows, 1);
    if (stride >= least) continue;
    const std::string_view name = matrix.stride->name();
    Finding finding = Finding::proven(cudaErrorInvalidValue,
                                      fmt::format("{} is {}, but must be at least {}: cuBLAS stores a matrix by "
                                                  "columns, and a column of {} has {}={} elements.",
                                                  name, stride, least, matrix.name, matrix.rows->name(), rows));
    if (stride == 0 || stride != matrix.columns->value_or(0))
      return finding.fix(fmt::format("pass {}={}, or more if the columns are padded.", name, least));
    return finding
        .guess(fmt::format("{} equals {}, the length of a row: {} may be row-major, as C's arrays are.", name,
                           matrix.columns->name(), matrix.name))
        .fix(fmt::format("for column-major data, pass {}={}. For row-major data, {}", name, least,
                         row_major_fix(given)));
  }
  return std::nullopt;
}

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

std::optional<Finding> odd_count(const Inquiry& inquiry) {
  constexpr int kLengthNotMultiple = 105;
  const auto& given = inquiry.call.as<op::Generate>();
  if (inquiry.call.status().code != kLengthNotMultiple) return std::nullopt;
  const std::uint64_t count = given.count.value_or(0);
  if (given.pair_count && count % 2 != 0) {
    return invalid(
        fmt::format("n is {}, but a pseudo-random generator makes normal numbers in pairs, so it must be even.", count),
        fmt::format("allocate and ask for {}, and leave the last unused.", count + 1));
  }
  return Finding::likely(cudaErrorInvalidValue,
                         fmt::format("{} is {}, but a quasi-random generator makes the same number for each dimension.",
                                     given.count.name(), count))
      .fix("ask for a multiple of what curandSetQuasiRandomGeneratorDimensions was given.");
}

std::optional<Finding> does_not_compile(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorInvalidSource) return std::nullopt;
  const std::vector<std::string> errors = errors_in_log(inquiry.facts.compiler_log().value_or(""));
  if (errors.empty()) return std::nullopt;
  const std::string& first = errors.front();
  Finding finding = Finding::proven(cudaErrorInvalidSource, fmt::format("NVRTC says: {}.", first));
  for (std::size_t index = 1; index < errors.size(); ++index) finding.because(errors[index] + '.');
  const auto says = [&](std::string_view part) { return first.find(part) != std::string::npos; };
  if (says("open source file"))
    return finding.fix(
        "pass the header's folder as the option -I, or its text to nvrtcCreateProgram: NVRTC searches no folder by "
        "itself.");
  if (says("gpu-architecture"))
    return finding.fix(
        "pass an architecture that nvrtcGetSupportedArchs lists, or use an NVRTC of a release that has this GPU.");
  if (says("nvrtc-builtins"))
    return finding.fix("put the folder of this NVRTC's libnvrtc-builtins in LD_LIBRARY_PATH.");
  return finding.fix("mend the source or the options. nvrtcGetProgramLog gives the whole log.");
}

bool may_take_handle(const Function& function) {
  return function.of_library() && !has_trait(function.api, Trait::MakesHandle);
}

std::optional<Finding> destroyed_handle(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Lifetime* handle = call.function->fields.empty() ? nullptr : inquiry.state.handles.used_by(call);
  // Its memory may be a descriptor's by now.
  const bool may_be_other = !call.function->listed() && call.failed() && call.error != cudaErrorInvalidResourceHandle;
  if (!handle || !handle->released || inquiry.beneath || may_be_other) return std::nullopt;
  const std::string_view destroyer = name_of(handle->released->api);
  return Finding::likely(call.error, fmt::format("the {} was already destroyed.",
                                                 call.function->interface == Interface::Cufft ? "plan" : "handle"))
      .because(fmt::format("it came from {}.", name_of(handle->made.api)), inquiry.site_of(handle->made))
      .because(fmt::format("{} destroyed it.", destroyer), inquiry.site_of(*handle->released))
      .fix(call.has_trait(Trait::DestroysHandle) ? "destroy it once."
                                                 : fmt::format("move that {} after this call.", destroyer));
}

}  // namespace

std::vector<Rule> library_argument_rules() {
  const std::vector<cudaError> value{cudaErrorInvalidValue};
  return {
      {"library.destroyed-handle",
       {cudaErrorInvalidResourceHandle},
       may_take_handle,
       destroyed_handle,
       {"CUBLAS_STATUS_NOT_INITIALIZED", "CUFFT_INVALID_PLAN", "CURAND_STATUS_NOT_INITIALIZED"}},
      {"blas.bad-dimension", value, means<op::Multiply>, bad_dimension, {"CUBLAS_STATUS_INVALID_VALUE"}},
      {"blas.leading-dimension", value, means<op::Multiply>, short_leading_dimension, {"CUBLAS_STATUS_INVALID_VALUE"}},
      {"fft.bad-plan",
       value,
       means<op::PlanTransform>,
       bad_plan,
       {"CUFFT_INVALID_SIZE", "CUFFT_INVALID_TYPE", "CUFFT_INVALID_VALUE"}},
      {"rand.bad-count", value, means<op::Generate>, odd_count, {"CURAND_STATUS_LENGTH_NOT_MULTIPLE"}},
      {"nvrtc.does-not-compile",
       {cudaErrorInvalidSource},
       calls<Api::nvrtcCompileProgram>,
       does_not_compile,
       {"NVRTC_ERROR_COMPILATION", "NVRTC_ERROR_INVALID_OPTION", "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE"}},
  };
}

}  // namespace cuwhy
