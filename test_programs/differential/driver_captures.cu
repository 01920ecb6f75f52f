// Short random scenes of capture with the driver API, as in captures.cu.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include <algorithm>
#include <array>
#include <thread>

#include "driver_calls.h"

namespace {

class Scene : DriverCalls {
 public:
  Scene(Generator& generator, CUcontext current, Workbench& workbench)
      : DriverCalls(generator), context(current), bench(workbench) {
    for (auto& stream : streams) SETUP(cuStreamCreate(&stream, g.percent(70)));
    for (auto& event : events) {
      SETUP(cuEventCreate(&event, g.percent(10) ? CU_EVENT_DISABLE_TIMING : CU_EVENT_DEFAULT));
      if (g.percent(60)) SETUP(cuEventRecord(event, any_of(streams)));
    }
    SETUP(cuCtxSynchronize());
  }

  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  ~Scene() {
    for (auto* stream : begun) end(stream);
    SETUP(cuCtxSynchronize());
    for (auto* stream : streams) SETUP(cuStreamDestroy(stream));
    for (auto* event : events) SETUP(cuEventDestroy(event));
    bench.tidy();
  }

  void play() {
    begin(g.percent(90) ? streams[0] : any_stream());
    for (auto steps = g.between(2, 10); steps > 0; --steps) {
      if (g.percent(12)) {
        std::thread([&] { step_on_other_thread(); }).join();
      } else {
        step();
      }
    }
  }

 private:
  CUstream any_stream() {
    return g.percent(85) ? any_of(streams) : g.one_of<CUstream>({nullptr, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD});
  }

  void begin(CUstream stream) {
    const auto mode = static_cast<CUstreamCaptureMode>(g.below(g.percent(97) ? 3 : 5));
    if (g.tried(cuStreamBeginCapture(stream, mode)) == CUDA_SUCCESS) begun.push_back(stream);
  }

  void end(CUstream stream) {
    CUgraph graph = nullptr;
    if (g.tried(cuStreamEndCapture(stream, &graph)) == CUDA_SUCCESS) SETUP(cuGraphDestroy(graph));
  }

  void make_wait(CUstream waiter, CUstream worker) {
    CUevent event = any_of(events);
    g.tried(cuEventRecord(event, worker));
    g.tried(cuStreamWaitEvent(waiter, event, 0));
  }

  void fork_and_join() {
    CUstream side = any_of(streams);
    make_wait(side, streams[0]);
    if (g.percent(80)) g.tried(cuMemsetD8Async(bench.device, 0, g.one_of({64, 64, 64, 0}), side));
    if (g.percent(50)) make_wait(streams[0], side);
  }

  void call_one_of(const std::vector<BenchCall>& calls, CUstream stream) {
    bench.stream = stream;
    bench.event = any_of(events);
    // Each call may run once between two tidyings.
    const BenchCall call = any_of(calls);
    if (std::find(called.begin(), called.end(), call) != called.end()) return;
    called.push_back(call);
    g.tried(call(bench));
  }

  void step() {
    const auto kind = g.below(100);
    if (kind < 30) return call_one_of(kStreamCalls, g.percent(40) ? streams[0] : any_stream());
    if (kind < 48) return call_one_of(kEventCalls, any_stream());
    if (kind < 76) return call_one_of(kOtherCalls, nullptr);
    if (kind < 86) return fork_and_join();
    if (kind < 89) return make_wait(any_stream(), any_stream());
    if (kind < 95) return begin(any_stream());
    end(any_stream());
  }

  // It keeps clear of CU_STREAM_PER_THREAD, whose capture nobody could end once the thread has gone.
  void step_on_other_thread() {
    SETUP(cuCtxSetCurrent(context));
    if (g.percent(40)) {
      auto mode = static_cast<CUstreamCaptureMode>(g.below(3));
      g.tried(cuThreadExchangeStreamCaptureMode(&mode));
    }
    if (g.percent(20)) return end(any_of(streams));
    call_one_of(g.percent(60) ? kOtherCalls : kStreamCalls, any_of(streams));
  }

  CUcontext context;
  Workbench& bench;
  std::array<CUstream, 3> streams{};
  std::array<CUevent, 3> events{};
  std::vector<CUstream> begun;
  std::vector<BenchCall> called;
};

}  // namespace

void generate(Generator& generator) {
  static CUcontext context = primary_context();
  static Workbench bench;
  Scene(generator, context, bench).play();
}
