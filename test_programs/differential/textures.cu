// Texture and surface objects.
#include <cstring>

#include "texture_memory.h"

namespace {

struct Request {
  cudaResourceDesc resource{};
  cudaTextureDesc sampling{};
  cudaResourceViewDesc view{};
  bool has_view = false;
};

bool reads_normalized(const Format& format) {
  return format.f > cudaChannelFormatKindNV12 && format.x * (format.z && !format.w) != 16;
}

cudaTextureDesc sampling_for(Generator& g, const Format& format) {
  const bool integer = format.f < cudaChannelFormatKindFloat;
  const bool normalized = integer ? format.x < 32 && g.percent(50) : reads_normalized(format);
  cudaTextureDesc sampling{};
  for (auto& mode : sampling.addressMode) mode = static_cast<cudaTextureAddressMode>(g.below(4));
  sampling.readMode = normalized ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  if (!integer || normalized) sampling.filterMode = static_cast<cudaTextureFilterMode>(g.below(2));
  sampling.mipmapFilterMode = static_cast<cudaTextureFilterMode>(g.below(2));
  sampling.normalizedCoords = g.below(2);
  sampling.sRGB = g.percent(is_compressed(format) ? 70 : 10);
  sampling.maxAnisotropy = g.below(20);
  return sampling;
}

void spoil(Generator& g, cudaTextureDesc& sampling) {
  const int garbage = g.one_of({2, 3, 4, 5, -1, static_cast<int>(0xcdcdcdcd)});
  switch (g.below(6)) {
    case 0:
      sampling.filterMode = cudaFilterModeLinear;
      break;
    case 1:
    case 2:
      sampling.readMode = static_cast<cudaTextureReadMode>(!sampling.readMode);
      break;
    default:
      std::memcpy(reinterpret_cast<int*>(&sampling) + g.below(sizeof sampling / sizeof(int)), &garbage, sizeof garbage);
  }
}

cudaResourceViewDesc view_of(Generator& g, const PooledArray& pooled) {
  const size_t bytes = texel_bytes(pooled.format);
  const cudaExtent& extent = pooled.layout.extent;
  const int same_size = bytes == 1   ? g.one_of({1, 4})
                        : bytes == 2 ? g.one_of({2, 5, 7, 10, 19})
                        : bytes == 4 ? g.one_of({3, 6, 8, 11, 13, 16, 20, 22})
                        : bytes == 8 ? g.one_of({9, 12, 14, 17, 21, 23, 25, 28, 29})
                                     : g.one_of({15, 18, 24, 26, 27, 30, 31, 32, 33, 34});
  const int format = g.percent(20) ? g.below(37) : same_size;
  const size_t scale = format >= cudaResViewFormatUnsignedBlockCompressed1 && g.percent(90) ? 4 : 1;
  cudaResourceViewDesc view{static_cast<cudaResourceViewFormat>(format), extent.width * scale, extent.height * scale,
                            extent.depth};
  if (g.percent(20)) {
    size_t& side = *g.one_of({&view.width, &view.height, &view.depth});
    side = g.near(side);
  }
  if (g.percent(30))
    *g.one_of({&view.firstMipmapLevel, &view.lastMipmapLevel, &view.firstLayer, &view.lastLayer}) = g.below(12);
  return view;
}

Request over_array(Generator& g, bool for_surface) {
  const PooledArray& pooled = pooled_array(g);
  Request request;
  const bool mipmapped = g.percent(for_surface ? 10 : 30);
  request.resource.resType = mipmapped ? cudaResourceTypeMipmappedArray : cudaResourceTypeArray;
  // A surface over a mipmapped array's handle crashes the driver.
  const bool other_kind = !for_surface && g.percent(3);
  request.resource.res.array.array =
      mipmapped != other_kind ? reinterpret_cast<cudaArray_t>(pooled.mipmap) : pooled.array;
  if (g.percent(4)) request.resource.res.array.array = nullptr;
  request.sampling = sampling_for(g, pooled.format);
  request.has_view = g.percent(30);
  request.view = view_of(g, pooled);
  if (!request.has_view && g.percent(60)) spoil(g, request.sampling);
  return request;
}

Request over_flat_memory(Generator& g) {
  const bool pitched = g.percent(60);
  FlatMemory memory = flat_memory(g, g.percent(50) ? plain_format(g) : usual_format(g));
  Request request;
  request.sampling = sampling_for(g, memory.format);
  if (g.percent(55)) {
    spoil(g, memory, pitched);
  } else if (g.percent(40)) {
    spoil(g, request.sampling);
  }
  request.has_view = g.percent(3);
  request.resource.resType = pitched ? cudaResourceTypePitch2D : cudaResourceTypeLinear;
  if (pitched) {
    request.resource.res.pitch2D = {memory.pointer, memory.format, memory.width, memory.height, memory.pitch};
  } else {
    request.resource.res.linear = {memory.pointer, memory.format, memory.bytes};
  }
  return request;
}

template <class T>
T* or_null(Generator& g, T* pointer) {
  return g.percent(1) ? nullptr : pointer;
}

void query(Generator& g, unsigned long long object) {
  Request into;
  switch (g.below(4)) {
    case 0:
      g.tried(cudaGetTextureObjectResourceDesc(or_null(g, &into.resource), object));
      break;
    case 1:
      g.tried(cudaGetTextureObjectTextureDesc(&into.sampling, object));
      break;
    case 2:
      g.tried(cudaGetTextureObjectResourceViewDesc(&into.view, object));
      break;
    default:
      g.tried(cudaGetSurfaceObjectResourceDesc(&into.resource, object));
  }
}

}  // namespace

void generate(Generator& g) {
  const bool surface = g.percent(12);
  Request request = g.percent(surface ? 75 : 50) ? over_array(g, surface) : over_flat_memory(g);
  if (g.percent(2)) request.resource.resType = static_cast<cudaResourceType>(g.one_of({4, 5, -1, 0x7ffc1234}));
  unsigned long long object = 0;
  if (surface) {
    g.tried(cudaCreateSurfaceObject(or_null(g, &object), or_null(g, &request.resource)));
  } else {
    g.tried(cudaCreateTextureObject(or_null(g, &object), or_null(g, &request.resource), or_null(g, &request.sampling),
                                    request.has_view ? &request.view : nullptr));
  }
  if (g.percent(object ? 15 : 2)) query(g, g.percent(90) ? object : object + 100000);
  if (!object) return;
  const auto destroy = surface ? cudaDestroySurfaceObject : cudaDestroyTextureObject;
  SETUP(destroy(object));
  if (g.percent(3)) query(g, object);
  if (g.percent(3)) g.tried(destroy(object));
}
