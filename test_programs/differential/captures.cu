// Short random scenes of capture: streams begin, fork, join and end, with calls of every kind in between.
#include <algorithm>
#include <array>
#include <thread>

#include "generator.h"
#include "stream_calls.h"

namespace {

class Scene {
 public:
  Scene(Generator& generator, Workbench& bench) : g_(generator), bench_(bench) {
    for (auto& stream : streams_) SETUP(cudaStreamCreateWithFlags(&stream, g_.percent(70)));
    for (auto& event : events_) {
      SETUP(cudaEventCreateWithFlags(&event, g_.percent(10) ? cudaEventDisableTiming : cudaEventDefault));
      if (g_.percent(60)) SETUP(cudaEventRecord(event, own_stream()));
    }
    SETUP(cudaDeviceSynchronize());
  }

  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  ~Scene() {
    std::for_each(begun_.begin(), begun_.end(), [&](cudaStream_t stream) { end(stream); });
    SETUP(cudaDeviceSynchronize());
    for (auto* stream : streams_) SETUP(cudaStreamDestroy(stream));
    for (auto* event : events_) SETUP(cudaEventDestroy(event));
    bench_.tidy();
  }

  void play() {
    begin(g_.percent(90) ? streams_[0] : any_stream());
    for (auto steps = g_.between(1, 8); steps > 0; --steps) {
      if (g_.percent(12)) {
        std::thread([&] { step_on_other_thread(); }).join();
      } else {
        step();
      }
    }
  }

 private:
  cudaStream_t own_stream() { return streams_[g_.below(streams_.size())]; }
  cudaStream_t any_stream() {
    return g_.percent(85) ? own_stream() : g_.one_of<cudaStream_t>({nullptr, cudaStreamLegacy, cudaStreamPerThread});
  }
  cudaEvent_t any_event() { return events_[g_.below(events_.size())]; }
  cudaStreamCaptureMode any_mode() { return static_cast<cudaStreamCaptureMode>(g_.below(g_.percent(97) ? 3 : 5)); }

  void begin(cudaStream_t stream) {
    if (g_.tried(cudaStreamBeginCapture(stream, any_mode())) == cudaSuccess) begun_.push_back(stream);
  }

  void end(cudaStream_t stream) {
    cudaGraph_t graph = nullptr;
    if (g_.tried(cudaStreamEndCapture(stream, &graph)) == cudaSuccess) SETUP(cudaGraphDestroy(graph));
  }

  void make_wait(cudaStream_t waiter, cudaStream_t worker) {
    cudaEvent_t event = any_event();
    g_.tried(cudaEventRecord(event, worker));
    g_.tried(cudaStreamWaitEvent(waiter, event));
  }

  void fork_and_join() {
    cudaStream_t side = own_stream();
    make_wait(side, streams_[0]);
    if (g_.percent(80)) g_.tried(cudaMemsetAsync(bench_.device, 0, g_.one_of({64, 64, 64, 0}), side));
    if (g_.percent(50)) make_wait(streams_[0], side);
  }

  void call_one_of(const std::vector<BenchCall>& calls, cudaStream_t stream) {
    bench_.stream = stream;
    bench_.event = any_event();
    // Each call may run once between two tidyings.
    const BenchCall* call = &calls[g_.below(calls.size())];
    if (std::find(called_.begin(), called_.end(), call) != called_.end()) return;
    called_.push_back(call);
    g_.tried(call->run(bench_));
  }

  void step() {
    const auto kind = g_.below(100);
    if (kind < 30) return call_one_of(kStreamCalls, g_.percent(40) ? streams_[0] : any_stream());
    if (kind < 48) return call_one_of(kEventCalls, any_stream());
    if (kind < 72) return call_one_of(kOtherCalls, nullptr);
    if (kind < 85) return fork_and_join();
    if (kind < 89) return make_wait(any_stream(), any_stream());
    if (kind < 95) return begin(any_stream());
    end(any_stream());
  }

  // It keeps clear of cudaStreamPerThread, whose capture nobody could end once the thread has gone.
  void step_on_other_thread() {
    SETUP(cudaSetDevice(0));
    if (g_.percent(40)) {
      auto mode = static_cast<cudaStreamCaptureMode>(g_.below(3));
      g_.tried(cudaThreadExchangeStreamCaptureMode(&mode));
    }
    if (g_.percent(20)) return end(own_stream());
    call_one_of(g_.percent(60) ? kOtherCalls : kStreamCalls, own_stream());
  }

  Generator& g_;
  Workbench& bench_;
  std::array<cudaStream_t, 3> streams_{};
  std::array<cudaEvent_t, 3> events_{};
  std::vector<cudaStream_t> begun_;
  std::vector<const BenchCall*> called_;
};

}  // namespace

void generate(Generator& generator) {
  static Workbench bench;
  Scene(generator, bench).play();
}
