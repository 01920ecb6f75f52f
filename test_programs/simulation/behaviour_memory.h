// The parts of behaviour.cu about memory.
#pragma once

#include <cstdint>

#include "show.h"

__device__ int counter = 17;
__device__ int zeros[100];
__constant__ float weights[4] = {0.5F, 1.5F, 2.5F, 3.5F};
__managed__ int shared_total = 23;

__global__ void use_symbols(float* out) { *out = weights[counter] + zeros[shared_total]; }

inline void show_pointer(const void* pointer) {
  cudaPointerAttributes a{};
  OK(cudaPointerGetAttributes(&a, pointer));
  SHOW(a.type, a.device, a.devicePointer == pointer, a.hostPointer == pointer);
}

inline void allocations() {
  char *first, *second, *third, *large, *again, *none = reinterpret_cast<char*>(1);
  size_t before = 0, after = 0, total = 0;
  OK(cudaMalloc(&first, 1));
  OK(cudaMalloc(&second, 513));
  OK(cudaMalloc(&third, 1));
  OK(cudaMemGetInfo(&before, &total));
  OK(cudaMalloc(&large, (3 << 20) + 1));
  OK(cudaMemGetInfo(&after, &total));
  OK(cudaFree(second));
  OK(cudaMalloc(&again, 600));
  OK(cudaMalloc(&none, 0));
  SHOW(second - first, third - second, uintptr_t(large) % (2 << 20), before - after, again == second, none == nullptr);
  for (const size_t width : {0, 1, 512, 513, 5000}) {
    void* rows = &rows;
    size_t pitch = 1;
    OK(cudaMallocPitch(&rows, &pitch, width, 3));
    SHOW(width, pitch, rows == nullptr);
    OK(cudaFree(rows));
  }
  cudaPitchedPtr volume;
  OK(cudaMalloc3D(&volume, make_cudaExtent(700, 5, 3)));
  SHOW(volume.pitch, volume.xsize, volume.ysize);
  char *pinned, *managed, *mapped;
  unsigned flags = 0;
  static char registered[8192];
  OK(cudaHostAlloc(&pinned, 100, cudaHostAllocPortable));
  OK(cudaHostGetFlags(&flags, pinned));
  OK(cudaHostGetDevicePointer(&mapped, pinned + 4, 0));
  SHOW(flags, mapped - pinned);
  OK(cudaMallocManaged(&managed, 100));
  OK(cudaHostRegister(registered, sizeof registered, cudaHostRegisterDefault));
  for (const void* pointer : std::initializer_list<void*>{large + 5, pinned, managed, registered + 1, &flags})
    show_pointer(pointer);
  OK(cudaHostUnregister(registered));
  OK(cudaFreeHost(pinned));
  for (void* pointer : std::initializer_list<void*>{first, third, large, again, managed, volume.ptr})
    OK(cudaFree(pointer));
}

inline void linear_copies() {
  const Buffer from(40000, 2), to(40000, 3);
  Bytes host = pattern(40000, 4);
  OK(cudaMemcpy(to.data + 3, from.data + 100, 777, cudaMemcpyDeviceToDevice));
  OK(cudaMemcpyAsync(to.data + 1000, host.data() + 1, 50, cudaMemcpyDefault));
  OK(cudaMemcpyPeer(to.data + 2000, 0, from.data, 0, 99));
  to.show("runs");
  OK(cudaMemcpy2D(to.data + 1, 13, host.data(), 7, 5, 3000, cudaMemcpyHostToDevice));
  to.show("many rows");
  OK(cudaMemcpy2DAsync(host.data(), 100, from.data + 9, 512, 60, 20, cudaMemcpyDeviceToHost));
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(host.data(), host.data() + 20000, 10, cudaMemcpyHostToHost));
  show_host("rows to the host", host.data(), host.size());
  cudaMemcpy3DParms p{};
  p.srcPtr = make_cudaPitchedPtr(host.data(), 50, 50, 12);
  p.dstPtr = make_cudaPitchedPtr(to.data, 128, 100, 20);
  p.srcPos = make_cudaPos(3, 2, 1);
  p.dstPos = make_cudaPos(16, 5, 2);
  p.extent = make_cudaExtent(33, 7, 4);
  p.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&p));
  to.show("a volume");
  cudaMemcpy3DPeerParms peer{};
  peer.srcPtr = make_cudaPitchedPtr(from.data, 64, 64, 8);
  peer.dstPtr = p.dstPtr;
  peer.extent = p.extent;
  OK(cudaMemcpy3DPeer(&peer));
  to.show("a volume between peers");
}

