// Stream capture.
#include <thread>

#include "example.h"

static __global__ void tick() {}

static cudaStream_t capturing_stream(cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
  const cudaStream_t stream = new_stream();
  SETUP(cudaStreamBeginCapture(stream, mode));
  return stream;
}

static void make_wait(cudaStream_t waiter, cudaStream_t worker) {
  const cudaEvent_t event = new_event();
  SETUP(cudaEventRecord(event, worker));
  SETUP(cudaStreamWaitEvent(waiter, event));
}

EXAMPLE(capture_mode_unknown, "capture.unknown-mode", "\\b3\\b cudaStreamCaptureModeRelaxed") {
  const auto mode = EITHER(static_cast<cudaStreamCaptureMode>(3), cudaStreamCaptureModeRelaxed);
  OBSERVE(cudaStreamBeginCapture(new_stream(), mode));
}

EXAMPLE(capture_legacy_stream, "capture.legacy-stream", "legacy|default") {
  OBSERVE(cudaStreamBeginCapture(EITHER(cudaStreamLegacy, new_stream()), cudaStreamCaptureModeGlobal));
}

EXAMPLE(capture_begun_twice, "capture.already-capturing", "cudaStreamEndCapture") {
  const cudaStream_t stream = capturing_stream();
  cudaGraph_t graph;
  REPAIR(SETUP(cudaStreamEndCapture(stream, &graph)));
  OBSERVE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

EXAMPLE(capture_never_begun, "capture.not-capturing", "cudaStreamBeginCapture") {
  const cudaStream_t stream = new_stream();
  REPAIR(SETUP(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal)));
  cudaGraph_t graph;
  OBSERVE(cudaStreamEndCapture(stream, &graph));
}

EXAMPLE(capture_ended_in_fork, "capture.ended-in-fork", "stream#1 stream#2") {
  const cudaStream_t origin = capturing_stream();
  const cudaStream_t side = new_stream();
  make_wait(side, origin);
  tick<<<1, 1, 0, side>>>();
  make_wait(origin, side);
  cudaGraph_t graph;
  OBSERVE(cudaStreamEndCapture(EITHER(side, origin), &graph));
}

EXAMPLE(capture_fork_unjoined, "capture.unjoined-fork", "stream#2 join cudaStreamWaitEvent cudaMemsetAsync") {
  char* buffer = device_buffer(64);
  const cudaStream_t origin = capturing_stream();
  const cudaStream_t side = new_stream();
  make_wait(side, origin);
  SETUP(cudaMemsetAsync(buffer, 0, 64, side));
  REPAIR(make_wait(origin, side));
  cudaGraph_t graph;
  OBSERVE(cudaStreamEndCapture(origin, &graph));
}

EXAMPLE(capture_ended_by_other_thread, "capture.ended-on-other-thread", "thread cudaStreamCaptureModeRelaxed") {
  const cudaStream_t stream = capturing_stream(EITHER(cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed));
  std::thread([&] {
    cudaGraph_t graph;
    OBSERVE(cudaStreamEndCapture(stream, &graph));
  }).join();
}

EXAMPLE(captured_event_timed_later, "capture.event-outlived-capture", "ended cudaEventRecordExternal") {
  const cudaEvent_t done = new_event();
  const cudaStream_t stream = capturing_stream();
  MISTAKE(SETUP(cudaEventRecord(done, stream)));
  cudaGraph_t graph;
  SETUP(cudaStreamEndCapture(stream, &graph));
  REPAIR(SETUP(cudaEventRecord(done, stream)));
  OBSERVE(cudaEventSynchronize(done));
}

EXAMPLE(captured_event_synchronized, "capture.event-is-captured", "event#1 cudaStreamEndCapture") {
  const cudaEvent_t done = new_event();
  const cudaStream_t stream = capturing_stream();
  cudaGraph_t graph;
  REPAIR(SETUP(cudaStreamEndCapture(stream, &graph)));
  SETUP(cudaEventRecord(done, stream));
  OBSERVE(cudaEventSynchronize(done));
}

