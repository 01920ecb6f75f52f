// The arguments of BLAS and LAPACK calls. No library is simulated, so these only explain.
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

using Number = const Argument<std::int64_t>*;

struct Choice {
  Argument<int> op::Multiply::*member;
  std::string_view type, values, letters;
};

constexpr std::string_view kOperations = "CUBLAS_OP_N, CUBLAS_OP_T or CUBLAS_OP_C";
constexpr auto kChoices = std::to_array<Choice>({
    {&op::Multiply::side, "cublasSideMode_t", "CUBLAS_SIDE_LEFT or CUBLAS_SIDE_RIGHT", "lLrR"},
    {&op::Multiply::triangle, "cublasFillMode_t", "CUBLAS_FILL_MODE_LOWER or CUBLAS_FILL_MODE_UPPER", "lLuU"},
    {&op::Multiply::first_operation, "cublasOperation_t", kOperations, "nNtTcC"},
    {&op::Multiply::second_operation, "cublasOperation_t", kOperations, "nNtTcC"},
    {&op::Multiply::diagonal, "cublasDiagType_t", "CUBLAS_DIAG_NON_UNIT or CUBLAS_DIAG_UNIT", "nNuU"},
});

bool is_transfer(const op::Multiply& given) { return given.m && given.m.name() == "rows"; }

