// cudaEventElapsedTime.
#include "analyzers/streams/checks.hpp"
#include "analyzers/streams/wording.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

struct Timed {
  std::string_view parameter;
  const Event* event;
};

// Those of the two events that are known and live.
std::vector<Timed> timed_events(const Inquiry& inquiry) {
  std::vector<Timed> events;
  const auto& timed = inquiry.call.as<op::MeasureTime>();
  for (const Argument<Address>* given : {&timed.start, &timed.end}) {
    const Event* event = inquiry.state.streams.events().find(given->value_or(0));
    if (event && event->live()) events.push_back({given->name(), event});
  }
  return events;
}

std::optional<Finding> timing_disabled(const Inquiry& inquiry);
std::optional<Finding> timed_across_devices(const Inquiry& inquiry);

std::optional<Finding> never_recorded(const Inquiry& inquiry) {
  for (const auto& [parameter, event] : timed_events(inquiry)) {
    if (event->recorded || event->made.api == Api::cudaIpcOpenEventHandle) continue;
    const std::string name = event_text(inquiry, event->address);
    if (event->in_graph) {
      const std::optional<Origin>& launch = inquiry.state.streams.last_graph_launch();
      const bool launched = launch && launch->serial > event->in_graph->serial;
      // Then it may well hold a time.
      if (launched && (timing_disabled(inquiry) || timed_across_devices(inquiry))) continue;
      Finding finding =
          Finding::likely(cudaErrorInvalidResourceHandle,
                          fmt::format("{} ({}) is recorded only by a graph, which {}.", parameter, name,
                                      launched ? "may not be among those that were launched" : "has not run yet"));
      return add_history(finding, inquiry, name, *event)
          .fix("call cudaGraphLaunch on that graph, and synchronize before timing.");
    }
    Finding finding = Finding::proven(cudaErrorInvalidResourceHandle,
                                      fmt::format("{} ({}) was never recorded, so it holds no time.", parameter, name));
    return add_history(finding, inquiry, name, *event)
        .fix(parameter == "start" ? "call cudaEventRecord(start, stream) before the work that is timed."
                                  : "call cudaEventRecord(end, stream) after the work that is timed, and then "
                                    "cudaEventSynchronize(end).");
  }
  return std::nullopt;
}

std::optional<Finding> timing_disabled(const Inquiry& inquiry) {
  const std::vector<Timed> events = timed_events(inquiry);
  for (const auto& [parameter, event] : events) {
    if ((event->flags & cudaEventDisableTiming) == 0) continue;
    const std::string name = event_text(inquiry, event->address);
    Finding finding = Finding::proven(
        cudaErrorInvalidResourceHandle,
        fmt::format("{} ({}) was created with cudaEventDisableTiming, so it holds no time.", parameter, name));
    // The runtime complains of a captured event first.
    if (events.front().event->captured || events.back().event->captured) finding.cause.certainty = Certainty::Likely;
    return add_history(finding, inquiry, name, *event)
        .fix((event->flags & cudaEventInterprocess) != 0
                 ? "time with a second event from cudaEventCreate: one that is shared between processes cannot keep "
                   "time."
                 : "create it without cudaEventDisableTiming.");
  }
  return std::nullopt;
}

std::optional<Finding> timed_across_devices(const Inquiry& inquiry) {
  const std::vector<Timed> events = timed_events(inquiry);
  if (events.size() != 2 || events[0].event->device == events[1].event->device) return std::nullopt;
  Finding finding =
      Finding::proven(cudaErrorInvalidResourceHandle,
                      fmt::format("start belongs to device {} and end to device {}, and two devices share no clock.",
                                  events[0].event->device, events[1].event->device));
  for (const Timed& timed : events)
    add_history(finding, inquiry, event_text(inquiry, timed.event->address), *timed.event);
  return finding.fix(
      "create and record both events on one device. To span another device's work, make that stream "
      "wait for it with cudaStreamWaitEvent before recording end.");
}

std::optional<Finding> not_finished(const Inquiry& inquiry) {
  if (inquiry.call.error != cudaErrorNotReady) return std::nullopt;
  Finding finding = Finding::likely(cudaErrorNotReady,
                                    "the GPU has not reached both events yet: cudaEventRecord only queues one, and "
                                    "cudaEventElapsedTime does not wait.");
  const std::vector<Timed> events = timed_events(inquiry);
  for (const auto& [parameter, event] : events) {
    if (!event->recorded) continue;
    finding.because(fmt::format("{} was recorded in {}.", parameter, stream_name(event->stream, inquiry.state)),
                    inquiry.site_of(*event->recorded));
  }
  const bool end_is_last = events.size() == 2 && events[0].event->stream == events[1].event->stream &&
                           events[0].event->recorded && events[1].event->recorded &&
                           events[0].event->recorded->serial <= events[1].event->recorded->serial;
  return finding.fix(end_is_last ? "call cudaEventSynchronize(end) first."
                                 : "call cudaEventSynchronize(start) and cudaEventSynchronize(end) first.");
}

}  // namespace

std::vector<Rule> event_timing_rules() {
  constexpr auto kTiming = calls<Api::cudaEventElapsedTime>;
  return {
      {"event.never-recorded", {cudaErrorInvalidResourceHandle}, kTiming, never_recorded},
      {"event.timing-disabled", {cudaErrorInvalidResourceHandle}, kTiming, timing_disabled},
      {"event.timed-across-devices", {cudaErrorInvalidResourceHandle}, kTiming, timed_across_devices},
      {"event.not-finished", {cudaErrorNotReady}, kTiming, not_finished},
  };
}

}  // namespace cuwhy
