// Allocation, release and host registration.
#include <sys/socket.h>
#include <unistd.h>

#include "example.h"

// The destination of a prefetch. Runtime 13.0 takes a location and flags,
// where older ones take an ordinal.
#if CUDART_VERSION >= 13000
#define TO_DEVICE(ordinal) cudaMemLocation{cudaMemLocationTypeDevice, ordinal}, 0
#else
#define TO_DEVICE(ordinal) ordinal
#endif

static char* managed_buffer(size_t bytes) {
  char* managed = nullptr;
  SETUP(cudaMallocManaged(&managed, bytes));
  return managed;
}

EXAMPLE(free_twice, "memory.already-released", "already|twice|double") {
  char* device = device_buffer(4096);
  MISTAKE(SETUP(cudaFree(device)));
  OBSERVE(cudaFree(device));
}

EXAMPLE(free_after_reset, "memory.already-released", "cudaDeviceReset") {
  char* device = device_buffer(4096);
  MISTAKE(SETUP(cudaDeviceReset()));
  OBSERVE(cudaFree(device));
}

EXAMPLE(free_interior_pointer, "memory.interior-pointer", "\\b128\\b 4096") {
  char* device = device_buffer(4096);
  OBSERVE(cudaFree(EITHER(device + 128, device)));
}

EXAMPLE(free_heap_pointer, "memory.not-allocated", "host|malloc|heap") {
  char* values = EITHER(host_buffer(64), device_buffer(64));
  OBSERVE(cudaFree(values));
}

EXAMPLE(free_pinned_with_cudafree, "memory.wrong-release", "cudaFreeHost") {
  void* pinned;
  SETUP(cudaMallocHost(&pinned, 4096));
  OBSERVE(EITHER(cudaFree(pinned), cudaFreeHost(pinned)));
}

EXAMPLE(free_array_with_cudafree, "memory.wrong-release", "cudaFreeArray") {
  const cudaArray_t array = array_of<float>(16, 16);
  OBSERVE(EITHER(cudaFree(array), cudaFreeArray(array)));
}

static void* cache;

EXAMPLE(free_during_exit, "memory.runtime-unloading", "exit destructor", "unproven") {
  const auto release = [] { OBSERVE(cudaFree(cache)); };
  MISTAKE(std::atexit(release));  // as a global object's destructor is registered: before the runtime starts
  SETUP(cudaMalloc(&cache, 4096));
  REPAIR(release());
}

EXAMPLE(malloc_more_than_device, "memory.exceeds-device", "total|capacity|has") {
  void* device;
  OBSERVE(cudaMalloc(&device, EITHER(size_t{200} << 30, 1024)));
}

EXAMPLE(malloc_negative_size, "memory.negative-size", "overflow|negative 3000000000") {
  const int bytes = EITHER(-1294967296, 4096);
  void* device;
  OBSERVE(cudaMalloc(&device, bytes));
}

EXAMPLE(malloc_leak_in_loop, "memory.exhausted", "memory\\.cu live|leak|never.freed|still", "alone") {
  cudaError_t status = cudaSuccess;
  for (int turn = 0; turn < 40 && status == cudaSuccess; ++turn) {
    void* frame;
    OBSERVE(status = cudaMalloc(&frame, size_t{8} << 30));
    REPAIR(SETUP(cudaFree(frame)));
  }
}

EXAMPLE(malloc_without_address_of, "memory.null-result", "devPtr &") {
  float* values = nullptr;
  OBSERVE(cudaMalloc(EITHER((void**)values, (void**)&values), 4096));
}

EXAMPLE(managed_flags_zero, "memory.invalid-flags", "cudaMemAttachGlobal") {
  void* managed;
  OBSERVE(cudaMallocManaged(&managed, 4096, EITHER(0, cudaMemAttachGlobal)));
}

EXAMPLE(register_twice, "memory.already-registered", "already|overlap") {
  char* host = host_buffer(1 << 20);
  SETUP(cudaHostRegister(host, 1 << 16, 0));
  OBSERVE(cudaHostRegister(host + EITHER(4096, 1 << 19), 1 << 16, 0));
}

EXAMPLE(register_device_pointer, "memory.cannot-register", "device") {
  char* staging = EITHER(device_buffer(4096), host_buffer(4096));
  OBSERVE(cudaHostRegister(staging, 4096, 0));
}

