// Channel formats and arrays for the generators of arrays and textures.
#pragma once

#include <algorithm>
#include <vector>

#include "generator.h"

using Format = cudaChannelFormatDesc;

inline Format uniform(int bits, int channels, int kind) {
  return {bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 3 ? bits : 0,
          static_cast<cudaChannelFormatKind>(kind)};
}

inline size_t texel_bytes(const Format& format) { return std::max(format.x + format.y + format.z + format.w, 8) / 8; }

inline Format plain_format(Generator& g) {
  const int kind = g.below(3);
  return uniform(kind == cudaChannelFormatKindFloat ? g.one_of({16, 32, 32}) : g.one_of({8, 16, 32}),
                 g.one_of({1, 2, 4}), kind);
}

// A normalized or block-compressed kind, with the channels that belong to it.
inline Format special_format(Generator& g) {
  const int kind =
      g.between(cudaChannelFormatKindUnsignedNormalized8X1, cudaChannelFormatKindUnsignedBlockCompressed7SRGB);
  if (kind <= cudaChannelFormatKindSignedNormalized16X4) {
    const int index = (kind - cudaChannelFormatKindUnsignedNormalized8X1) % 6;
    return uniform(index < 3 ? 8 : 16, 1 << index % 3, kind);
  }
  if (kind < cudaChannelFormatKindUnsignedBlockCompressed4 || kind > cudaChannelFormatKindSignedBlockCompressed6H) {
    return uniform(8, 4, kind);
  }
  const int channels = (kind - cudaChannelFormatKindUnsignedBlockCompressed4) / 2 + 1;
  return uniform(channels == 3 ? 16 : 8, channels, kind);
}

inline Format usual_format(Generator& g) { return g.percent(80) ? plain_format(g) : special_format(g); }

// Mostly not valid.
inline Format odd_format(Generator& g) {
  Format format = usual_format(g);
  switch (g.below(7)) {
    case 0:
      return uniform(format.x, 3, format.f);
    case 1:
      return uniform(g.one_of({0, 1, 2, 4, 8, 12, 24, 64, 128, -8}), g.between(1, 4), format.f);
    case 2:
      format.f = static_cast<cudaChannelFormatKind>(static_cast<int>(g.below(36)) - 1);
      return format;
    case 3:
      return g.one_of({cudaCreateChannelDesc<float3>(), Format{}, uniform(8, 3, cudaChannelFormatKindNV12)});
    case 4:
      return {10, 10, 10, 2, static_cast<cudaChannelFormatKind>(g.one_of({1, 31, 31}))};
    default:
      *g.one_of({&format.x, &format.y, &format.z, &format.w}) = g.one_of({0, 8, 16, 32});
      return format;
  }
}

inline size_t limit(cudaDeviceAttr attribute) {
  static int known[cudaDevAttrMax];
  if (!known[attribute]) SETUP(cudaDeviceGetAttribute(&known[attribute], attribute, 0));
  return known[attribute];
}

struct Layout {
  cudaExtent extent;
  unsigned flags;
};

// A small valid array of any shape.
inline Layout small_layout(Generator& g, bool two_dimensions) {
  const size_t width = g.between(1, 70);
  const size_t height = two_dimensions || g.percent(75) ? g.between(1, 70) : 0;
  switch (g.below(8)) {
    case 0:
    case 1:
      return {{width, g.between(1, 20), g.between(1, 20)}, 0};
    case 2:
      return {{width, height, g.between(1, 9)}, cudaArrayLayered};
    case 3:
      return {{width, width, 6}, cudaArrayCubemap};
    case 4:
      return {{width, width, 6 * g.between(1, 3)}, cudaArrayCubemap | cudaArrayLayered};
    default:
      return {{width, height, 0}, 0};
  }
}

inline bool is_compressed(const Format& format) {
  return format.f >= cudaChannelFormatKindUnsignedBlockCompressed1 &&
         format.f <= cudaChannelFormatKindUnsignedBlockCompressed7SRGB;
}

struct PooledArray {
  Format format;
  Layout layout;
  cudaArray_t array;
  cudaMipmappedArray_t mipmap;  // of the same format and layout
};

// Allocating is slow, so calls that take an array share these.
inline const PooledArray& pooled_array(Generator& g) {
  constexpr size_t kPoolSize = 150;
  static std::vector<PooledArray> pool;
  pool.reserve(kPoolSize);
  const size_t index = g.below(kPoolSize);
  if (index < pool.size()) return pool[index];
  PooledArray made{g.percent(10) ? uniform(32, g.one_of({2, 4}), cudaChannelFormatKindUnsigned) : usual_format(g)};
  made.layout = small_layout(g, is_compressed(made.format));
  if (!is_compressed(made.format) && g.percent(50)) made.layout.flags |= cudaArraySurfaceLoadStore;
  if (g.percent(15)) made.layout.flags |= cudaArrayDeferredMapping;
  if (!made.layout.flags && made.layout.extent.height && g.percent(20)) made.layout.flags = cudaArraySparse;
  SETUP(cudaMalloc3DArray(&made.array, &made.format, made.layout.extent, made.layout.flags));
  SETUP(cudaMallocMipmappedArray(&made.mipmap, &made.format, made.layout.extent, g.below(10), made.layout.flags));
  return pool.emplace_back(made);
}
