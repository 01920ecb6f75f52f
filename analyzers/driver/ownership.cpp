// Handles that are used together, though they belong to two contexts. On a real GPU a context can become current
// unseen, so only a simulation proves these.
#include "analyzers/driver/twins.hpp"
#include "analyzers/families.hpp"
#include "analyzers/launches/request.hpp"
#include "analyzers/streams/wording.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

bool has_own_stream(const Call& call) { return stream_of(call) > kPerThreadStream; }

const CurrentContext* context_of_stream(const Inquiry& inquiry) {
  const ContextState& contexts = inquiry.state.contexts;
  const Call& call = inquiry.call;
  return has_own_stream(call) ? contexts.home_of(stream_of(call)) : contexts.current(call.thread);
}

bool differ(const Inquiry& inquiry, const CurrentContext* one, const CurrentContext* other) {
  const bool may_be_cause = inquiry.simulated() || inquiry.call.error == cudaErrorInvalidResourceHandle;
  return may_be_cause && one && other && inquiry.state.contexts.differ(*one, *other);
}

Finding mismatch(const Inquiry& inquiry, std::string summary) {
  return (inquiry.simulated() ? Finding::proven : Finding::likely)(cudaErrorInvalidResourceHandle, std::move(summary));
}

Finding& add_home(Finding& finding, const Inquiry& inquiry, const std::string& name, const CurrentContext& context) {
  return finding.because(fmt::format("{} is of the context that {} made current, on device {}.", name,
                                     name_of(context.since.api), context.device),
                         inquiry.site_of(context.since));
}

bool is_drivers_launch(const Function& function) { return function.of_driver() && is_launch(function.api); }

std::optional<Finding> foreign_kernel(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const Kernel* kernel = inquiry.state.code.kernel(call.kernel.value_or(0));
  const Module* module = kernel ? inquiry.state.code.module_of(*kernel) : nullptr;
  const CurrentContext* target = context_of_stream(inquiry);
  if (!module || !module->context || !differ(inquiry, &*module->context, target)) return std::nullopt;
  Finding finding = mismatch(
      inquiry, fmt::format("{} was loaded into another context than {}.", kernel_name(kernel),
                           has_own_stream(call) ? "that of " + stream_text(inquiry) : "the one that is current"));
  finding.because(fmt::format("{} loaded it, on device {}.", name_of(module->made.api), module->context->device),
                  inquiry.site_of(module->made));
  return add_home(finding, inquiry, stream_text(inquiry), *target)
      .fix(fmt::format("{}, or load the module once in each context.",
                       has_own_stream(call) ? "launch in a stream of the module's context"
                                            : "make the module's context current with cuCtxPushCurrent"));
}

bool records_or_times(const Function& function) {
  return function.of_driver() &&
         calls<Api::cudaEventRecord, Api::cudaEventRecordWithFlags, Api::cudaEventElapsedTime>(function);
}

std::optional<Finding> foreign_event(const Inquiry& inquiry) {
  const ContextState& contexts = inquiry.state.contexts;
  const auto* timed = inquiry.call.as_if<op::MeasureTime>();
  const Address event = (timed ? timed->start : inquiry.call.event).value_or(0);
  const CurrentContext* home = contexts.home_of(event);
  const CurrentContext* other = timed ? contexts.home_of(timed->end.value_or(0)) : context_of_stream(inquiry);
  // Two devices have rules of their own.
  if (!differ(inquiry, home, other) || home->device != other->device) return std::nullopt;
  const std::string name = event_text(inquiry, event);
  const std::string other_name = timed ? event_text(inquiry, timed->end.value_or(0)) : stream_text(inquiry);
  Finding finding = mismatch(inquiry, fmt::format("{} and {} belong to different contexts.", name, other_name));
  add_home(finding, inquiry, name, *home);
  return add_home(finding, inquiry, other_name, *other)
      .fix(timed ? "create and record both events in one context."
                 : "create the event while the stream's context is current. Streams of any context can wait for it.");
}

}  // namespace

std::vector<Rule> ownership_rules() {
  return {
      driver_rule("module.of-another-context", {cudaErrorInvalidResourceHandle}, is_drivers_launch, foreign_kernel),
      driver_rule("context.foreign-event", {cudaErrorInvalidResourceHandle}, records_or_times, foreign_event),
  };
}

}  // namespace cuwhy
