// Device ordinals, attributes, limits and flags, peers and shared events.
#include "generator.h"

namespace {

template <class T>
T* mostly(Generator& g, T* pointer) {
  return g.percent(90) ? pointer : nullptr;
}

int device_count() {
  int count = 0;
  SETUP(cudaGetDeviceCount(&count));
  return count;
}

int ordinal(Generator& g) {
  static const int count = device_count();
  return g.percent(65) ? 0 : g.one_of({-2, -1, count, count, count + 1, 64, 1 << 30});
}

cudaError_t ask_device(Generator& g) {
  int number = 0;
  size_t size = 0;
  char bus_id[32];
  cudaDeviceProp properties;
  cudaMemPool_t pool = nullptr;
  const auto format = cudaCreateChannelDesc<float>();
  const int device = ordinal(g);
  switch (g.below(12)) {
    case 0:
      return cudaSetDevice(device);
    case 1:
      return cudaGetDeviceProperties(mostly(g, &properties), device);
    case 2:
      return cudaDeviceGetPCIBusId(mostly(g, bus_id), static_cast<int>(g.near(13)), device);
    case 3:
      return cudaDeviceGetDefaultMemPool(&pool, device);
    case 4:
      return cudaDeviceGetMemPool(&pool, device);
    case 5:
      return cudaDeviceGetGraphMemAttribute(device, cudaGraphMemAttrUsedMemHigh, &size);
    case 6:
      return cudaDeviceGetTexture1DLinearMaxWidth(&size, &format, device);
    case 7:
      return g.percent(50) ? cudaGetDevice(mostly(g, &number)) : cudaGetDeviceCount(mostly(g, &number));
#if CUDART_VERSION >= 12000
    case 8:
      return cudaInitDevice(device, 0, 0);
#endif
    default:
      const auto attribute = static_cast<cudaDeviceAttr>(g.percent(70) ? g.below(148) : g.near(g.one_of({1, 147})));
      return cudaDeviceGetAttribute(mostly(g, &number), attribute, device);
  }
}

cudaError_t configure_device(Generator& g) {
  size_t value = 0;
  int persisting = 0;
  switch (g.below(7)) {
    case 0:
      return cudaSetDeviceFlags(g.percent(80) ? g.below(32) : 1U << g.between(8, 31));
    case 1:
      return cudaDeviceSetCacheConfig(static_cast<cudaFuncCache>(g.below(6)));
    case 2:
      return cudaDeviceGetLimit(mostly(g, &value), static_cast<cudaLimit>(g.one_of({-1, 0, 1, 2, 3, 4, 5, 6, 10, 99})));
    case 3:
      return cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, g.near(128));
    case 4:
      // A stack just under the limit would be reserved for every thread of the GPU.
      return cudaDeviceSetLimit(cudaLimitStackSize, g.percent(50) ? 1024 : (512 << 10) + g.one_of({0, 1, 1 << 20}));
    case 5:
      SETUP(cudaDeviceGetAttribute(&persisting, cudaDevAttrMaxPersistingL2CacheSize, 0));
      return cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, g.near(persisting));
    default:
      return cudaDeviceSetLimit(static_cast<cudaLimit>(g.one_of({-1, 3, 5, 10})), 32);
  }
}

cudaError_t use_peer(Generator& g) {
  int answer = 0;
  const int device = ordinal(g);
  const int peer = ordinal(g);
  switch (g.below(6)) {
    case 0:
      return cudaDeviceEnablePeerAccess(peer, g.percent(25));
    case 1:
      return cudaDeviceDisablePeerAccess(peer);
    case 2:
      return cudaDeviceGetP2PAttribute(&answer, cudaDevP2PAttrAccessSupported, device, peer);
    default:
      return cudaDeviceCanAccessPeer(mostly(g, &answer), device, peer);
  }
}

void share_event(Generator& g) {
  cudaEvent_t event = nullptr;
  cudaEvent_t opened = nullptr;
  cudaIpcEventHandle_t handle;
  SETUP(cudaEventCreateWithFlags(&event, g.one_of({0, 2, 6, 6, 7})));
  if (g.tried(cudaIpcGetEventHandle(&handle, mostly(g, event))) == cudaSuccess && g.percent(50)) {
    g.tried(cudaIpcOpenEventHandle(mostly(g, &opened), handle));
  }
  SETUP(cudaEventDestroy(event));
}

}  // namespace

void generate(Generator& generator) {
  const auto kind = generator.below(100);
  if (kind < 5) return share_event(generator);
  generator.tried(kind < 60 ? ask_device(generator) : kind < 85 ? configure_device(generator) : use_peer(generator));
}
