// Beginning and ending a capture.
#include "analyzers/captures/checks.hpp"
#include "analyzers/streams/wording.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

std::optional<Finding> unknown_mode(const Inquiry& inquiry) {
  const int mode = inquiry.call.as<op::CaptureStream>().mode.value_or(cudaStreamCaptureModeGlobal);
  if (mode >= cudaStreamCaptureModeGlobal && mode <= cudaStreamCaptureModeRelaxed) return std::nullopt;
  if (inquiry.call.named() == Api::cuThreadExchangeStreamCaptureMode) return std::nullopt;  // it takes any number
  return Finding::proven(cudaErrorInvalidValue, fmt::format("mode is {}, which is not a capture mode.", mode))
      .fix("pass cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal or cudaStreamCaptureModeRelaxed.");
}

std::optional<Finding> legacy_stream(const Inquiry& inquiry) {
  if (stream_of(inquiry.call) != kLegacyStream || capture_behind_legacy_stream(inquiry)) return std::nullopt;
  return Finding::proven(cudaErrorStreamCaptureUnsupported,
                         "the stream is the legacy default stream (0 or cudaStreamLegacy), which cannot be captured.")
      .fix(
          "capture a stream from cudaStreamCreate, and issue the work in it. Or capture cudaStreamPerThread, and build "
          "with --default-stream per-thread so that work with no stream goes there.");
}

std::optional<Finding> already_capturing(const Inquiry& inquiry) {
  const StreamCapture* capture = capture_of(inquiry);
  if (!capture) return std::nullopt;
  Finding finding =
      Finding::proven(cudaErrorIllegalState,
                      fmt::format("{} is already being captured, and captures do not nest.", stream_text(inquiry)));
  return add_capture(finding, inquiry, *capture)
      .fix(fmt::format("call cudaStreamEndCapture on {} first, also when a call in that capture has failed.",
                       captured_stream_text(inquiry, capture->origin())));
}

std::optional<Finding> not_capturing(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const bool is_external = call.event.has_value();
  if (is_external && call.flags.value_or(0) != 1) return std::nullopt;
  if (capture_of(inquiry) || capture_behind_legacy_stream(inquiry)) return std::nullopt;
  if (const Event* event = inquiry.state.streams.events().find(call.event.value_or(0));
      event && event->captured && call.api() == Api::cudaStreamWaitEvent) {
    const StreamCapture* source = inquiry.state.streams.captures().find(event->captured->capture);
    if (!source || source->invalidated) return std::nullopt;
  }
  if (is_external) {
    return Finding::proven(cudaErrorIllegalState,
                           fmt::format("the external flag is only for captures, and {} is not being captured.",
                                       stream_text(inquiry)))
        .fix("pass 0 as flags unless cudaStreamIsCapturing says that the stream is capturing.");
  }
  Finding finding =
      Finding::proven(cudaErrorIllegalState, fmt::format("{} is not being captured.", stream_text(inquiry)));
  const auto& open = inquiry.state.streams.captures().open();
  if (!open.empty()) {
    return add_capture(finding, inquiry, open.back())
        .fix(fmt::format("pass {}, in which that capture began.", captured_stream_text(inquiry, open.back().origin())));
  }
  for (auto failed = inquiry.state.failures.rbegin(); failed != inquiry.state.failures.rend(); ++failed) {
    const bool bounds = is_one_of(failed->call.api(), {Api::cudaStreamBeginCapture, Api::cudaStreamEndCapture});
    if (!bounds || stream_of(failed->call) != stream_of(call) || failed->call.error == cudaErrorIllegalState) continue;
    finding.because(fmt::format("an earlier {} in it failed with {}, which leaves no capture open.",
                                api_name(failed->call), name_of(failed->call.status())),
                    inquiry.site_of(failed->origin));
    break;
  }
  return finding.fix("call cudaStreamBeginCapture on it first, check the result, and end each capture once.");
}

// The capture that the call would end: the one that began in its stream.
const StreamCapture* ended_capture(const Inquiry& inquiry) {
  const StreamCapture* capture = capture_of(inquiry);
  return capture && capture->origin().key == stream_key(stream_of(inquiry.call), inquiry.call.thread) ? capture
                                                                                                      : nullptr;
}