inline cudaMemcpy3DParms whole_volume(cudaArray_t array, Bytes& host, bool upload) {
  cudaChannelFormatDesc format;
  cudaMemcpy3DParms p{};
  OK(cudaArrayGetInfo(&format, &p.extent, nullptr, array));
  p.extent.depth += p.extent.depth == 0;
  const size_t row = p.extent.width * (format.x + format.y + format.z + format.w) / 8;
  host = pattern(row * p.extent.height * p.extent.depth, 5);
  (upload ? p.dstArray : p.srcArray) = array;
  (upload ? p.srcPtr : p.dstPtr) = make_cudaPitchedPtr(host.data(), row, p.extent.width, p.extent.height);
  p.kind = upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
  return p;
}

inline void fill_array(cudaArray_t array) {
  Bytes host;
  const cudaMemcpy3DParms p = whole_volume(array, host, true);
  OK(cudaMemcpy3D(&p));
}

inline void show_array(const char* what, cudaArray_t array) {
  Bytes host;
  const cudaMemcpy3DParms p = whole_volume(array, host, false);
  memset(host.data(), 0, host.size());
  OK(cudaMemcpy3D(&p));
  SHOW(p.extent.width, p.extent.height, p.extent.depth);
  show_host(what, host.data(), host.size());
}

inline void array_copies() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar4>();
  cudaArray_t image, other, volume;
  OK(cudaMallocArray(&image, &format, 30, 20));
  OK(cudaMallocArray(&other, &format, 16, 16));
  OK(cudaMalloc3DArray(&volume, &format, make_cudaExtent(10, 9, 8)));
  for (cudaArray_t array : {image, other, volume}) fill_array(array);
  Bytes host = pattern(4000, 6);
  OK(cudaMemcpy2DToArray(image, 8, 3, host.data(), 50, 40, 6, cudaMemcpyHostToDevice));
  OK(cudaMemcpyToArray(image, 100, 12, host.data(), 300, cudaMemcpyHostToDevice));
  show_array("an image", image);
  OK(cudaMemcpy2DArrayToArray(other, 4, 1, image, 12, 2, 20, 5));
  OK(cudaMemcpyArrayToArray(other, 8, 10, image, 4, 1, 200));
  show_array("between arrays", other);
  OK(cudaMemcpy2DFromArray(host.data(), 33, image, 16, 4, 24, 7, cudaMemcpyDeviceToHost));
  OK(cudaMemcpyFromArray(host.data() + 1000, image, 60, 5, 400, cudaMemcpyDeviceToHost));
  show_host("from an array", host.data(), host.size());
  cudaMemcpy3DParms p{};
  p.srcArray = image;
  p.dstArray = volume;
  p.srcPos = make_cudaPos(2, 3, 0);
  p.dstPos = make_cudaPos(1, 2, 5);
  p.extent = make_cudaExtent(6, 4, 1);
  p.kind = cudaMemcpyDeviceToDevice;
  OK(cudaMemcpy3D(&p));
  show_array("into a volume", volume);
  cudaMipmappedArray_t mipmap;
  cudaArray_t levels[3];
  OK(cudaMallocMipmappedArray(&mipmap, &format, make_cudaExtent(21, 10, 3), 3, cudaArrayLayered));
  for (unsigned level = 0; level < 3; ++level) {
    OK(cudaGetMipmappedArrayLevel(&levels[level], mipmap, level));
    fill_array(levels[level]);
  }
  for (cudaArray_t level : levels) show_array("a level", level);
  OK(cudaFreeMipmappedArray(mipmap));
  for (cudaArray_t array : {image, other, volume}) OK(cudaFreeArray(array));
}

inline void fills() {
  const Buffer buffer(100000);
  OK(cudaMemset(buffer.data + 5, 0x1234, 70000));
  OK(cudaMemsetAsync(buffer.data + 1001, 0, 20000));
  OK(cudaMemset(buffer.data + 30001, 0, 7));
  buffer.show("fills");
  OK(cudaMemset2D(buffer.data + 3, 100, 9, 17, 40));
  OK(cudaMemset2D(buffer.data + 50000, 64, 0, 10, 10));
  OK(cudaMemset3D(make_cudaPitchedPtr(buffer.data + 60000, 128, 100, 10), 200, make_cudaExtent(50, 6, 4)));
  buffer.show("fills of rows");
}

inline void symbols() {
  int value = 0, blank = -1;
  float some[2] = {};
  size_t size = 0;
  void* address = nullptr;
  OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  OK(cudaMemcpyFromSymbol(&blank, zeros, sizeof blank, 40));
  OK(cudaMemcpyFromSymbol(some, weights, sizeof some, 2 * sizeof(float)));
  OK(cudaGetSymbolSize(&size, zeros));
  SHOW(value, blank, some[0] * 2, some[1] * 2, size, shared_total);
  OK(cudaMemcpyToSymbolAsync(zeros, &value, sizeof value, 8));
  OK(cudaGetSymbolAddress(&address, zeros));
  OK(cudaMemset(address, 1, 4));
  show_device("a variable", address, size);
  show_pointer(address);
  shared_total += 2;
  OK(cudaMemcpyFromSymbol(&value, shared_total, sizeof value));
  SHOW(value);
  show_pointer(&shared_total);
}

