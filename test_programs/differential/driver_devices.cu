// The driver's questions about itself and its devices, and the settings of a context.
// Limits stay small, since the driver allocates for them.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include "driver_generator.h"

namespace {

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) {
    // Only one call can come before the start: the cudaGetLastError after it may start the driver.
    ask_of_device();
    context = primary_context();
  }

  void ask_of_driver() {
    int number = 0;
    const char* text = nullptr;
    const auto error = static_cast<CUresult>(g.percent(60) ? g.one_of({0, 1, 2, 201, 400, 700, 999})
                                                           : g.one_of({-1, 9, 150, 1000, 12345}));
    switch (g.below(5)) {
      case 0:
        g.tried(cuInit(g.one_of({0, 0, 1, 2})));
        break;
      case 1:
        g.tried(cuDriverGetVersion(or_null(&number, 30)));
        break;
      case 2:
        g.tried(cuDeviceGetCount(or_null(&number, 30)));
        break;
      case 3:
        g.tried(cuGetErrorName(error, &text));
        break;
      default:
        g.tried(cuGetErrorString(error, &text));
    }
  }

  void ask_of_device() {
    int number = 0, other = 0;
    unsigned flags = 0;
    size_t bytes = 0;
    char text[256];
    CUuuid uuid;
    const int length = g.percent(60) ? 256 : g.one_of({-1, 0, 1, 11, 12, 13, 14, 16});
    const int attribute = g.percent(80) ? g.between(1, 120) : g.one_of({0, -1, 500, 10000});
    switch (g.below(10)) {
      case 0:
        g.tried(cuDeviceGet(or_null(&number), device()));
        break;
      case 1:
        g.tried(cuDeviceGetName(or_null(+text), length > 0 ? length : 1, device()));  // it crashes on less
        break;
      case 2:
        g.tried(cuDeviceGetUuid(or_null(&uuid), device()));
        break;
      case 3:
        g.tried(cuDeviceTotalMem(or_null(&bytes), device()));
        break;
      case 4:
        g.tried(cuDeviceComputeCapability(or_null(&number), or_null(&other), device()));
        break;
      case 5:
        g.tried(cuDeviceGetPCIBusId(or_null(+text), length, device()));
        break;
      case 6:
        g.tried(cuDeviceCanAccessPeer(or_null(&number), device(), device()));
        break;
      case 7:
        g.tried(cuDevicePrimaryCtxGetState(device(), or_null(&flags), or_null(&number)));
        break;
      default:
        g.tried(cuDeviceGetAttribute(or_null(&number), static_cast<CUdevice_attribute>(attribute), device()));
    }
  }

  void ask_of_context() {
    int number = 0, other = 0;
    unsigned flags = 0;
    size_t value = 0;
    CUcontext current = nullptr;
    CUfunc_cache cache{};
    switch (g.below(8)) {
      case 0:
        g.tried(cuCtxGetCurrent(or_null(&current, 25)));
        break;
      case 1:
        g.tried(cuCtxGetDevice(or_null(&number, 25)));
        break;
      case 2:
        g.tried(cuCtxGetFlags(or_null(&flags, 25)));
        break;
      case 3:
        g.tried(cuCtxGetApiVersion(or_null(context, 25), or_null(&flags, 25)));
        break;
      case 4:
        g.tried(cuCtxGetCacheConfig(or_null(&cache, 25)));
        break;
      case 5:
        g.tried(cuCtxGetStreamPriorityRange(or_null(&number, 25), or_null(&other, 25)));
        break;
      default:
        g.tried(cuCtxGetLimit(or_null(&value), static_cast<CUlimit>(g.percent(70) ? g.below(7) : no_limit())));
    }
  }

  void change_context() {
    const unsigned flags = g.percent(50) ? g.one_of({0, 1, 2, 4}) : g.one_of({3, 5, 6, 7, 8, 16, 1 << 8, 1 << 20});
    switch (g.below(4)) {
      case 0:
        g.tried(cuCtxSetCacheConfig(static_cast<CUfunc_cache>(g.below(6))));
        break;
      case 1:
        g.tried(cuDevicePrimaryCtxSetFlags(device(), flags));
        break;
      default:
        set_limit();
    }
  }

 private:
  int no_limit() { return g.one_of({-1, 20, 100}); }

  void set_limit() {
    const int limit = g.percent(80) ? g.one_of({0, 1, 2, 3, 5, 6}) : no_limit();
    const size_t value = limit == CU_LIMIT_STACK_SIZE                 ? g.one_of({1024, 1024, 1 << 20, 1 << 30})
                         : limit == CU_LIMIT_MAX_L2_FETCH_GRANULARITY ? g.near(128, 32)
                         : limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE ? g.one_of({0, 1 << 30})
                         : limit == CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH   ? 2
                                                                      : 8 << 20;
    g.tried(cuCtxSetLimit(static_cast<CUlimit>(limit), value));
  }

  CUcontext context = nullptr;
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
  constexpr void (Maker::*kCalls[])() = {&Maker::ask_of_driver, &Maker::ask_of_device, &Maker::ask_of_context,
                                         &Maker::change_context};
  (maker.*kCalls[generator.one_of({0, 1, 1, 1, 1, 2, 2, 3, 3})])();
}
