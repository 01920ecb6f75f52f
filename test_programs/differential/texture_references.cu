// Binding texture and surface references, and the launches that check them.
// TOOLKITS: 11.8
#include "texture_memory.h"

texture<float, 1> line;
texture<float, 2> plane;
texture<float, 3> volume;
texture<float, cudaTextureType2DLayered> layers;
texture<uchar4, 2, cudaReadModeNormalizedFloat> pixels;
surface<void, 2> canvas;

// Keeps the references in the GPU's code. It never runs: they are bound to memory that is not all there.
__global__ void read_all(float* out) {
  *out = tex1Dfetch(line, 0) + tex2D(plane, 0, 0) + tex3D(volume, 0, 0, 0) + tex2DLayered(layers, 0, 0, 0) +
         tex2D(pixels, 0, 0).x;
  surf2Dwrite(1.0f, canvas, 0, 0);
}

__global__ void read_none() {}

namespace {

// A variant that differs in one way: sign, size, channels or kind.
Format similar_format(Generator& g, const Format& format) {
  const int channels = !!format.x + !!format.y + !!format.z + !!format.w;
  return g.one_of({uniform(format.x, channels, g.below(3)), uniform(g.one_of({8, 16, 32}), channels, format.f),
                   uniform(format.x, g.one_of({1, 2, 4}), format.f), usual_format(g)});
}

const textureReference* or_unknown(Generator& g, const textureReference* reference) {
  static textureReference copy;
  copy = *reference;
  if (g.percent(95)) return reference;
  return g.one_of<const textureReference*>({nullptr, &copy, &copy, reinterpret_cast<const textureReference*>(&canvas)});
}

// Setting channelDesc is what declaring the texture with that type does.
void declare(Generator& g, textureReference& reference, const Format& stored) {
  reference.channelDesc = g.percent(25) ? similar_format(g, stored) : stored;
  reference.filterMode = static_cast<cudaTextureFilterMode>(g.below(2));
  reference.normalized = g.below(2);
}

void bind_flat(Generator& g, textureReference& reference) {
  const bool pitched = g.percent(60);
  FlatMemory memory = flat_memory(g, usual_format(g));
  declare(g, reference, memory.format);
  if (g.percent(50)) spoil(g, memory, pitched);
  size_t offset;
  size_t* wanted_offset = g.percent(40) ? &offset : nullptr;
  if (pitched) {
    g.tried(cudaBindTexture2D(wanted_offset, or_unknown(g, &reference), memory.pointer, &memory.format, memory.width,
                              memory.height, memory.pitch));
  } else {
    g.tried(cudaBindTexture(wanted_offset, or_unknown(g, &reference), memory.pointer, &memory.format, memory.bytes));
  }
}

void bind_array(Generator& g, textureReference& reference) {
  const PooledArray& pooled = pooled_array(g);
  declare(g, reference, pooled.format);
  const Format format = g.percent(80)
                            ? pooled.format
                            : g.one_of({reference.channelDesc, similar_format(g, pooled.format), odd_format(g)});
  const bool mipmapped = g.percent(30);
  void* handle = mipmapped != g.percent(3) ? static_cast<void*>(pooled.mipmap) : pooled.array;
  if (g.percent(4)) handle = nullptr;
  if (mipmapped) {
    g.tried(
        cudaBindTextureToMipmappedArray(or_unknown(g, &reference), static_cast<cudaMipmappedArray_t>(handle), &format));
  } else {
    g.tried(cudaBindTextureToArray(or_unknown(g, &reference), static_cast<cudaArray_t>(handle), &format));
  }
}

void bind_surface(Generator& g) {
  const PooledArray& pooled = pooled_array(g);
  const surfaceReference copy = canvas;
  const surfaceReference* reference = g.percent(90) ? &canvas : g.one_of<const surfaceReference*>({nullptr, &copy});
  const Format format = g.percent(80) ? pooled.format : odd_format(g);
  g.tried(cudaBindSurfaceToArray(reference, g.percent(5) ? nullptr : pooled.array, &format));
}

void look_up(Generator& g) {
  const void* symbol = g.one_of<const void*>({&plane, &plane, &canvas, &canvas, "plane", nullptr});
  const textureReference* texture;
  const surfaceReference* surface;
  g.tried(g.percent(50) ? cudaGetTextureReference(&texture, symbol) : cudaGetSurfaceReference(&surface, symbol));
}

}  // namespace

void generate(Generator& g) {
  if (g.percent(12)) return g.percent(75) ? bind_surface(g) : look_up(g);
  textureReference& reference = *g.one_of<textureReference*>({&line, &plane, &volume, &layers, &pixels, &pixels});
  g.percent(55) ? bind_flat(g, reference) : bind_array(g, reference);
  if (g.percent(20)) reference.filterMode = static_cast<cudaTextureFilterMode>(g.below(2));
  if (g.percent(30)) {
    read_none<<<1, 1>>>();
    g.tried(cudaPeekAtLastError());
  }
  size_t offset;
  if (g.percent(8)) g.tried(cudaGetTextureAlignmentOffset(g.percent(5) ? nullptr : &offset, or_unknown(g, &reference)));
  if (g.percent(5)) g.tried(cudaUnbindTexture(or_unknown(g, &reference)));
  if (g.percent(90)) SETUP(cudaUnbindTexture(&reference));
}
