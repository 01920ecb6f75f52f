// What must come before the driver does any work: cuInit, and a context that is current on the calling thread.
#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

constexpr std::string_view kMakeContext =
    "get one with cuDevicePrimaryCtxRetain(&context, device), and pass it to cuCtxSetCurrent.";

bool needs_init(const Function& function) {
  return function.of_driver() && uses_driver(function) && function.api != Api::cuInit;
}

std::optional<Finding> init_flags(const Inquiry& inquiry) {
  const std::uint64_t flags = inquiry.call.flags.value_or(0);
  if (flags == 0) return std::nullopt;
  return invalid(fmt::format("Flags is {}, and cuInit takes only 0.", flags),
                 "call cuInit(0). The device is chosen later, with cuDeviceGet.");
}

std::optional<Finding> not_initialised(const Inquiry& inquiry) {
  const State& state = inquiry.state;
  // On a real GPU a library may have called it.
  if (!inquiry.simulated() && inquiry.call.error != cudaErrorInitializationError) return std::nullopt;
  if (!state.started) {
    return Finding::proven(
               cudaErrorInitializationError,
               fmt::format("no cuInit has succeeded in this process, and {} needs one.", api_name(inquiry.call)))
        .because("the runtime starts the driver by itself, but the driver API does not.")
        .fix("call cuInit(0) before any other call of the driver API, and check its result.");
  }
  if (state.start_error == cudaSuccess) return std::nullopt;
  return Finding::proven(cudaErrorInitializationError, "the driver failed to start.")
      .because(fmt::format("{} failed with {}.", name_of(state.started->api),
                           error_name(state.start_error, state.started->api)),
               inquiry.site_of(*state.started))
      .fix("check that call's result, and mend its failure first.");
}

// Whether the call works in the thread's context, as a stream of its own would bring one.
bool needs_context(const Call& call) {
  const bool pops = call.api() == Api::cuCtxPopCurrent;
  return (pops || call.has_trait(Trait::InContext)) && stream_of(call) <= kPerThreadStream && !call.context.value_or(0);
}

bool lacks_context(const Inquiry& inquiry) {
  if (inquiry.simulated()) return needs_context(inquiry.call) && !inquiry.state.contexts.current(inquiry.call.thread);
  return inquiry.call.error == cudaErrorDeviceUninitialized && inquiry.facts.current_context() == 0U;
}

std::optional<Finding> missing_context(const Inquiry& inquiry) {
  if (!lacks_context(inquiry)) return std::nullopt;
  const Call& call = inquiry.call;
  const ContextState& contexts = inquiry.state.contexts;
  Finding finding =
      Finding::proven(cudaErrorDeviceUninitialized,
                      fmt::format("this thread has no current context, and {} needs one.", api_name(call)));
  if (!needs_context(call)) finding.cause.certainty = Certainty::Likely;
  const auto own = contexts.threads().find(call.thread);
  if (own != contexts.threads().end() && own->second.stack.empty() && own->second.emptied) {
    const Origin& last = *own->second.emptied;
    const bool destroyed = last.api == Api::cuCtxDestroy || last.api == Api::cuCtxDetach;
    return finding
        .because(fmt::format("{} {} the one that it had.", name_of(last.api), destroyed ? "destroyed" : "took away"),
                 inquiry.site_of(last))
        .fix(fmt::format("move that {} after this call{}.", name_of(last.api),
                         destroyed ? "" : ", or make the context current again with cuCtxPushCurrent"));
  }
  for (const auto& [thread, other] : contexts.threads()) {
    if (thread == call.thread || other.stack.empty()) continue;
    const Origin& since = other.stack.back().since;
    return finding
        .because(fmt::format("each thread has its own, and {} made one current in thread {} alone.", name_of(since.api),
                             thread),
                 inquiry.site_of(since))
        .fix("call cuCtxSetCurrent(context) at the start of this thread.");
  }
  if (contexts.contexts().live().empty()) return finding.fix(std::string(kMakeContext));
  const Origin& made = contexts.contexts().live().begin()->second.made;
  return finding
      .because(fmt::format("{} gave a context, which this thread has not made current.", name_of(made.api)),
               inquiry.site_of(made))
      .fix("pass that context to cuCtxSetCurrent.");
}

