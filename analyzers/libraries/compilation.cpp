#include "analyzers/compiler_log.hpp"
#include "analyzers/families.hpp"
#include "base/split.hpp"
#include "base/text.hpp"

namespace cuwhy {
namespace {

std::optional<Finding> does_not_compile(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorInvalidSource) return std::nullopt;
  const std::vector<std::string> errors = errors_in_log(inquiry.facts.compiler_log().value_or(""));
  if (errors.empty()) return std::nullopt;
  const std::string& first = errors.front();
  Finding finding = Finding::proven(cudaErrorInvalidSource, fmt::format("NVRTC says: {}.", first));
  for (std::size_t index = 1; index < errors.size(); ++index) finding.because(errors[index] + '.');
  const auto says = [&](std::string_view part) { return first.find(part) != std::string::npos; };
  constexpr std::string_view kHostHeaders =
      "assert.h cassert cmath cstddef cstdint cstdio cstdlib cstring iostream limits math.h stddef.h stdint.h stdio.h "
      "stdlib.h string string.h type_traits vector";
  const auto is_sought = [&](std::string_view header) { return says(fmt::format("open source file \"{}\"", header)); };
  if (std::ranges::any_of(split(kHostHeaders, ' '), is_sought))
    return finding.fix(
        "take that #include out: NVRTC has no headers of the host's. printf, assert and the maths functions are built "
        "in, and <cuda/std/...> has much of the rest.");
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

}  // namespace

std::vector<Rule> compilation_rules() {
  return {
      {"nvrtc.does-not-compile",
       {cudaErrorInvalidSource},
       calls<Api::nvrtcCompileProgram>,
       does_not_compile,
       {"NVRTC_ERROR_COMPILATION", "NVRTC_ERROR_INVALID_OPTION", "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE"}},
  };
}

}  // namespace cuwhy
