// Texture and surface objects.
#include "example.h"

static cudaResourceDesc resource_of(cudaArray_t array) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

static cudaResourceDesc pitched_floats(void* rows, size_t width, size_t height, size_t pitch) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {rows, cudaCreateChannelDesc<float>(), width, height, pitch};
  return resource;
}

static cudaResourceDesc linear_resource(void* data, cudaChannelFormatDesc format, size_t bytes) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {data, format, bytes};
  return resource;
}

static cudaTextureObject_t object;
static const cudaTextureDesc defaults{};

EXAMPLE(texture_without_settings, "texture.null-argument", "pTexDesc null") {
  const auto resource = resource_of(array_of<float>(64, 64));
  OBSERVE(cudaCreateTextureObject(&object, &resource, EITHER(nullptr, &defaults), nullptr));
}

EXAMPLE(texture_queried_after_destroy, "texture.unknown-object", "destroyed cudaDestroyTextureObject") {
  auto resource = resource_of(array_of<float>(64, 64));
  SETUP(cudaCreateTextureObject(&object, &resource, &defaults, nullptr));
  MISTAKE(SETUP(cudaDestroyTextureObject(object)));
  OBSERVE(cudaGetTextureObjectResourceDesc(&resource, object));
}

EXAMPLE(texture_uninitialised_resource, "texture.invalid-resource-type", "resType initiali|zero|memset") {
  auto resource = resource_of(array_of<float>(64, 64));
  MISTAKE(std::memset(&resource, 0xcd, sizeof resource));
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, nullptr));
}

EXAMPLE(texture_format_in_bytes, "texture.invalid-format", "bits bytes cudaCreateChannelDesc<float>") {
  const auto format = cudaCreateChannelDesc(EITHER(sizeof(float), 32), 0, 0, 0, cudaChannelFormatKindFloat);
  const auto resource = linear_resource(device_buffer(4096), format, 4096);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, nullptr));
}

EXAMPLE(texture_linear_filter_on_bytes, "texture.filtered-integers", "uchar4 cudaReadModeNormalizedFloat") {
  const auto resource = resource_of(array_of<uchar4>(64, 64));
  cudaTextureDesc sampling{};
  sampling.filterMode = cudaFilterModeLinear;
  sampling.readMode = EITHER(cudaReadModeElementType, cudaReadModeNormalizedFloat);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
}

EXAMPLE(texture_normalized_read_of_int32, "texture.wrong-read-mode", "cudaReadModeElementType 32") {
  const auto resource = resource_of(array_of<int>(64, 64));
  cudaTextureDesc sampling{};
  sampling.readMode = EITHER(cudaReadModeNormalizedFloat, cudaReadModeElementType);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
}

EXAMPLE(texture_uninitialised_settings, "texture.invalid-mode", "mipmapFilterMode initiali") {
  const auto resource = resource_of(array_of<float>(64, 64));
  cudaTextureDesc sampling{};
  MISTAKE(std::memset(&sampling, 0xcd, sizeof sampling));
  sampling.filterMode = cudaFilterModePoint;
  sampling.readMode = cudaReadModeElementType;
  OBSERVE(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
}

EXAMPLE(texture_srgb_unset, "texture.setting-conflict", "sRGB.=.1 BlockCompressed7SRGB") {
  const auto format = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed7SRGB>();
  cudaArray_t albedo;
  SETUP(cudaMallocArray(&albedo, &format, 256, 256));
  const auto resource = resource_of(albedo);
  cudaTextureDesc sampling{};
  sampling.readMode = cudaReadModeNormalizedFloat;
  REPAIR(sampling.sRGB = 1);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
}

EXAMPLE(texture_over_null, "texture.null-memory", "res.linear.devPtr null cudaMalloc") {
  float* samples = nullptr;
  REPAIR(samples = device_buffer<float>(1024));
  const auto resource = linear_resource(samples, cudaCreateChannelDesc<float>(), 4096);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, nullptr));
}

EXAMPLE(texture_normalized_kind_over_linear, "texture.unusable-format", "UnsignedNormalized8X4 array integers") {
  const auto normalized = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedNormalized8X4>();
  const auto resource = linear_resource(device_buffer(4096), EITHER(normalized, cudaCreateChannelDesc<uchar4>()), 4096);
  cudaTextureDesc sampling{};
  sampling.readMode = cudaReadModeNormalizedFloat;
  OBSERVE(cudaCreateTextureObject(&object, &resource, &sampling, nullptr));
}

EXAMPLE(texture_arena_pointer, "texture.misaligned-pointer", "512 align") {
  char* arena = device_buffer(1 << 20);
  const auto resource = pitched_floats(arena + EITHER(256, 512), 256, 100, 1024);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, nullptr));
}

EXAMPLE(texture_packed_pitch, "texture.misaligned-pitch", "1000 \\b32\\b cudaMallocPitch") {
  const auto resource = pitched_floats(device_buffer(1 << 20), 250, 100, EITHER(1000, 1024));
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, nullptr));
}

EXAMPLE(texture_too_many_rows, "texture.exceeds-limit", "65536 65000") {
  const auto resource = pitched_floats(device_buffer(65536 * 32), 8, EITHER(65536, 65000), 32);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, nullptr));
}

EXAMPLE(view_of_other_size, "texture.view-format", "cudaResViewFormatUnsignedChar1 \\b4.bytes") {
  const auto resource = resource_of(array_of<float>(64, 64));
  const cudaResourceViewDesc view{EITHER(cudaResViewFormatUnsignedChar1, cudaResViewFormatUnsignedChar4), 64, 64};
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, &view));
}

EXAMPLE(view_counts_blocks, "texture.view-extent", "width.=.256 4.x.4") {
  const auto resource = resource_of(array_of<uint2>(64, 64));
  cudaResourceViewDesc view{cudaResViewFormatUnsignedBlockCompressed1};
  view.width = view.height = EITHER(64, 256);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, &view));
}

EXAMPLE(view_of_missing_level, "texture.view-range", "lastMipmapLevel mipmapped") {
  const auto resource = resource_of(array_of<float>(64, 64));
  cudaResourceViewDesc view{cudaResViewFormatFloat1, 64, 64};
  view.lastMipmapLevel = EITHER(1, 0);
  OBSERVE(cudaCreateTextureObject(&object, &resource, &defaults, &view));
}

EXAMPLE(surface_over_linear_memory, "surface.needs-plain-array", "array linear|pitch") {
  const auto pitched = pitched_floats(device_buffer(1 << 20), 256, 100, 1024);
  const auto resource = EITHER(pitched, resource_of(array_of<float>(256, 100, cudaArraySurfaceLoadStore)));
  cudaSurfaceObject_t surface;
  OBSERVE(cudaCreateSurfaceObject(&surface, &resource));
}