std::optional<Finding> bad_choice(const op::Multiply& given) {
  // gemv takes any number.
  if (given.m && given.incx) return std::nullopt;
  for (const Choice& choice : kChoices) {
    const Argument<int>& chosen = given.*choice.member;
    const int value = chosen.value_or(0);
    if (enumeration(choice.type).name_of(value)) continue;
    Finding finding = invalid(fmt::format("{} is {}, which is no {}.", chosen.name(), value, choice.type),
                              fmt::format("pass {}.", choice.values));
    if (value > 0 && value < 128 && choice.letters.find(static_cast<char>(value)) != std::string_view::npos)
      finding.guess(
          fmt::format("that is the letter '{}', as Fortran's BLAS and cublas.h take it.", static_cast<char>(value)));
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> bad_dimension(const Inquiry& inquiry) {
  const auto& given = inquiry.call.as<op::Multiply>();
  if (auto finding = bad_choice(given)) return finding;
  for (const Number size : {&given.m, &given.n, &given.k, &given.right_sides, &given.batch_count}) {
    if (size->value_or(0) >= 0) continue;
    const bool has_wide_form = inquiry.call.function->interface == Interface::Cublas &&
                               size->field->size == sizeof(int) &&
                               !(given.batch_count && given.batch_count.name() == "batchSize");
    return invalid(
        fmt::format("{} is {}, and cannot be negative.", size->name(), **size),
        fmt::format(
            "check how {} is computed.{}", size->name(),
            has_wide_form ? fmt::format(" For a size past 2147483647, call {}_64.", api_name(inquiry.call)) : ""));
  }
  if (given.element_size.value_or(1) < 1)
    return invalid(fmt::format("elemSize is {}, but is the number of bytes in one element.", *given.element_size),
                   "pass the size of the elements' type, such as sizeof(float).");
  for (const Number step : {&given.incx, &given.incy}) {
    // BLAS walks a vector backwards by a negative one, and a transfer does not.
    const std::int64_t value = step->value_or(1);
    if (value > 0 || (value < 0 && given.lda)) continue;
    return invalid(
        fmt::format("{} is {}, but is the step from one element of the vector to the next.", step->name(), value),
        fmt::format("pass {}=1 for elements that lie side by side.", step->name()));
  }
  return std::nullopt;
}

// As it lies in memory, before any transposition.
struct Matrix {
  char name;
  Number rows, columns, stride;
};

// A function's parameters tell its family. Those of a matrix that it lacks are empty.
std::array<Matrix, 3> matrices_of(const op::Multiply& given) {
  const auto stored = [](char name, const Argument<int>& operation, Number rows, Number columns, Number stride) {
    const int chosen = operation.value_or(CUBLAS_OP_N);
    const bool transposed = chosen == CUBLAS_OP_T || chosen == CUBLAS_OP_C;
    return transposed ? Matrix{name, columns, rows, stride} : Matrix{name, rows, columns, stride};
  };
  const Number m = given.m ? &given.m : &given.n, n = &given.n, k = &given.k;
  Matrix a{'A', m, n, &given.lda}, b{'B', m, given.right_sides ? &given.right_sides : n, &given.ldb};
  if (given.second_operation) {
    // gemm, and geam, which has no k.
    a = stored('A', given.first_operation, m, given.k ? k : n, &given.lda);
    b = stored('B', given.second_operation, given.k ? k : m, n, &given.ldb);
  } else if (given.k) {
    a = stored('A', given.first_operation, n, k, &given.lda);
    b = stored('B', given.first_operation, n, k, &given.ldb);
  } else if (given.side) {
    a.rows = a.columns = *given.side == CUBLAS_SIDE_LEFT ? m : n;
  }
  return {a, b, Matrix{'C', m, n, &given.ldc}};
}

std::string_view row_major_fix(const Call& call) {
  const auto& given = call.as<op::Multiply>();
  if (call.function->interface == Interface::Cusolver) return "transpose it first, as cublasSgeam can.";
  if (is_transfer(given)) return "exchange rows with cols.";
  if (given.side) return "exchange m with n, and pass the other side and the other triangle.";
  if (given.triangle) return "exchange CUBLAS_OP_N with the transposition, and pass the other triangle.";
  if (given.k)
    return "exchange A with B, m with n, lda with ldb and transa with transb: that gives C in row-major order.";
  if (given.ldb) return "exchange m with n.";
  return given.first_operation ? "exchange m with n, and CUBLAS_OP_N with CUBLAS_OP_T."
                               : "exchange m with n, and x with y.";
}

std::optional<Finding> short_leading_dimension(const Inquiry& inquiry) {
  constexpr int kMappingError = 11;
  const Call& call = inquiry.call;
  const auto& given = call.as<op::Multiply>();
  if (bad_dimension(inquiry)) return std::nullopt;
  // A transfer leaves this check to its copy, and has that status for any other failure of it too.
  const bool copy_failed = is_transfer(given) && given.n.value_or(0) > 1 && call.status().code == kMappingError;
  for (const Matrix& matrix : matrices_of(given)) {
    const std::int64_t rows = matrix.rows->value_or(0), least = std::max<std::int64_t>(rows, 1);
    const std::int64_t stride = matrix.stride->value_or(least);
    if (stride >= least) continue;
    const std::string_view name = matrix.stride->name();
    Finding finding = Finding::proven(
        cudaErrorInvalidValue,
        fmt::format("{} is {}, but must be at least {}: {} stores a matrix by columns, and a column of {} has "
                    "{}={} elements.",
                    name, stride, least, library_of(call.function->interface).title, matrix.name, matrix.rows->name(),
                    rows));
    if (copy_failed) finding = Finding::likely(call.error, finding.cause.summary);
    if (given.side && matrix.name == 'A')
      finding.because(
          fmt::format("with {0}, A is {1} by {1}.", enum_text("cublasSideMode_t", *given.side), matrix.rows->name()));
    if (stride == 0 || stride != matrix.columns->value_or(0))
      return finding.fix(fmt::format("pass {}={}, or more if the columns are padded.", name, least));
    return finding
        .guess(fmt::format("{} equals {}, the length of a row: {} may be row-major, as C's arrays are.", name,
                           matrix.columns->name(), matrix.name))
        .fix(
            fmt::format("for column-major data, pass {}={}. For row-major data, {}", name, least, row_major_fix(call)));
  }
  return std::nullopt;
}

}  // namespace

std::vector<Rule> matrix_rules() {
  const std::vector<cudaError> value{cudaErrorInvalidValue};
  return {
      {"blas.bad-dimension",
       value,
       means<op::Multiply>,
       bad_dimension,
       {"CUBLAS_STATUS_INVALID_VALUE", "CUSOLVER_STATUS_INVALID_VALUE"}},
      {"blas.leading-dimension",
       value,
       means<op::Multiply>,
       short_leading_dimension,
       {"CUBLAS_STATUS_INVALID_VALUE", "CUBLAS_STATUS_MAPPING_ERROR", "CUSOLVER_STATUS_INVALID_VALUE"}},
  };
}

}  // namespace cuwhy
