// Modules that are loaded: the names in them, and their handles.
#include "analyzers/driver/checks.hpp"
#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
#include "analyzers/launches/request.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

bool takes_code(const Function& function) {
  return function.of_driver() && (can_be<op::UseCode>(function.api) || takes(function, &Operands::kernel));
}

bool may_load(const Function& function) { return can_be<op::LoadCode>(function.api) || takes_code(function); }

bool looks_up(const Function& function) { return takes(function, &op::UseCode::name); }

bool looks_up_variable(const Call& call) { return call.as<op::UseCode>().size_place.field != nullptr; }

std::optional<Finding> nothing_asked(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto& given = call.as<op::UseCode>();
  if (looks_up_variable(call) && given.size_place == 0U && call.word_at(0) == 0)
    return invalid("dptr and bytes are both null, so the call has nowhere to put a result.", "pass &pointer as dptr.");
  const bool was_refused = call.error == cudaErrorInvalidValue || call.error == cudaErrorSymbolNotFound;
  if (*call.text || !was_refused || given.name == 0U) return std::nullopt;
  return Finding::likely(call.error, "name is empty.").fix("pass the name as the GPU code has it.");
}

std::optional<Finding> name_not_found(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (std::optional<Finding> finding = nothing_asked(inquiry)) return finding;
  const Module* module = inquiry.state.code.module(call.as<op::UseCode>().module);
  const std::optional<NameFact> fact = module && *call.text ? inquiry.facts.name_in(*module, call) : std::nullopt;
  if (!fact || fact->found) return std::nullopt;
  constexpr std::size_t kLongestName = 200;
  const auto quoted = [](std::string_view name) { return fmt::format("\"{}\"", name.substr(0, kLongestName)); };
  if (fact->is_kernel) {
    return invalid(fmt::format("{} is a kernel, and {} finds only variables.", quoted(call.text), api_name(call)),
                   "get a kernel with cuModuleGetFunction or cuLibraryGetKernel.");
  }
  const std::string_view noun = looks_up_variable(call) ? "variable" : "kernel";
  Finding finding =
      Finding::proven(cudaErrorSymbolNotFound, fmt::format("the module has no {} called {}.", noun, quoted(call.text)));
  const std::string loader = fmt::format("{} loaded it", name_of(module->made.api));
  if (fact->nearest.empty()) {
    return finding.because(fmt::format("{}, and it has no {} at all.", loader, noun), inquiry.site_of(module->made))
        .fix("load the module that defines it. A template needs an instance, and an unused static one is left out.");
  }
  const std::string& nearest = fact->nearest.front();
  if (const std::string plain = plain_name(nearest); plain != nearest && is_called(plain, call.text)) {
    return finding
        .because(fmt::format("{}, and C++ has mangled the name of {} to {}.", loader,
                             demangled(nearest).substr(0, kLongestName), quoted(nearest)),
                 inquiry.site_of(module->made))
        .fix(fmt::format("look up {}, or declare the {} extern \"C\". With NVRTC, nvrtcGetLoweredName gives the name.",
                         quoted(nearest), noun));
  }
  std::vector<std::string> names;
  for (const std::string& name : fact->nearest) names.push_back(quoted(name));
  return finding
      .because(fmt::format("{}, with {}{} {}.", loader, counted(fact->count, noun),
                           fact->count > names.size() ? ", such as" : ":", listed(names)),
               inquiry.site_of(module->made))
      .fix("pass the name as the GPU code has it, or load the module that defines it.");
}

// The latest call that should have given a module or a kernel.
Finding& add_failed_load(Finding& finding, const Inquiry& inquiry, bool of_module) {
  const auto& failures = inquiry.state.failures;
  const auto failed = std::find_if(failures.rbegin(), failures.rend(), [&](const FailedCall& earlier) {
    return !earlier.redone && (earlier.call.is<op::LoadCode>() || (!of_module && earlier.call.is<op::UseCode>()));
  });
  if (failed == failures.rend())
    return finding.fix(fmt::format("get it from {} first, and check that call's result.",
                                   of_module ? "cuModuleLoadData" : "cuModuleGetFunction"));
  return finding
      .because(fmt::format("an earlier {} failed with {}.", api_name(failed->call), name_of(failed->call.status())),
               inquiry.site_of(failed->origin))
      .fix(fmt::format("check the result of that {}, and mend its failure first.", api_name(failed->call)));
}

std::optional<Finding> bad_handle(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const auto* use = call.as_if<op::UseCode>();
  const Address handle = use ? use->module : call.kernel.value_or(0);
  const std::string_view noun = use ? "the module" : "the function";
  if (!handle) {
    Finding finding = proven_or_likely(inquiry, cudaErrorInvalidResourceHandle, {cudaErrorInvalidValue},
                                       fmt::format("{} is null.", noun));
    return add_failed_load(finding, inquiry, use != nullptr);
  }
  if (const Unloaded* gone = inquiry.state.code.unloaded(handle)) {
    const std::string subject = use ? "the module" : fmt::format("the module of {}", plain_name(gone->symbol));
    return doubtful(inquiry, subject + " was already unloaded.")
        .because(fmt::format("{} unloaded it.", name_of(gone->origin.api)), inquiry.site_of(gone->origin))
        .fix(fmt::format("move that {} after this call, or load the module again.", name_of(gone->origin.api)));
  }
  const Kernel* kernel = use ? nullptr : inquiry.state.code.kernel(handle);
  const Module* module = kernel ? inquiry.state.code.module_of(*kernel) : nullptr;
  if (!module || module->loaded || kernel->address != handle || inquiry.simulated()) return std::nullopt;
  return doubtful(inquiry,
                  fmt::format("the function is the host's address of {}, not a CUfunction.", kernel_name(kernel)))
      .fix(fmt::format("get its handle with cudaGetFuncBySymbol(&function, (void*){}).", kernel_name(kernel)));
}

}  // namespace

std::vector<Rule> module_rules() {
  using namespace images;
  return {
      driver_rule("module.unreadable-file", {cudaErrorFileNotFound, cudaErrorInvalidValue}, means<op::LoadCode>,
                  unreadable_file),
      driver_rule("module.wrong-image", {cudaErrorInvalidKernelImage, cudaErrorInvalidPtx}, may_load, wrong_kind),
      driver_rule("module.ptx-newer-than-driver", {cudaErrorUnsupportedPtxVersion}, may_load, ptx_newer_than_driver),
      driver_rule("module.no-code-for-gpu", {cudaErrorNoKernelImageForDevice, cudaErrorInvalidPtx}, may_load,
                  no_code_for_gpu),
      driver_rule("module.invalid-ptx", {cudaErrorInvalidPtx, cudaErrorInvalidKernelImage}, may_load, invalid_ptx),
      driver_rule("module.bad-handle", {cudaErrorInvalidResourceHandle, cudaErrorInvalidValue}, takes_code, bad_handle),
      driver_rule("module.name-not-found", {cudaErrorSymbolNotFound, cudaErrorInvalidValue}, looks_up, name_not_found),
  };
}

}  // namespace cuwhy
