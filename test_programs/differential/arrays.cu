// Allocating and querying arrays. Freed and wild handles are left out: the driver follows them, and can crash.
#include "formats.h"

namespace {

struct Request {
  Format format;
  Layout layout;
  bool null_result = false;
  bool null_format = false;
};

// Stretches one side to about one of the GPU's limits. The others shrink, so that little memory is needed.
void stretch(Generator& g, Request& request) {
  cudaExtent& extent = request.layout.extent;
  const size_t side = g.near(limit(g.one_of({cudaDevAttrMaxTexture1DWidth, cudaDevAttrMaxTexture2DHeight,
                                             cudaDevAttrMaxTexture2DLayeredWidth, cudaDevAttrMaxTexture2DLayeredWidth,
                                             cudaDevAttrMaxTexture3DWidth, cudaDevAttrMaxTexture2DLayeredLayers})));
  if (request.layout.flags & cudaArrayCubemap) {
    request.layout.flags |= cudaArrayDeferredMapping;
    if (g.percent(50)) {
      extent.width = extent.height = side;
    } else {
      extent.depth = g.near(limit(cudaDevAttrMaxTextureCubemapLayeredLayers), 6);
    }
    return;
  }
  extent = {std::min<size_t>(extent.width, 4), std::min<size_t>(extent.height, 4), std::min<size_t>(extent.depth, 2)};
  size_t* stretched = g.one_of({&extent.width, &extent.height, &extent.depth});
  *(*stretched ? stretched : &extent.width) = side;
}

void spoil(Generator& g, Request& request) {
  cudaExtent& extent = request.layout.extent;
  size_t& side = *g.one_of({&extent.width, &extent.height, &extent.depth});
  switch (g.percent(4) ? g.between(14, 15) : g.below(14)) {
    case 0:
    case 1:
    case 2:
      request.format = odd_format(g);
      break;
    case 3:
    case 4:
      side = g.one_of<size_t>({0, 0, 0, 1, side + 1, side + 6, static_cast<size_t>(-1), static_cast<size_t>(-640)});
      break;
    case 5:
    case 6:
    case 7:
      request.layout.flags ^= 1U << (g.percent(90) ? g.below(9) : g.below(32));
      break;
    case 8:
      (g.percent(50) ? request.null_result : request.null_format) = true;
      break;
    case 14:
      request.layout = {
          {g.near(limit(cudaDevAttrMaxTexture3DWidthAlt)), g.near(limit(cudaDevAttrMaxTexture3DHeightAlt)),
           g.near(limit(g.one_of({cudaDevAttrMaxTexture3DDepth, cudaDevAttrMaxTexture3DDepthAlt})))},
          cudaArrayDeferredMapping};
      break;
    case 15:
      // Half a terabyte or more: no GPU has it, so none is filled.
      request.format = uniform(32, 4, cudaChannelFormatKindFloat);
      request.layout = {{g.between(4096, 8192), g.between(4096, 8192), 2048}, g.one_of({0U, 1U * cudaArrayLayered})};
      break;
    default:
      stretch(g, request);
  }
}

void allocate(Generator& g) {
  Request request{usual_format(g)};
  request.layout = small_layout(g, false);
  if (g.percent(25)) request.layout.flags |= cudaArraySurfaceLoadStore;
  if (!request.layout.extent.depth && g.percent(20)) request.layout.flags |= cudaArrayTextureGather;
  if (g.percent(75)) spoil(g, request);
  if (g.percent(3)) request.format = odd_format(g);
  const Format* format = request.null_format ? nullptr : &request.format;
  const auto [extent, flags] = request.layout;
  cudaArray_t array = nullptr;
  cudaMipmappedArray_t mipmap = nullptr;
  if (g.percent(30)) {
    g.tried(cudaMallocMipmappedArray(request.null_result ? nullptr : &mipmap, format, extent, g.below(20), flags));
  } else if ((!extent.depth && g.percent(60)) || (extent.depth < 20 && extent.width < 100 && g.percent(4))) {
    g.tried(cudaMallocArray(request.null_result ? nullptr : &array, format, extent.width, extent.height, flags));
  } else {
    g.tried(cudaMalloc3DArray(request.null_result ? nullptr : &array, format, extent, flags));
  }
  if (array || g.percent(1)) g.tried(cudaFreeArray(array));
  if (mipmap || g.percent(1)) g.tried(cudaFreeMipmappedArray(mipmap));
}

template <class T>
T* or_null(Generator& g, T* pointer) {
  return g.percent(10) ? nullptr : pointer;
}

void query(Generator& g) {
  const PooledArray& pooled = pooled_array(g);
  const cudaArray_t array = or_null(g, pooled.array);
  const cudaMipmappedArray_t mipmap = or_null(g, pooled.mipmap);
  Format format = g.percent(50) ? usual_format(g) : odd_format(g);
  cudaExtent extent;
  cudaArray_t part;
  cudaArraySparseProperties properties;
  cudaArrayMemoryRequirements requirements;
  size_t width;
  switch (g.below(12)) {
    case 0:
      g.tried(cudaGetChannelDesc(or_null(g, &format), array));
      break;
    case 1:
      g.tried(cudaArrayGetInfo(or_null(g, &format), or_null(g, &extent), nullptr, array));
      break;
    case 2:
      g.tried(cudaArrayGetPlane(&part, array, g.below(3)));
      break;
    case 3:
      g.tried(g.percent(50) ? cudaArrayGetSparseProperties(or_null(g, &properties), array)
                            : cudaMipmappedArrayGetSparseProperties(or_null(g, &properties), mipmap));
      break;
    case 4:
      g.tried(g.percent(50) ? cudaArrayGetMemoryRequirements(or_null(g, &requirements), array, 0)
                            : cudaMipmappedArrayGetMemoryRequirements(or_null(g, &requirements), mipmap, 0));
      break;
    case 5:
    case 6:
      g.tried(cudaDeviceGetTexture1DLinearMaxWidth(or_null(g, &width), or_null(g, &format), 0));
      break;
    default:
      g.tried(cudaGetMipmappedArrayLevel(
          or_null(g, &part), g.percent(5) ? reinterpret_cast<cudaMipmappedArray_t>(array) : mipmap, g.below(8)));
  }
}

}  // namespace

void generate(Generator& generator) { generator.percent(70) ? allocate(generator) : query(generator); }
