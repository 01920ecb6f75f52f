// Allocation, release and host registration.
#include <dlfcn.h>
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

EXAMPLE(malloc_leak_in_loop, "memory.exhausted", "memory\\.cu live loop.may.leak", "alone") {
  cudaError_t status = cudaSuccess;
  for (int turn = 0; turn < 40 && status == cudaSuccess; ++turn) {
    void* frame;
    OBSERVE(status = cudaMalloc(&frame, size_t{8} << 30));
    REPAIR(SETUP(cudaFree(frame)));
  }
}

void allocate(size_t bytes) {
  void* block = nullptr;
  OBSERVE(cudaMalloc(&block, bytes));
}

EXAMPLE(malloc_four_through_one_function, "memory.exhausted", "(in.allocate,.for.its.caller.*){3} ^(?!.*loop)",
        "alone") {
  size_t available = 0;
  size_t total = 0;
  SETUP(cudaMemGetInfo(&available, &total));
  const size_t bytes = total / 10 * EITHER(3, 2);
  allocate(bytes);  // weights
  allocate(bytes);  // gradients
  allocate(bytes);  // momentum
  allocate(bytes);  // variance
}

__global__ void count_neighbours(size_t* count) { *count = 1000; }

EXAMPLE(malloc_count_of_refused_launch, "memory.exceeds-device", "launch.failed read.back ^(?!.*pieces)", "kernels") {
  size_t* counter = device_buffer<size_t>(1);
  size_t count = 0x2c5e91a340;  // what an earlier user left there
  SETUP(cudaMemcpy(counter, &count, sizeof count, cudaMemcpyHostToDevice));
  count_neighbours<<<1, EITHER(2048, 1)>>>(counter);
  SETUP(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
  allocate(count * sizeof(float));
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

EXAMPLE(ipc_handle_opened_at_home, "memory.cannot-import", "same.process") {
  void* memory = device_buffer(4096);
  cudaIpcMemHandle_t handle;
  SETUP(cudaIpcGetMemHandle(&handle, memory));
  OBSERVE(EITHER(cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess), cudaMemset(memory, 0, 4096)));
}

// As the driver's virtual-memory calls give it. They are looked up, so that this file links without the driver.
void* mapped_memory(size_t bytes) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto call = [&](const char* name, auto... arguments) {
    if (reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(driver, name))(arguments...) != 0) std::exit(2);
  };
  const int pinned_on_first_device[8] = {1, 0, 1, 0};
  const int first_device_may_write[] = {1, 0, 3};
  void* start = nullptr;
  size_t pages = 0;
  call("cuMemAddressReserve", &start, bytes, 0UL, 0UL, 0UL);
  call("cuMemCreate", &pages, bytes, pinned_on_first_device, 0UL);
  call("cuMemMap", start, bytes, 0UL, pages, 0UL);
  call("cuMemSetAccess", start, bytes, first_device_may_write, 1UL);
  return start;
}

EXAMPLE(ipc_of_mapped_memory, "memory.cannot-export", "cuMemMap cuMemExportToShareableHandle", "unproven") {
  void* memory = device_buffer(2 << 20);
  MISTAKE(memory = mapped_memory(2 << 20));
  cudaIpcMemHandle_t handle;
  OBSERVE(cudaIpcGetMemHandle(&handle, memory));
}