std::optional<Finding> destroyed_context(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const bool may_be_cause = call.error == cudaErrorContextIsDestroyed || call.error == cudaErrorDeviceUninitialized;
  if (!may_be_cause && (call.failed() || !inquiry.simulated())) return std::nullopt;
  const CurrentContext* current = inquiry.state.contexts.current(call.thread);
  const Address given = call.context.value_or(0);
  const bool uses_current =
      !given && current && (may_be_cause || (needs_context(call) && !call.is<op::ChangeContext>()));
  const Context* context = inquiry.state.contexts.find(uses_current ? current->handle : given);
  const bool is_primary = uses_current && (!context || (context->primary && context->live()));
  if (const Origin* reset = is_primary ? inquiry.state.contexts.reset_of(current->device) : nullptr) {
    return Finding::proven(may_be_cause ? call.error : cudaErrorContextIsDestroyed,
                           "this thread's current context is a primary one that was reset.")
        .because(fmt::format("{} reset it, and nothing has retained it since.", name_of(reset->api)),
                 inquiry.site_of(*reset))
        .fix("call cuDevicePrimaryCtxRetain again after the reset, and make the memory, modules and streams anew.");
  }
  if (!context || !context->released) return std::nullopt;
  // A primary context keeps its handle, which may be made current while it is inactive.
  if (context->primary && (given || inquiry.state.contexts.is_primary_active(context->device))) return std::nullopt;
  Finding finding = given ? doubtful(inquiry, "ctx was already destroyed.")
                          : Finding::proven(may_be_cause ? call.error : cudaErrorContextIsDestroyed,
                                            "this thread's current context was destroyed.");
  const Origin& end = *context->released;
  return finding.because(fmt::format("it came from {}.", name_of(context->made.api)), inquiry.site_of(context->made))
      .because(fmt::format("{} ended it{}.", name_of(end.api),
                           end.thread == call.thread ? "" : fmt::format(", in thread {}", end.thread)),
               inquiry.site_of(end))
      .fix(fmt::format("move that {} after the context's last use in every thread.", name_of(end.api)));
}

std::optional<Finding> wrong_context(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Address handle = call.context.value_or(0);
  if (!handle) {
    return invalid(
        fmt::format("ctx is null, which {} does not take for the current context.", api_name(call)),
        "pass the context that cuCtxCreate, cuDevicePrimaryCtxRetain or cuCtxGetCurrent gave, and check that "
        "call's result.");
  }
  const Context* context = inquiry.state.contexts.find(handle);
  if (call.api() != Api::cuCtxDestroy || !context || !context->primary) return std::nullopt;
  return Finding::proven(cudaErrorDeviceUninitialized,
                         fmt::format("ctx is the primary context of device {}, which all its users share, and which "
                                     "cannot be destroyed.",
                                     context->device))
      .because(fmt::format("it came from {}.", name_of(context->made.api)), inquiry.site_of(context->made))
      .fix("undo each cuDevicePrimaryCtxRetain with cuDevicePrimaryCtxRelease(device).");
}

std::optional<Finding> not_retained(const Inquiry& inquiry) {
  const int device = inquiry.call.ordinal.value_or(0);
  const ContextState& contexts = inquiry.state.contexts;
  if (inquiry.lacks_device(device) || contexts.is_primary_active(device)) return std::nullopt;
  // On a real GPU a library may hold it.
  if (!inquiry.simulated() && inquiry.call.error != cudaErrorDeviceUninitialized) return std::nullopt;
  Finding finding = Finding::proven(
      cudaErrorDeviceUninitialized,
      fmt::format("the primary context of device {} is not retained, so there is nothing to release.", device));
  const Context* ended =
      contexts.contexts().last_released([&](const Context& each) { return each.primary && each.device == device; });
  if (ended) finding.because("its last release was earlier.", inquiry.site_of(*ended->released));
  return finding.fix("release it once for each cuDevicePrimaryCtxRetain that succeeded.");
}

}  // namespace

std::vector<Rule> context_rules() {
  return {
      driver_rule("driver.init-flags", {cudaErrorInvalidValue}, calls<Api::cuInit>, init_flags),
      driver_rule("driver.not-initialised", {cudaErrorInitializationError}, needs_init, not_initialised),
      driver_rule("context.missing", {cudaErrorDeviceUninitialized}, needs_init, missing_context),
      driver_rule("context.destroyed", {cudaErrorContextIsDestroyed, cudaErrorDeviceUninitialized}, needs_init,
                  destroyed_context),
      driver_rule("context.wrong-handle", {cudaErrorInvalidValue, cudaErrorDeviceUninitialized},
                  calls<Api::cuCtxDestroy, Api::cuCtxPushCurrent>, wrong_context),
      driver_rule("context.not-retained", {cudaErrorDeviceUninitialized}, calls<Api::cuDevicePrimaryCtxRelease>,
                  not_retained),
  };
}

}  // namespace cuwhy
