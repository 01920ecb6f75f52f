// Prints what the runtime does, in words that are the same on any GPU of compute capability 9.0. Nothing that it
// prints depends on a kernel's results.
#include <cuda_profiler_api.h>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <thread>

#include "behaviour_graphs.h"
#include "behaviour_memory.h"

__global__ void plain(int* out, float scale) { *out = static_cast<int>(scale); }

__global__ void __launch_bounds__(128) tiled(float* out) {
  __shared__ float tile[2048];
  tile[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[2047 - threadIdx.x];
}

static int attribute(cudaDeviceAttr which) {
  int value = -99;
  OK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

static void devices() {
  struct {
    cudaDeviceProp p;
    uint64_t after = 42;
  } guarded;
  const cudaDeviceProp& p = guarded.p;
  OK(cudaGetDeviceProperties(&guarded.p, 0));
  SHOW(guarded.after, p.major, p.minor, p.warpSize, p.maxThreadsPerBlock, p.maxGridSize[0], p.maxThreadsDim[2]);
  SHOW(p.sharedMemPerBlock, p.sharedMemPerBlockOptin, p.reservedSharedMemPerBlock, p.regsPerMultiprocessor);
  SHOW(p.textureAlignment, p.texturePitchAlignment, p.maxTexture2DLinear[2], p.maxSurfaceCubemapLayered[1]);
  SHOW(p.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount),
       p.pciBusID == attribute(cudaDevAttrPciBusId));
  SHOW(p.l2CacheSize == attribute(cudaDevAttrL2CacheSize), p.maxBlocksPerMultiProcessor, p.managedMemory);
#if CUDART_VERSION >= 12000
  SHOW(p.memoryPoolsSupported, p.clusterLaunch, p.unifiedFunctionPointers, p.ipcEventSupported);
#endif
  char bus[32];
  int device = -1, version = 0, least = 9, greatest = 9, peer = 9;
  unsigned flags = 0;
  OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
  OK(cudaDeviceGetByPCIBusId(&device, bus));
  OK(cudaRuntimeGetVersion(&version));
  OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  OK(cudaDeviceCanAccessPeer(&peer, 0, 0));
  SHOW(strlen(bus), device, version == CUDART_VERSION, least, greatest, peer);
  OK(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  OK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  OK(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  for (const cudaLimit limit : {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize,
                                cudaLimitDevRuntimePendingLaunchCount, cudaLimitMaxL2FetchGranularity}) {
    size_t value = 0;
    OK(cudaDeviceGetLimit(&value, limit));
    SHOW(limit, value);
  }
  size_t heap = 0;
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
  OK(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize));
  SHOW(heap);
  OK(cudaProfilerStart());
  OK(cudaProfilerStop());
  for (const int code : {0, 1, 209, 700, 12345}) {
    printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
  }
}

static void describe(const void* kernel) {
  cudaFuncAttributes a;
  OK(cudaFuncGetAttributes(&a, kernel));
  SHOW(a.numRegs, a.sharedSizeBytes, a.localSizeBytes, a.constSizeBytes, a.maxThreadsPerBlock, a.ptxVersion,
       a.binaryVersion);
  SHOW(a.maxDynamicSharedSizeBytes, a.preferredShmemCarveout);
  for (const int threads : {32, 100, 1024}) {
    int bare = -1, with_shared = -1;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&bare, kernel, threads, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&with_shared, kernel, threads, 30000));
    SHOW(threads, bare, with_shared);
  }
  for (const int blocks : {1, 8}) {
    size_t available = 0;
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&available, kernel, blocks, 128));
    SHOW(blocks, available);
  }
}

static void kernels() {
  describe(reinterpret_cast<const void*>(plain));
  describe(reinterpret_cast<const void*>(tiled));
  OK(cudaFuncSetAttribute(tiled, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  describe(reinterpret_cast<const void*>(tiled));
  int grid = 0, block = 0;
  OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, plain));
  SHOW(grid / attribute(cudaDevAttrMultiProcessorCount), block);
  Buffer out(8192);
  plain<<<1, 1>>>(reinterpret_cast<int*>(out.data), 2);
  tiled<<<2, 128, 100000>>>(reinterpret_cast<float*>(out.data));
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
}