inline void objects() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float2>();
  cudaResourceDesc resource{}, seen{};
  cudaTextureDesc sampling{}, seen_sampling{};
  cudaChannelFormatDesc seen_format{};
  OK(cudaMallocArray(&resource.res.array.array, &format, 8, 8, cudaArraySurfaceLoadStore));
  sampling.addressMode[1] = cudaAddressModeMirror;
  sampling.filterMode = cudaFilterModeLinear;
  sampling.normalizedCoords = 1;
  cudaTextureObject_t texture = 0;
  cudaSurfaceObject_t surface = 0;
  OK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  OK(cudaCreateSurfaceObject(&surface, &resource));
  OK(cudaGetTextureObjectTextureDesc(&seen_sampling, texture));
  OK(cudaGetSurfaceObjectResourceDesc(&seen, surface));
  OK(cudaGetChannelDesc(&seen_format, resource.res.array.array));
  SHOW(texture != 0, seen.res.array.array == resource.res.array.array, seen_format.y, seen_format.z, seen_format.f);
  SHOW(seen_sampling.addressMode[1], seen_sampling.filterMode, seen_sampling.normalizedCoords);
  OK(cudaDestroyTextureObject(texture));
  OK(cudaDestroySurfaceObject(surface));
  OK(cudaFreeArray(resource.res.array.array));
}

inline void show_advice(const char* start, size_t size) {
  int mostly = 9, preferred = 9, last = 9, by[2] = {9, 9};
  OK(cudaMemRangeGetAttribute(&mostly, 4, cudaMemRangeAttributeReadMostly, start, size));
  OK(cudaMemRangeGetAttribute(&preferred, 4, cudaMemRangeAttributePreferredLocation, start, size));
  OK(cudaMemRangeGetAttribute(&last, 4, cudaMemRangeAttributeLastPrefetchLocation, start, size));
  OK(cudaMemRangeGetAttribute(by, 8, cudaMemRangeAttributeAccessedBy, start, size));
  SHOW(mostly, preferred, last, by[0], by[1]);
}

inline void managed_memory() {
  constexpr size_t kHalf = 1 << 16;
  char* managed = nullptr;
  OK(cudaMallocManaged(&managed, 2 * kHalf));
  memset(managed, 3, 2 * kHalf);
  OK(cudaMemset(managed + 10, 4, 10));
  OK(cudaDeviceSynchronize());
  show_host("managed", managed, 2 * kHalf);
  show_advice(managed, kHalf);
#if CUDART_VERSION >= 13000
  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0}, cpu{cudaMemLocationTypeHost, 0};
  OK(cudaMemPrefetchAsync(managed, kHalf, gpu, 0));
#else
  const int gpu = 0, cpu = cudaCpuDeviceId;
  OK(cudaMemPrefetchAsync(managed, kHalf, gpu));
#endif
  OK(cudaDeviceSynchronize());
  OK(cudaMemAdvise(managed, kHalf, cudaMemAdviseSetReadMostly, gpu));
  OK(cudaMemAdvise(managed, 2 * kHalf, cudaMemAdviseSetPreferredLocation, cpu));
  OK(cudaMemAdvise(managed, kHalf, cudaMemAdviseSetAccessedBy, gpu));
  show_advice(managed, kHalf);
  show_advice(managed, 2 * kHalf);
  OK(cudaFree(managed));
}

inline void show_pool(cudaMemPool_t pool) {
  uint64_t used = 0, highest = 0, reserved = 0;
  OK(cudaDeviceSynchronize());
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &highest));
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  SHOW(used, highest, reserved);
}

inline void pools() {
  cudaMemPool_t pool, own;
  void* pointer = nullptr;
  OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  OK(cudaMallocAsync(&pointer, 1000, nullptr));
  OK(cudaMemsetAsync(pointer, 8, 1000));
  show_device("pooled", pointer, 1000);
  show_pool(pool);
  OK(cudaFreeAsync(pointer, nullptr));
  show_pool(pool);
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  uint64_t threshold = UINT64_MAX;
  OK(cudaMemPoolCreate(&own, &properties));
  OK(cudaMemPoolSetAttribute(own, cudaMemPoolAttrReleaseThreshold, &threshold));
  OK(cudaMallocFromPoolAsync(&pointer, 40 << 20, own, nullptr));
  OK(cudaFreeAsync(pointer, nullptr));
  show_pool(own);
  OK(cudaMemPoolTrimTo(own, 0));
  show_pool(own);
  OK(cudaMemPoolDestroy(own));
}