std::optional<Finding> ended_in_fork(const Inquiry& inquiry) {
  const StreamCapture* capture = capture_of(inquiry);
  if (!capture || ended_capture(inquiry)) return std::nullopt;
  const std::string origin = captured_stream_text(inquiry, capture->origin());
  Finding finding =
      Finding::proven(cudaErrorStreamCaptureUnmatched,
                      fmt::format("the capture is ended in {}, but began in {}.", stream_text(inquiry), origin));
  return add_capture(finding, inquiry, *capture)
      .fix(fmt::format("record an event in {}, make {} wait for it, and call cudaStreamEndCapture on {}.",
                       stream_text(inquiry), origin, origin));
}

std::optional<Finding> unjoined(const Inquiry& inquiry) {
  const StreamCapture* capture = ended_capture(inquiry);
  if (!capture || capture->invalidated) return std::nullopt;
  const std::string origin = captured_stream_text(inquiry, capture->origin());
  const std::vector<const CapturedStream*> behind = capture->unjoined();
  // Work that was not traced, such as a library's, leaves only the fork to point to.
  if (behind.empty() && (inquiry.call.error != cudaErrorStreamCaptureUnjoined || capture->streams.size() < 2))
    return std::nullopt;
  const CapturedStream& fork = behind.empty() ? capture->streams.back() : *behind.front();
  const std::string name = captured_stream_text(inquiry, fork);
  Finding finding = Finding::proven(
      cudaErrorStreamCaptureUnjoined,
      fmt::format("{} was forked from the capture, and its work was not joined back to {}.", name, origin));
  if (behind.empty() || capture->dependencies_edited) finding.cause.certainty = Certainty::Likely;
  finding.because("cudaStreamWaitEvent forked it.", inquiry.site_of(fork.entered));
  if (fork.last_work) {
    finding.because(fmt::format("its last work is {}.", name_of(fork.last_work->api)),
                    inquiry.site_of(*fork.last_work));
  }
  if (behind.size() > 1) finding.because(fmt::format("{} streams in all are not joined.", behind.size()));
  return add_capture(finding, inquiry, *capture)
      .fix(fmt::format("after that work and before cudaStreamEndCapture, call cudaEventRecord(done, {}) and "
                       "cudaStreamWaitEvent({}, done).",
                       name, origin));
}

std::optional<Finding> ended_on_other_thread(const Inquiry& inquiry) {
  const StreamCapture* capture = ended_capture(inquiry);
  if (!capture || capture->invalidated || capture->mode == cudaStreamCaptureModeRelaxed) return std::nullopt;
  if (capture->begun().thread == inquiry.call.thread) return std::nullopt;
  Finding finding =
      Finding::proven(cudaErrorStreamCaptureWrongThread,
                      fmt::format("thread {} ends a capture that thread {} began, which its mode forbids.",
                                  inquiry.call.thread, capture->begun().thread));
  return add_capture(finding, inquiry, *capture)
      .fix("end the capture on the thread that began it, or begin it with cudaStreamCaptureModeRelaxed.");
}

}  // namespace

std::vector<Rule> capture_bounds_rules() {
  using enum Api;
  constexpr auto kBegins = calls<cudaStreamBeginCapture, cudaStreamBeginCaptureToGraph>;
  constexpr auto kEnds = calls<cudaStreamEndCapture>;
  return {
      {"capture.unknown-mode",
       {cudaErrorInvalidValue},
       calls<cudaStreamBeginCapture, cudaStreamBeginCaptureToGraph, cudaThreadExchangeStreamCaptureMode>,
       unknown_mode},
      {"capture.legacy-stream", {cudaErrorStreamCaptureUnsupported}, kBegins, legacy_stream},
      {"capture.already-capturing", {cudaErrorIllegalState}, kBegins, already_capturing},
      {"capture.not-capturing",
       {cudaErrorIllegalState},
       calls<cudaStreamEndCapture, cudaStreamUpdateCaptureDependencies, cudaEventRecordWithFlags, cudaStreamWaitEvent>,
       not_capturing},
      {"capture.ended-in-fork", {cudaErrorStreamCaptureUnmatched}, kEnds, ended_in_fork},
      {"capture.unjoined-fork", {cudaErrorStreamCaptureUnjoined}, kEnds, unjoined},
      {"capture.ended-on-other-thread", {cudaErrorStreamCaptureWrongThread}, kEnds, ended_on_other_thread},
  };
}

}  // namespace cuwhy
