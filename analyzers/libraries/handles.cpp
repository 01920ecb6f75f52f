// A library's handle, plan or generator that does not exist.
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

bool may_take_handle(const Function& function) {
  return function.of_library() && !has_trait(function.api, Trait::MakesHandle);
}

std::optional<Finding> destroyed_handle(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Lifetime* handle = inquiry.state.handles.used_by(call);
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

std::optional<Finding> no_handle(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Interface interface = call.function->interface;
  // These have no handle, or make something at their first argument.
  constexpr std::string_view kWithoutHandle =
      "*Init *Shutdown *Create* *Vector* *Matrix* *Version *Property *Estimate* "
      "*Distribution *KernelStream *Alloc *Free *Logger*";
  // A call that crashed has no error. cuSOLVER follows the handle unchecked.
  const bool may_lack_handle =
      call.failed() ? call.error == cudaErrorInvalidResourceHandle : call.function->field("handle") != nullptr;
  if (!may_lack_handle || inquiry.beneath || call.function->fields.empty() ||
      fits_any(kWithoutHandle, api_name(call)) || inquiry.state.handles.used_by(call)) {
    return std::nullopt;
  }
  const Address handle = LibraryHandles::first_argument(call);
  if (interface == Interface::Cufft && call.function->listed()) {
    return Finding::likely(call.error,
                           fmt::format("plan is {}, and no live plan has that number.", static_cast<int>(handle)))
        .fix("make it with cufftPlan1d or its like first, and check that call's result.");
  }
  if (handle != 0 || interface == Interface::Cufft) return std::nullopt;
  const std::string_view name = name_of(call.named());
  for (const std::string_view maker : {"cublasLtCreate", "cublasXtCreate", "cusolverDnCreate", "cusolverSpCreate",
                                       "cublasCreate", "cusparseCreate", "cudnnCreate", "curandCreateGenerator"}) {
    if (!name.starts_with(maker.substr(0, maker.find("Create")))) continue;
    return Finding::likely(call.error,
                           fmt::format("the {} is null.", interface == Interface::Curand ? "generator" : "handle"))
        .fix(fmt::format("make it with {} first, and check that call's result. A function that makes it for its caller "
                         "must take it by reference.",
                         maker));
  }
  return std::nullopt;
}

Rule handle_rule(std::string_view id, std::optional<Finding> (*check)(const Inquiry&)) {
  return {id,
          {cudaErrorInvalidResourceHandle},
          may_take_handle,
          check,
          {"CUBLAS_STATUS_NOT_INITIALIZED", "CUFFT_INVALID_PLAN", "CURAND_STATUS_NOT_INITIALIZED"}};
}

}  // namespace

std::vector<Rule> destroyed_handle_rules() { return {handle_rule("library.destroyed-handle", destroyed_handle)}; }

std::vector<Rule> missing_handle_rules() { return {handle_rule("library.no-handle", no_handle)}; }

}  // namespace cuwhy