EXAMPLE(register_empty_range, "memory.empty-range", "size \\b0\\b") {
  std::vector<float> samples;
  samples.reserve(1024);
  REPAIR(samples.resize(1024));
  OBSERVE(cudaHostRegister(samples.data(), samples.size() * sizeof(float), 0));
}

EXAMPLE(map_pageable_memory, "memory.not-pinned", "cudaHostAlloc|cudaHostRegister|cudaMallocHost") {
  void *host = host_buffer(4096), *device;
  REPAIR(SETUP(cudaHostRegister(host, 4096, cudaHostRegisterMapped)));
  OBSERVE(cudaHostGetDevicePointer(&device, host, 0));
}

EXAMPLE(prefetch_device_memory, "memory.not-managed", "cudaMallocManaged") {
  char* values = EITHER(device_buffer(4096), managed_buffer(4096));
  OBSERVE(cudaMemPrefetchAsync(values, 4096, TO_DEVICE(0)));
}

EXAMPLE(prefetch_past_the_end, "memory.exceeds-managed", "4096 16384") {
  char* values = managed_buffer(EITHER(4096, 4096 * sizeof(float)));
  OBSERVE(cudaMemPrefetchAsync(values, 4096 * sizeof(float), TO_DEVICE(0)));
}

EXAMPLE(prefetch_to_missing_device, "memory.invalid-location", "64") {
  OBSERVE(cudaMemPrefetchAsync(managed_buffer(4096), 4096, TO_DEVICE(EITHER(64, 0))));
}

EXAMPLE(prefetch_on_kepler, "memory.unsupported", "ConcurrentManagedAccess", "simulate=k80") {
  char* values = managed_buffer(4096);
  int can_prefetch = 1;
  REPAIR(SETUP(cudaDeviceGetAttribute(&can_prefetch, cudaDevAttrConcurrentManagedAccess, 0)));
  OBSERVE(can_prefetch ? cudaMemPrefetchAsync(values, 4096, TO_DEVICE(0)) : cudaSuccess);
}

EXAMPLE(attach_part_of_allocation, "memory.partial-attach", "1024 4096") {
  OBSERVE(cudaStreamAttachMemAsync(new_stream(), managed_buffer(4096), EITHER(1024, 0), cudaMemAttachSingle));
}

EXAMPLE(range_attribute_into_bool, "memory.invalid-attribute", "dataSize \\b4\\b") {
  int read_mostly;
  const size_t size = EITHER(sizeof(bool), sizeof(int));
  OBSERVE(cudaMemRangeGetAttribute(&read_mostly, size, cudaMemRangeAttributeReadMostly, managed_buffer(4096), 4096));
}

EXAMPLE(pool_default_destroyed, "memory.invalid-pool", "default") {
  cudaMemPool_t pool;
  SETUP(cudaDeviceGetDefaultMemPool(&pool, 0));
  OBSERVE(EITHER(cudaMemPoolDestroy(pool), cudaMemPoolTrimTo(pool, 0)));
}

EXAMPLE(pool_without_type, "memory.pool-properties", "allocType cudaMemAllocationTypePinned") {
  cudaMemPoolProps properties{};
  REPAIR(properties.allocType = cudaMemAllocationTypePinned);
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool;
  OBSERVE(cudaMemPoolCreate(&pool, &properties));
}

EXAMPLE(ipc_of_managed_memory, "memory.cannot-export", "managed cudaMalloc\\b") {
  cudaIpcMemHandle_t handle;
  OBSERVE(cudaIpcGetMemHandle(&handle, EITHER(managed_buffer(4096), device_buffer(4096))));
}

// Starts a process that exports a buffer and keeps it until this one ends. Returns the socket that the handle comes
// through.
static int start_exporter() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) std::exit(2);
  const bool child = fork() == 0;
  close(ends[child ? 0 : 1]);
  if (!child) return ends[0];
  cudaIpcMemHandle_t handle;
  SETUP(cudaIpcGetMemHandle(&handle, device_buffer(4096)));
  write(ends[1], &handle, sizeof handle);
  read(ends[1], &handle, 1);
  std::exit(0);
}

EXAMPLE(ipc_handle_cut_short, "memory.cannot-import", "64 process", "unproven") {
  cudaIpcMemHandle_t handle{};
  read(start_exporter(), &handle, EITHER(sizeof(void*), sizeof handle));
  void* shared;
  OBSERVE(cudaIpcOpenMemHandle(&shared, handle, cudaIpcMemLazyEnablePeerAccess));
}
