// The driver's streams, events, host functions and executable graphs, outside any capture.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include "driver_calls.h"

namespace {

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) {
    for (auto& stream : streams) SETUP(cuStreamCreate(&stream, g.below(2)));
    for (auto& event : events) SETUP(cuEventCreate(&event, 0));
  }

  void replace_stream() {
    CUstream made = nullptr;
    const unsigned flags = g.percent(65) ? g.below(2) : g.one_of({2, 3, 4, 256});
    if (g.percent(50)) {
      g.tried(cuStreamCreate(or_null(&made), flags));
    } else {
      g.tried(cuStreamCreateWithPriority(or_null(&made), flags, g.one_of({0, -1, -5, -100, 1, 100})));
    }
    if (made) std::swap(made, streams[g.below(streams.size())]);
    if (made || g.percent(50)) g.tried(cuStreamDestroy(made ? made : default_stream()));
  }

  void replace_event() {
    CUevent made = nullptr;
    g.tried(cuEventCreate(or_null(&made), g.percent(75) ? g.one_of({0, 0, 1, 2, 3, 4, 5}) : g.one_of({6, 8, 16, 256})));
    if (made) std::swap(made, events[g.below(events.size())]);
    if (made || g.percent(40)) g.tried(cuEventDestroy(made));
  }

  void use_stream() {
    unsigned flags = 0;
    int priority = 0;
    CUstreamCaptureStatus status{};
    switch (g.below(7)) {
      case 0:
        g.tried(g.percent(50) ? cuStreamSynchronize(stream()) : cuStreamQuery(stream()));
        break;
      case 1:
        g.tried(cuStreamGetFlags(stream(), or_null(&flags, 25)));
        break;
      case 2:
        g.tried(cuStreamGetPriority(stream(), or_null(&priority, 25)));
        break;
      case 3:
        g.tried(cuStreamIsCapturing(stream(), or_null(&status, 25)));
        break;
      case 4:
        g.tried(cuLaunchHostFunc(stream(), or_null(&host_function, 25), nullptr));
        break;
      case 5:
        g.tried(cuStreamAddCallback(stream(), or_null(&stream_callback, 25), nullptr, g.percent(25)));
        break;
      default:
        g.tried(cuStreamWaitEvent(stream(), event(), any_flags()));
    }
  }

  void use_event() {
    float time = 0;
    switch (g.below(7)) {
      case 0:
      case 1:
        g.tried(cuEventRecord(event(), stream()));
        break;
      case 2:
        g.tried(cuEventRecordWithFlags(event(), stream(), any_flags()));
        break;
      case 3:
        g.tried(cuEventQuery(event()));
        break;
      case 4:
        g.tried(cuEventSynchronize(event()));
        break;
      default:
        SETUP(cuCtxSynchronize());
        g.tried(cuEventElapsedTime(or_null(&time), event(), event()));
    }
  }

  void use_graph() {
    CUgraphExec made = nullptr;
    CUgraph graph = nullptr;
    auto mode = static_cast<CUstreamCaptureMode>(g.one_of({0, 0, 3, 100}));
    switch (g.below(6)) {
      case 0:
        g.tried(cuGraphLaunch(or_null(bench.executable, 25), stream()));
        break;
      case 1:
        g.tried(cuGraphDestroy(nullptr));
        break;
      case 2:
        g.tried(cuStreamEndCapture(stream(), or_null(&graph)));
        break;
      case 3:
        g.tried(cuThreadExchangeStreamCaptureMode(&mode));
        break;
      default:
        g.tried(
            cuGraphInstantiateWithFlags(or_null(&made), or_null(bench.graph), g.one_of({0, 0, 0, 1, 8, 64, 1 << 20})));
        g.tried(cuGraphExecDestroy(made));
    }
  }

 private:
  CUstream default_stream() { return g.one_of<CUstream>({nullptr, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD}); }
  CUstream stream() { return g.percent(75) ? any_of(streams) : default_stream(); }
  CUevent event() { return or_null(any_of(events), 12); }
  unsigned any_flags() { return g.one_of({0, 0, 0, 0, 1, 2, 256}); }

  CUcontext context = primary_context();
  Workbench bench;
  std::vector<CUstream> streams{4, nullptr};
  std::vector<CUevent> events{4, nullptr};
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
  constexpr void (Maker::*kCalls[])() = {&Maker::replace_stream, &Maker::replace_event, &Maker::use_stream,
                                         &Maker::use_event, &Maker::use_graph};
  (maker.*kCalls[generator.one_of({0, 1, 2, 2, 2, 3, 3, 3, 3, 4})])();
}
