#include "interpose/beneath.hpp"

#include "interpose/aside.hpp"
#include "interpose/pointees.hpp"
#include "interpose/running_call.hpp"
#include "interpose/session.hpp"
#include "model/copy.hpp"

namespace cuwhy {
namespace {

bool is_telling(const RawCall& call) {
  constexpr std::array kErrors{
      cudaErrorMemoryAllocation,     cudaErrorCudartUnloading,          cudaErrorCallRequiresNewerDriver,
      cudaErrorDevicesUnavailable,   cudaErrorNoKernelImageForDevice,   cudaErrorInvalidPtx,
      cudaErrorJitCompilerNotFound,  cudaErrorUnsupportedPtxVersion,    cudaErrorJitCompilationDisabled,
      cudaErrorContextIsDestroyed,   cudaErrorStreamCaptureUnsupported, cudaErrorStreamCaptureInvalidated,
      cudaErrorStreamCaptureImplicit};
  return call.api() == Api::cuInit || lasts(call) || std::ranges::count(kErrors, call.error) > 0;
}

RawCall call_at(const ThreadRecord& thread, const EntryFrame& frame, const Hook& hook) {
  RawCall call{.function = hook.function,
               .runtime_version = hook.runtime_version,
               .thread = thread.number,
               .device = thread.device,
               .runtime = hook.runtime};
  std::memcpy(call.bytes.data(), frame.registers.data(), sizeof frame.registers);
  keep_stack_words(call, frame);
  return call;
}

[[gnu::noinline]] void follow_launch(const ThreadRecord& thread, const EntryFrame& frame, const Hook& hook) {
  RawCall launch = call_at(thread, frame, hook);
  keep_inputs(launch, live_stack(thread, frame));
  aside([&] { session().follow_inside(launch, *thread.running); });
}

[[gnu::noinline]] void keep_if_telling(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook, Word result) {
  RawCall& kept = thread.beneath;
  if (hook.function->returns != Returns::Error || (kept.function && lasts(kept))) return;
  RawCall call = call_at(thread, frame, hook);
  read_result(call, result);
  // After another failure, a bad copy is likely its result.
  const bool is_bad_copy = is_copy_or_fill(call.api()) && call.error == cudaErrorInvalidValue && !kept.function;
  if (!is_telling(call) && !is_bad_copy) return;
  if (is_bad_copy) keep_inputs(call, live_stack(thread, frame));
  kept = call;
}

}  // namespace

Word watched_call(const EntryFrame& frame, const Hook& hook) {
  const Word result = forward(hook, frame);
  if (static_cast<int>(result) != 0) {
    keep_if_telling(*this_thread, frame, hook, result);
  } else if (hook.may_start_kernel && is_launch(hook.function->api)) {
    follow_launch(*this_thread, frame, hook);
  }
  return result;
}

void settle_beneath(ThreadRecord& thread, RawCall& call) {
  RawCall& inner = thread.beneath;
  if (!inner.function) return;
  // A library that lacks memory or code for one way tries another, and may then refuse the arguments.
  const bool blames_arguments = call.error == cudaErrorInvalidValue || call.error == cudaErrorNotReady ||
                                (call.error == cudaErrorNotSupported && inner.error == cudaErrorMemoryAllocation);
  // Where CUDA could not start, the rules may still find the argument. A kernel's fault spoils any call.
  const bool is_fault = inner.function->of_driver() && inner.api() != Api::cuInit;
  const bool outweighs_arguments = lasts(inner) && (is_fault || !call.function->listed());
  if (blames_arguments && !outweighs_arguments) {
    inner.function = nullptr;
    return;
  }
  call.error = inner.error;
  inner.stack = call.stack;
}

}  // namespace cuwhy
