// Calls of every kind while the thread has their objects' context, another, none, or one that has ended.
// A context takes long to make, so few are.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include <thread>

#include "driver_calls.h"

namespace {

struct Place {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  CUevent event = nullptr;
};

// It stays current.
Place new_place() {
  Place place;
  SETUP(cuInit(0));
  SETUP(create_context(&place.context, 0, 0));
  SETUP(cuStreamCreate(&place.stream, 0));
  SETUP(cuEventCreate(&place.event, 0));
  SETUP(cuEventRecord(place.event, place.stream));
  SETUP(cuCtxSynchronize());
  return place;
}

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) { empty_stack(); }

  void play() {
    constexpr std::uint64_t kCallsBetweenEndings = 500;
    if (g.tried_count() >= next_ending) {
      next_ending += kCallsBetweenEndings;
      ends_primary = !ends_primary;
      std::thread([&] { ends_primary ? end_primary() : end_own(); }).join();
    } else if (g.percent(20)) {
      std::thread([&] { steps(); }).join();
    } else {
      steps();
    }
    empty_stack();
  }

 private:
  void steps() {
    for (auto left = g.between(2, 10); left > 0; --left) {
      const auto kind = g.below(100);
      kind < 28 ? change_stack() : kind < 36 ? misuse() : work();
    }
  }

  void change_stack() {
    CUcontext context = g.one_of({home.context, home.context, other.context});
    switch (g.below(3)) {
      case 0:
        g.tried(cuCtxPushCurrent(or_null(context, 15)));
        break;
      case 1:
        g.tried(cuCtxSetCurrent(or_null(context, 15)));
        break;
      default:
        g.tried(cuCtxPopCurrent(or_null(&context, 15)));
    }
  }

  // None of these can succeed, so none takes long. The primary context is not retained here.
  void misuse() {
    CUcontext made = nullptr;
    const CUdevice absent = g.one_of({-1, 8, 64});
    switch (g.below(8)) {
      case 0:
        g.tried(create_context(&made, 0, absent));
        break;
      case 1:
        g.tried(create_context(&made, g.one_of({3, 5, 6, 7, 1 << 8, 1 << 20}), 0));
        break;
      case 2:
        g.tried(cuCtxDestroy(nullptr));
        break;
      case 3:
        g.tried(cuDevicePrimaryCtxRetain(or_null(&made, 20), absent));
        break;
      case 4:
        g.tried(cuDevicePrimaryCtxReset(absent));
        break;
      case 5:
        g.tried(create_context(nullptr, 0, absent));
        break;
      default:
        g.tried(cuDevicePrimaryCtxRelease(device()));
    }
  }

  void work() {
    bench.stream = g.one_of<CUstream>({nullptr, nullptr, CU_STREAM_PER_THREAD, home.stream, home.stream, other.stream});
    bench.event = g.one_of({home.event, home.event, other.event});
    const BenchCall call = any_of(g.percent(50) ? kOtherCalls : g.percent(65) ? kStreamCalls : kEventCalls);
    if (g.tried(call(bench)) != CUDA_SUCCESS) return;
    SETUP(cuCtxPushCurrent(home.context));
    bench.tidy();
    SETUP(cuCtxPopCurrent(nullptr));
  }

  void work_for_a_while() {
    for (int left = 50; left > 0; --left) work();
  }

  void end_own() {
    CUcontext context = nullptr;
    SETUP(g.tried(create_context(&context, g.one_of({0, 1, 2, 4}), 0)));
    std::thread([&] { SETUP(g.tried(cuCtxDestroy(context))); }).join();
    work_for_a_while();
  }

  void end_primary() {
    CUcontext context = nullptr;
    SETUP(g.tried(cuDevicePrimaryCtxRetain(&context, 0)));
    g.tried(cuCtxPushCurrent(context));
    g.tried(cuCtxDestroy(context));
    const bool resets = g.percent(50);
    g.tried(resets ? cuDevicePrimaryCtxReset(0) : cuDevicePrimaryCtxRelease(0));
    work_for_a_while();
    if (resets) g.tried(cuDevicePrimaryCtxRelease(0));
  }

  static void empty_stack() {
    CUcontext context = nullptr;
    while (cuCtxGetCurrent(&context) == CUDA_SUCCESS && context) SETUP(cuCtxPopCurrent(&context));
  }

  Place other = new_place(), home = new_place();
  Workbench bench;
  std::uint64_t next_ending = 100;
  bool ends_primary = g.percent(50);
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
  maker.play();
}
