// Allocating, querying and freeing arrays.
#include "example.h"

static cudaMipmappedArray_t mipmap_of_floats(size_t side, unsigned levels) {
  const auto format = cudaCreateChannelDesc<float>();
  cudaMipmappedArray_t mipmap = nullptr;
  SETUP(cudaMallocMipmappedArray(&mipmap, &format, make_cudaExtent(side, side, 0), levels));
  return mipmap;
}

EXAMPLE(array_null_result, "array.null-argument", "array null &variable") {
  const auto format = cudaCreateChannelDesc<float>();
  cudaArray_t array;
  OBSERVE(cudaMallocArray(EITHER(nullptr, &array), &format, 64, 64));
}

EXAMPLE(array_zero_width, "array.zero-width", "width \\b0\\b|zero") {
  const auto format = cudaCreateChannelDesc<float>();
  cudaArray_t array;
  OBSERVE(cudaMallocArray(&array, &format, EITHER(0, 16), 16));
}

EXAMPLE(volume_without_height, "array.depth-without-height", "height cudaArrayLayered") {
  const auto format = cudaCreateChannelDesc<float>();
  cudaArray_t curves;
  OBSERVE(cudaMalloc3DArray(&curves, &format, make_cudaExtent(256, 0, 12), EITHER(0, cudaArrayLayered)));
}

EXAMPLE(layered_without_layers, "array.no-layers", "cudaArrayLayered depth") {
  const auto format = cudaCreateChannelDesc<float>();
  cudaArray_t frames;
  OBSERVE(cudaMalloc3DArray(&frames, &format, make_cudaExtent(640, 480, EITHER(0, 1)), cudaArrayLayered));
}

EXAMPLE(cubemap_not_square, "array.cubemap-shape", "cube 64 32") {
  const auto format = cudaCreateChannelDesc<float>();
  cudaArray_t sky;
  OBSERVE(cudaMalloc3DArray(&sky, &format, make_cudaExtent(64, EITHER(32, 64), 6), cudaArrayCubemap));
}

EXAMPLE(array_three_channels, "array.invalid-format", "(3|three).channel uchar4") {
  const auto format = cudaCreateChannelDesc(8, 8, 8, EITHER(0, 8), cudaChannelFormatKindUnsigned);
  cudaArray_t frame;
  OBSERVE(cudaMallocArray(&frame, &format, 1920, 1080));
}

EXAMPLE(array_of_double, "array.invalid-format", "double|64.bit int2") {
  const auto format =
      EITHER(cudaCreateChannelDesc(64, 0, 0, 0, cudaChannelFormatKindFloat), cudaCreateChannelDesc<int2>());
  cudaArray_t array;
  OBSERVE(cudaMallocArray(&array, &format, 64, 64));
}

EXAMPLE(array_of_float3, "array.invalid-format", "KindNone float3 float4") {
  const auto format = EITHER(cudaCreateChannelDesc<float3>(), cudaCreateChannelDesc<float4>());
  cudaArray_t normals;
  OBSERVE(cudaMallocArray(&normals, &format, 64, 64));
}

EXAMPLE(array_depth_as_flags, "array.invalid-flags", "flags cudaMalloc3DArray") {
  const auto format = cudaCreateChannelDesc<float>();
  cudaArray_t volume;
  OBSERVE(EITHER(cudaMallocArray(&volume, &format, 16, 16, 16), cudaMalloc3DArray(&volume, &format, {16, 16, 16})));
}

EXAMPLE(gather_from_volume, "array.flag-conflict", "cudaArrayTextureGather 2D") {
  const auto format = cudaCreateChannelDesc<float>();
  cudaArray_t image;
  OBSERVE(cudaMalloc3DArray(&image, &format, make_cudaExtent(64, 64, EITHER(1, 0)), cudaArrayTextureGather));
}

EXAMPLE(compressed_surface_array, "array.format-conflict", "cudaArraySurfaceLoadStore BlockCompressed1 uint2") {
  const auto format = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>();
  cudaArray_t image;
  OBSERVE(cudaMallocArray(&image, &format, 256, 256, EITHER(cudaArraySurfaceLoadStore, 0)));
}

EXAMPLE(array_too_wide, "array.exceeds-limit", "200000 131072") {
  const auto format = cudaCreateChannelDesc<float4>();
  cudaArray_t table;
  OBSERVE(cudaMallocArray(&table, &format, EITHER(200000, 65536)));
}

EXAMPLE(volume_too_deep, "array.exceeds-limit", "40000 16384 32768") {
  const auto format = cudaCreateChannelDesc<char>();
  cudaArray_t volume;
  OBSERVE(cudaMalloc3DArray(&volume, &format, make_cudaExtent(30, 20, EITHER(40000, 4000))));
}

EXAMPLE(volume_exceeds_memory, "array.out-of-memory", "4096 float4 TiB|GiB") {
  const auto format = cudaCreateChannelDesc<float4>();
  const size_t side = EITHER(4096, 128);
  cudaArray_t volume;
  OBSERVE(cudaMalloc3DArray(&volume, &format, make_cudaExtent(side, side, side)));
}

EXAMPLE(array_never_allocated, "array.null-handle", "null cudaMallocArray") {
  cudaArray_t image = nullptr;
  REPAIR(image = array_of<float>(64, 64));
  cudaChannelFormatDesc format;
  OBSERVE(cudaGetChannelDesc(&format, image));
}

EXAMPLE(array_freed_twice, "array.freed", "array#1 already once", "crashes") {
  const cudaArray_t image = array_of<float>(64, 64);
  MISTAKE(SETUP(cudaFreeArray(image)));
  OBSERVE(cudaFreeArray(image));
}

EXAMPLE(host_buffer_as_array, "array.unknown-handle", "host cudaMallocArray") {
  void* image = EITHER(host_buffer<void*>(4096), static_cast<void*>(array_of<float>(64, 64)));
  OBSERVE(cudaFreeArray(static_cast<cudaArray_t>(image)));
}

EXAMPLE(mipmap_as_array, "array.wrong-kind", "cudaResourceTypeMipmappedArray") {
  cudaResourceDesc resource{};
  REPAIR(resource.resType = cudaResourceTypeMipmappedArray);
  resource.res.mipmap.mipmap = mipmap_of_floats(256, 4);
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  OBSERVE(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
}

EXAMPLE(mipmap_level_past_last, "array.no-such-level", "\\b9.levels numLevels") {
  const cudaMipmappedArray_t pyramid = mipmap_of_floats(256, 12);
  cudaArray_t smallest;
  OBSERVE(cudaGetMipmappedArrayLevel(&smallest, pyramid, EITHER(11, 8)));
}

EXAMPLE(requirements_of_plain_array, "array.lacks-property", "cudaArrayDeferredMapping") {
  const cudaArray_t image = array_of<float>(64, 64, EITHER(0, cudaArrayDeferredMapping));
  cudaArrayMemoryRequirements requirements;
  OBSERVE(cudaArrayGetMemoryRequirements(&requirements, image, 0));
}