static void streams() {
  cudaStream_t stream;
  cudaEvent_t start, end;
  int priority = 0;
  unsigned flags = 0;
  OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  OK(cudaStreamGetPriority(stream, &priority));
  OK(cudaStreamGetFlags(stream, &flags));
  SHOW(priority, flags);
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  OK(cudaEventQuery(start));
  OK(cudaEventRecord(start, stream));
  static int order = 0;
  OK(cudaLaunchHostFunc(
      stream,
      [](void*) {
        order = order * 10 + 1;
        usleep(20000);
      },
      nullptr));
  OK(cudaStreamAddCallback(
      stream,
      [](cudaStream_t given, cudaError_t status, void* expected) {
        order = order * 10 + (given == expected && status == cudaSuccess ? 2 : 9);
      },
      stream, 0));
  OK(cudaEventRecord(end, stream));
  OK(cudaEventSynchronize(end));
  float milliseconds = 0;
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  SHOW(order, milliseconds >= 15);
  OK(cudaStreamQuery(stream));
  cudaStreamAttrValue value{};
  value.syncPolicy = cudaSyncPolicyYield;
  OK(cudaStreamSetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
  value = {};
  OK(cudaStreamGetAttribute(stream, cudaStreamAttributeSynchronizationPolicy, &value));
  cudaStreamCaptureMode first = cudaStreamCaptureModeRelaxed, second = cudaStreamCaptureModeGlobal;
  OK(cudaThreadExchangeStreamCaptureMode(&first));
  OK(cudaThreadExchangeStreamCaptureMode(&second));
  SHOW(value.syncPolicy, first, second);
  OK(cudaStreamDestroy(stream));
}

static void say(const char* what, cudaError_t error) { printf("%s: %s\n", what, cudaGetErrorName(error)); }

static void last_error_thrice() {
  say("peek", cudaPeekAtLastError());
  say("get", cudaGetLastError());
  say("get again", cudaGetLastError());
}

static void errors() {
  void* pointer = &pointer;
  say("too much", cudaMalloc(&pointer, size_t{1} << 50));
  SHOW(pointer == nullptr);
  OK(cudaFree(nullptr));
  std::thread([] { say("another thread", cudaGetLastError()); }).join();
  last_error_thrice();
  pointer = &pointer;
  size_t pitch = 7;
  say("too much", cudaMallocPitch(&pointer, &pitch, 1 << 20, 1 << 20));
  SHOW(pointer == nullptr, pitch);
  say("no such device", cudaSetDevice(99));
  say("reset", cudaDeviceReset());
  last_error_thrice();
}

static void reset() {
  size_t before = 0, during = 0, after = 0, total = 0;
  void* pointer = nullptr;
  int value = 5;
  OK(cudaMemcpyToSymbol(counter, &value, sizeof value));
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  OK(cudaMemGetInfo(&before, &total));
  OK(cudaMalloc(&pointer, 1 << 30));
  OK(cudaMemGetInfo(&during, &total));
  OK(cudaDeviceReset());
  OK(cudaMemGetInfo(&after, &total));
  OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  size_t stack = 0;
  OK(cudaDeviceGetLimit(&stack, cudaLimitStackSize));
  SHOW(before - during, after >= before, after <= total, value, stack);
}

template <class Work>
static int in_child(Work work) {
  fflush(stdout);
  if (const pid_t child = fork()) return child;
  work();
  fflush(stdout);
  _exit(0);
}

static void wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  SHOW(WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

static void start_up() {
  int count = -1, device = -1, version = 0;
  void* pointer = &pointer;
  say("before any call", cudaGetLastError());
  say("count", cudaGetDeviceCount(&count));
  last_error_thrice();
  say("device", cudaGetDevice(&device));
  say("allocate", cudaMalloc(&pointer, 8));
  say("runtime version", cudaRuntimeGetVersion(&version));
  say("driver version", cudaDriverGetVersion(&version));
  SHOW(count, device, pointer == nullptr);
  last_error_thrice();
}

// Each child starts CUDA for itself, but for the last two.
static void processes() {
  for (const char* visible : {"", "0", "1", "0,7", "0,0", "x,0"}) {
    printf("CUDA_VISIBLE_DEVICES=%s\n", visible);
    wait_for(in_child([&] {
      setenv("CUDA_VISIBLE_DEVICES", visible, 1);
      int count = -1;
      if (*visible) say("count", cudaGetDeviceCount(&count));
      if (!*visible) start_up();
      SHOW(count);
    }));
  }
  int ends[2];
  if (pipe(ends) != 0) abort();
  const pid_t importer = in_child([&] {
    cudaIpcMemHandle_t handle;
    void* shared = nullptr;
    if (read(ends[0], &handle, sizeof handle) != sizeof handle) abort();
    OK(cudaIpcOpenMemHandle(&shared, handle, cudaIpcMemLazyEnablePeerAccess));
    show_device("imported", shared, 1000);
    OK(cudaMemset(shared, 7, 500));
    OK(cudaDeviceSynchronize());
    OK(cudaIpcCloseMemHandle(shared));
  });
  const Buffer neighbour(100), exported(1000);
  cudaIpcMemHandle_t handle;
  OK(cudaIpcGetMemHandle(&handle, exported.data));
  OK(cudaDeviceSynchronize());
  fflush(stdout);
  if (write(ends[1], &handle, sizeof handle) != sizeof handle) abort();
  wait_for(importer);
  show_device("exported", exported.data, 1000);
  puts("after the parent has started");
  wait_for(in_child(start_up));
  puts("the host reads device memory");
  wait_for(in_child([&] { SHOW(*static_cast<volatile unsigned char*>(exported.data)); }));
}

static void mistakes() {
  errors();
  reset();
}

static void healthy() {
  for (const auto part : {devices, allocations, linear_copies, array_copies, fills, symbols, objects, managed_memory,
                          pools, kernels, streams, built_graph, captured_graph, graph_memory})
    part();
}

int main(int argc, char** argv) {
  const std::string part = argc > 1 ? argv[1] : "";
  if (part == "healthy") healthy();
  if (part == "mistakes") mistakes();
  if (part == "processes") processes();
}