EXAMPLE(capture_meets_default_stream, "capture.implicit-dependency", "legacy cudaMemsetAsync cudaStreamNonBlocking") {
  char* buffer = device_buffer(64);
  const cudaStream_t stream = capturing_stream();
  OBSERVE(EITHER(cudaMemset(buffer, 0, 64), cudaMemsetAsync(buffer, 0, 64, stream)));
}

EXAMPLE(capture_synchronize, "capture.uncapturable-call", "captur cudaStreamBeginCapture") {
  const cudaStream_t stream = capturing_stream();
  cudaGraph_t graph;
  REPAIR(SETUP(cudaStreamEndCapture(stream, &graph)));
  OBSERVE(cudaStreamSynchronize(stream));
}

EXAMPLE(capture_invalidated_by_malloc, "capture.invalidated", "cudaMalloc captur") {
  void* buffer;
  REPAIR(SETUP(cudaMalloc(&buffer, 64)));
  const cudaStream_t stream = capturing_stream();
  MISTAKE(cudaMalloc(&buffer, 64));
  cudaGraph_t graph;
  OBSERVE(cudaStreamEndCapture(stream, &graph));
}

EXAMPLE(capture_invalidated_by_other_thread, "capture.invalidated", "cudaFree another.thread ThreadLocal") {
  char* buffer = device_buffer(64);
  const cudaStream_t stream = capturing_stream(EITHER(cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal));
  std::thread([&] { cudaFree(buffer); }).join();
  cudaGraph_t graph;
  OBSERVE(cudaStreamEndCapture(stream, &graph));
}

EXAMPLE(capture_device_synchronized, "capture.device-synchronized", "cudaDeviceSynchronize stream#1") {
  const cudaStream_t stream = capturing_stream(cudaStreamCaptureModeRelaxed);
  tick<<<1, 1, 0, stream>>>();
  cudaGraph_t graph;
  REPAIR(SETUP(cudaStreamEndCapture(stream, &graph)));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(capture_allocates, "capture.unsafe-call", "cudaMallocAsync cudaStreamCaptureModeGlobal") {
  const cudaStream_t stream = capturing_stream();
  void* buffer;
  OBSERVE(EITHER(cudaMalloc(&buffer, 64), cudaMallocAsync(&buffer, 64, stream)));
}

EXAMPLE(capture_allocates_on_strict_thread, "capture.unsafe-call", "cudaMallocHost") {
  capturing_stream();
  auto mode = EITHER(cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed);
  SETUP(cudaThreadExchangeStreamCaptureMode(&mode));
  void* buffer;
  OBSERVE(cudaMallocHost(&buffer, 64));
}

EXAMPLE(capture_frees_older_memory, "capture.frees-outside-memory", "cudaMalloc cudaStreamEndCapture") {
  void* buffer;
  MISTAKE(SETUP(cudaMalloc(&buffer, 64)));
  const cudaStream_t stream = capturing_stream();
  REPAIR(SETUP(cudaMallocAsync(&buffer, 64, stream)));
  OBSERVE(cudaFreeAsync(buffer, stream));
}

EXAMPLE(captures_merged, "capture.merges-captures", "stream#1 stream#2") {
  const cudaStream_t first = capturing_stream();
  const cudaStream_t second = EITHER(capturing_stream(), new_stream());
  const cudaEvent_t ready = new_event();
  SETUP(cudaEventRecord(ready, first));
  OBSERVE(cudaStreamWaitEvent(second, ready));
}

EXAMPLE(capture_waits_for_outside, "capture.waits-for-outside-work", "outside cudaEventWaitExternal") {
  const cudaStream_t producer = new_stream();
  const cudaEvent_t ready = new_event();
  tick<<<1, 1, 0, producer>>>();
  SETUP(cudaEventRecord(ready, producer));
  OBSERVE(cudaStreamWaitEvent(capturing_stream(), ready, EITHER(cudaEventWaitDefault, cudaEventWaitExternal)));
}
