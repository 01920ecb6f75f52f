// Linear and pitched memory for the generators of textures. Nothing reads it, so it need not be as large as they say.
#pragma once

#include "formats.h"

constexpr size_t kBufferBytes = 1 << 20;

struct Buffers {
  char* device;
  char* pinned;
  char* managed;
  char* host;
  char* freed;
};

inline const Buffers& buffers() {
  static const Buffers all = [] {
    Buffers made{};
    SETUP(cudaMalloc(&made.device, kBufferBytes));
    SETUP(cudaMallocHost(&made.pinned, kBufferBytes));
    SETUP(cudaMallocManaged(&made.managed, kBufferBytes));
    made.host = static_cast<char*>(std::aligned_alloc(4096, kBufferBytes));
    SETUP(cudaMalloc(&made.freed, kBufferBytes));
    SETUP(cudaFree(made.freed));
    return made;
  }();
  return all;
}

struct FlatMemory {
  char* pointer;
  Format format;
  size_t bytes;
  size_t width;
  size_t height;
  size_t pitch;
};

inline FlatMemory flat_memory(Generator& g, const Format& format) {
  const size_t width = g.between(1, 100);
  const size_t alignment = limit(cudaDevAttrTexturePitchAlignment);
  const size_t pitch = (width * texel_bytes(format) + alignment - 1) / alignment * alignment;
  char* start = g.percent(80) ? buffers().device : g.one_of({buffers().pinned, buffers().managed});
  return {start + g.below(8) * limit(cudaDevAttrTextureAlignment),
          format,
          g.below(kBufferBytes),
          width,
          g.between(1, 50),
          pitch};
}

inline void spoil(Generator& g, FlatMemory& memory, bool pitched) {
  switch (g.below(pitched ? 9 : 4)) {
    case 0:
      memory.pointer += g.one_of({1, 4, 16, 32, 128, 256, 511, 513});
      break;
    case 1:
      memory.pointer = g.one_of<char*>({nullptr, buffers().host, buffers().host + 16, buffers().freed});
      break;
    case 2:
      memory.format = odd_format(g);
      break;
    case 3: {
      const size_t texel = texel_bytes(memory.format);
      const size_t most = limit(cudaDevAttrMaxTexture1DLinearWidth) * g.one_of({1, 2, 4, 4});
      memory.bytes = g.percent(10) ? -g.between(1, 1 << 20) : g.near(most * texel, g.one_of<size_t>({1, texel}));
      break;
    }
    case 4:
    case 5:
      memory.pitch = g.one_of<size_t>(
          {0, memory.width, memory.width * texel_bytes(memory.format), memory.pitch + 16, memory.pitch - 32});
      break;
    case 6:
      memory.width =
          g.near(g.percent(50) ? memory.pitch / texel_bytes(memory.format) : limit(cudaDevAttrMaxTexture2DLinearWidth));
      if (memory.width > 10000) memory.pitch = limit(cudaDevAttrMaxTexture2DLinearPitch);
      break;
    case 7:
      memory.height = g.percent(30) ? 0 : g.near(limit(cudaDevAttrMaxTexture2DLinearHeight));
      break;
    default:
      memory.pitch = g.near(limit(cudaDevAttrMaxTexture2DLinearPitch), 32);
  }
}
