#include "analyzers/captures/checks.hpp"
#include "analyzers/driver/twins.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

std::string repair_for(const CaptureFailure& failure, const StreamCapture& capture) {
  const std::string_view culprit = name_of(failure.origin.api);
  if (failure.error == cudaErrorStreamCaptureImplicit) {
    return fmt::format(
        "give that {} the capturing stream (in its Async form, if it has one), or create the capturing "
        "stream with cudaStreamNonBlocking.",
        culprit);
  }
  if (failure.error != cudaErrorStreamCaptureUnsupported)
    return fmt::format("mend that {}, and capture again.", culprit);
  const bool synchronizes_device =
      is_one_of(failure.origin.twin(), {Api::cudaDeviceSynchronize, Api::cudaThreadSynchronize});
  if (failure.origin.thread != capture.begun().thread && capture.mode == cudaStreamCaptureModeGlobal &&
      !synchronizes_device) {
    return "begin the capture with cudaStreamCaptureModeThreadLocal, or keep the other thread waiting until it ends.";
  }
  return fmt::format("move that {} before cudaStreamBeginCapture or after cudaStreamEndCapture.", culprit);
}

}  // namespace

const StreamCapture* capture_of(const Inquiry& inquiry) {
  const CaptureState& captures = inquiry.state.streams.captures();
  return captures.open().empty() ? nullptr : captures.of_stream(stream_of(inquiry.call), inquiry.call.thread);
}

const StreamCapture* capture_behind_legacy_stream(const Inquiry& inquiry) {
  for (const StreamCapture& capture : inquiry.state.streams.captures().open()) {
    if (capture.device != inquiry.call.device || stream_of(inquiry.call) != kLegacyStream) continue;
    for (const CapturedStream& stream : capture.streams) {
      if (stream.blocking && !stream.destroyed) return &capture;
    }
  }
  return nullptr;
}

std::string captured_stream_text(const Inquiry& inquiry, const CapturedStream& stream) {
  return stream_name(handle_of(stream.key), inquiry.state);
}

Finding& add_capture(Finding& finding, const Inquiry& inquiry, const StreamCapture& capture) {
  const Call& call = inquiry.call;
  const Origin& begun = capture.begun();
  const std::string mode = enum_text("cudaStreamCaptureMode", capture.mode);
  finding.because(fmt::format("{} began the capture in {}{}, with {}.", name_of(begun.api),
                              captured_stream_text(inquiry, capture.origin()),
                              begun.thread == call.thread ? "" : fmt::format(" on thread {}", begun.thread),
                              is_drivers(begun.api) ? drivers_word(mode) : mode),
                  inquiry.site_of(begun));
  const CapturedStream* own = capture.find(stream_key(stream_of(call), call.thread));
  if (own && own != &capture.origin()) {
    finding.because(fmt::format("{} came into it through cudaStreamWaitEvent.", captured_stream_text(inquiry, *own)),
                    inquiry.site_of(own->entered));
  }
  return finding;
}

Finding invalidated_capture(const Inquiry& inquiry, const StreamCapture& capture, const CaptureFailure& failure) {
  const Origin& culprit = failure.origin;
  const std::string thread =
      culprit.thread == inquiry.call.thread ? "" : fmt::format(" on another thread (thread {})", culprit.thread);
  Finding finding = Finding::proven(
      cudaErrorStreamCaptureInvalidated,
      fmt::format("an earlier {}{} invalidated the capture, so it accepts no more work and gives no graph.",
                  name_of(culprit.api), thread));
  finding.because(fmt::format("that {} failed with {}.", name_of(culprit.api), error_name(failure.error, culprit.api)),
                  inquiry.site_of(culprit));
  return add_capture(finding, inquiry, capture).fix(repair_for(failure, capture));
}

}  // namespace cuwhy
