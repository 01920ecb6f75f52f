// Calls of every kind with valid arguments, for the generators that vary what goes on around them.
#pragma once

#include <cuda_runtime.h>

#include <cstdlib>
#include <vector>

static __global__ void tick() {}
static __device__ char symbol[256];
static void CUDART_CB host_function(void*) {}
static void CUDART_CB stream_callback(cudaStream_t, cudaError_t, void*) {}

// What the calls work on. Each "spare" is there to be released, and each "made" takes a result.
struct Workbench {
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;

  cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned char>();
  char* device = nullptr;
  char* pinned = nullptr;
  char* managed = nullptr;
  char* pageable = static_cast<char*>(std::aligned_alloc(4096, 3 * 4096));
  cudaArray_t array = nullptr;
  cudaEvent_t finished = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaMemPool_t pool = nullptr;
  cudaResourceDesc resource{};
  cudaTextureDesc sampling{};

  void* spare_device = nullptr;
  void* spare_pinned = nullptr;
  void* spare_registered = nullptr;
  cudaArray_t spare_array = nullptr;
  cudaStream_t spare_stream = nullptr;
  cudaEvent_t spare_event = nullptr;
  cudaGraphExec_t spare_executable = nullptr;
  cudaTextureObject_t spare_texture = 0;

  void* made_device = nullptr;
  void* made_pooled = nullptr;
  void* made_pinned = nullptr;
  void* made_registered = nullptr;
  cudaArray_t made_array = nullptr;
  cudaMipmappedArray_t made_mipmap = nullptr;
  cudaStream_t made_stream = nullptr;
  cudaEvent_t made_event = nullptr;
  cudaGraph_t made_graph = nullptr;
  cudaGraphExec_t made_executable = nullptr;
  cudaTextureObject_t made_texture = 0;

  Workbench() {
    cudaMalloc(&device, 4096);
    cudaMallocHost(&pinned, 4096);
    cudaMallocManaged(&managed, 4096);
    cudaMallocArray(&array, &format, 16, 16);
    cudaEventCreate(&finished);
    cudaEventRecord(finished);
    cudaDeviceGetDefaultMemPool(&pool, 0);
    resource.res.array.array = array;
    cudaGraphNode_t node;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddEmptyNode(&node, graph, nullptr, 0);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    cudaMemcpyToSymbol(symbol, pinned, 1);
    tick<<<1, 1>>>();
    tidy();
  }

  // Releases what a call made and replaces what it released. No capture may be open.
  void tidy() {
    release(made_device, cudaFree);
    made_pooled = nullptr;  // left to the pool: it may belong to a graph that never ran
    release(made_pinned, cudaFreeHost);
    release(made_registered, cudaHostUnregister);
    release(made_array, cudaFreeArray);
    release(made_mipmap, cudaFreeMipmappedArray);
    release(made_stream, cudaStreamDestroy);
    release(made_event, cudaEventDestroy);
    release(made_graph, cudaGraphDestroy);
    release(made_executable, cudaGraphExecDestroy);
    release(made_texture, cudaDestroyTextureObject);
    if (!spare_device) cudaMalloc(&spare_device, 64);
    if (!spare_pinned) cudaMallocHost(&spare_pinned, 64);
    if (!spare_registered) cudaHostRegister(spare_registered = pageable + 4096, 4096, 0);
    if (!spare_array) cudaMallocArray(&spare_array, &format, 4, 4);
    if (!spare_stream) cudaStreamCreate(&spare_stream);
    if (!spare_event) cudaEventCreate(&spare_event);
    if (!spare_executable) cudaGraphInstantiateWithFlags(&spare_executable, graph, 0);
    if (!spare_texture) cudaCreateTextureObject(&spare_texture, &resource, &sampling, nullptr);
  }

  template <class Handle, class Release>
  static cudaError_t release(Handle& handle, Release function) {
    const cudaError_t error = handle ? function(handle) : cudaSuccess;
    if (error == cudaSuccess) handle = Handle{};
    return error;
  }

  cudaMemcpy3DParms volume() const {
    cudaMemcpy3DParms copy{};
    copy.srcPtr = {pinned, 16, 16, 4};
    copy.dstPtr = {device, 16, 16, 4};
    copy.extent = {16, 4, 2};
    copy.kind = cudaMemcpyHostToDevice;
    return copy;
  }
};

struct BenchCall {
  cudaError_t (*run)(Workbench& bench);
};

#define BENCH_CALL(...)                              \
  BenchCall {                                        \
    [](Workbench& w) -> cudaError_t { __VA_ARGS__; } \
  }

inline cudaError_t prefetch(Workbench& w) {
#if CUDART_VERSION >= 13000
  return cudaMemPrefetchAsync(w.managed, 64, {cudaMemLocationTypeDevice, 0}, 0, w.stream);
#else
  return cudaMemPrefetchAsync(w.managed, 64, 0, w.stream);
#endif
}

inline cudaError_t advise(Workbench& w) {
#if CUDART_VERSION >= 13000
  return cudaMemAdvise(w.managed, 64, cudaMemAdviseUnsetReadMostly, {cudaMemLocationTypeDevice, 0});
#else
  return cudaMemAdvise(w.managed, 64, cudaMemAdviseUnsetReadMostly, 0);
#endif
}

inline cudaError_t launch_with_config(Workbench& w) {
  const cudaLaunchConfig_t config{1, 1, 0, w.stream, nullptr, 0};
  return cudaLaunchKernelExC(&config, reinterpret_cast<void*>(tick), nullptr);
}

// clang-format off
inline const std::vector<BenchCall> kStreamCalls{
    BENCH_CALL(return cudaLaunchKernel(reinterpret_cast<void*>(tick), 1, 1, nullptr, 0, w.stream)),
    BENCH_CALL(return cudaLaunchCooperativeKernel(reinterpret_cast<void*>(tick), 1, 1, nullptr, 0, w.stream)),
    BENCH_CALL(return launch_with_config(w)),
    BENCH_CALL(return cudaLaunchHostFunc(w.stream, host_function, nullptr)),
    BENCH_CALL(return cudaStreamAddCallback(w.stream, stream_callback, nullptr, 0)),
    BENCH_CALL(return cudaMemcpyAsync(w.device, w.pinned, 64, cudaMemcpyHostToDevice, w.stream)),
    BENCH_CALL(return cudaMemcpyAsync(w.pageable, w.device, 64, cudaMemcpyDeviceToHost, w.stream)),
    BENCH_CALL(return cudaMemcpyAsync(w.pageable, w.pinned, 64, cudaMemcpyHostToHost, w.stream)),
    BENCH_CALL(return cudaMemcpyAsync(w.device, w.pinned, 0, cudaMemcpyHostToDevice, w.stream)),
    BENCH_CALL(return cudaMemcpy2DAsync(w.device, 16, w.pinned, 16, 8, 4, cudaMemcpyHostToDevice, w.stream)),
    BENCH_CALL(return cudaMemcpy2DAsync(w.device, 16, w.pinned, 16, 8, 0, cudaMemcpyHostToDevice, w.stream)),
    BENCH_CALL(const auto copy = w.volume(); return cudaMemcpy3DAsync(&copy, w.stream)),
    BENCH_CALL(return cudaMemcpyPeerAsync(w.device, 0, w.device + 64, 0, 64, w.stream)),
    BENCH_CALL(return cudaMemcpyToSymbolAsync(symbol, w.pinned, 64, 0, cudaMemcpyHostToDevice, w.stream)),
    BENCH_CALL(return cudaMemcpyFromSymbolAsync(w.pinned, symbol, 64, 0, cudaMemcpyDeviceToHost, w.stream)),
    BENCH_CALL(return cudaMemcpy2DToArrayAsync(w.array, 0, 0, w.pinned, 16, 16, 4, cudaMemcpyHostToDevice, w.stream)),
    BENCH_CALL(return cudaMemcpy2DFromArrayAsync(w.pinned, 16, w.array, 0, 0, 16, 4, cudaMemcpyDeviceToHost, w.stream)),
    BENCH_CALL(return cudaMemcpyToArrayAsync(w.array, 0, 0, w.pinned, 16, cudaMemcpyHostToDevice, w.stream)),
    BENCH_CALL(return cudaMemsetAsync(w.device, 0, 64, w.stream)),
    BENCH_CALL(return cudaMemsetAsync(w.device, 0, 0, w.stream)),
    BENCH_CALL(return cudaMemset2DAsync(w.device, 16, 0, 8, 4, w.stream)),
    BENCH_CALL(return cudaMemset3DAsync({w.device, 16, 16, 4}, 0, {16, 4, 2}, w.stream)),
    BENCH_CALL(return cudaMallocAsync(&w.made_pooled, 64, w.stream)),
    BENCH_CALL(return cudaMallocFromPoolAsync(&w.made_pooled, 64, w.pool, w.stream)),
    BENCH_CALL(return prefetch(w)),
    BENCH_CALL(return cudaStreamAttachMemAsync(w.stream, w.managed, 0, cudaMemAttachGlobal)),
    BENCH_CALL(return cudaGraphLaunch(w.executable, w.stream)),
    BENCH_CALL(return cudaGraphUpload(w.executable, w.stream)),
    BENCH_CALL(return cudaStreamSynchronize(w.stream)),
    BENCH_CALL(return cudaStreamQuery(w.stream)),
    BENCH_CALL(unsigned flags; return cudaStreamGetFlags(w.stream, &flags)),
    BENCH_CALL(int priority; return cudaStreamGetPriority(w.stream, &priority)),
#if CUDART_VERSION >= 12000
    BENCH_CALL(unsigned long long id; return cudaStreamGetId(w.stream, &id)),
#endif
#if CUDART_VERSION >= 12080
    BENCH_CALL(int device; return cudaStreamGetDevice(w.stream, &device)),
#endif
    BENCH_CALL(cudaStreamAttrValue value; return cudaStreamGetAttribute(w.stream, cudaStreamAttributeAccessPolicyWindow, &value)),
    BENCH_CALL(cudaStreamAttrValue value{}; return cudaStreamSetAttribute(w.stream, cudaStreamAttributeAccessPolicyWindow, &value)),
    BENCH_CALL(cudaStreamCaptureStatus status; return cudaStreamIsCapturing(w.stream, &status)),
    BENCH_CALL(cudaStreamCaptureStatus status; unsigned long long id; return cudaStreamGetCaptureInfo(w.stream, &status, &id)),
};

inline const std::vector<BenchCall> kEventCalls{
    BENCH_CALL(return cudaEventRecord(w.event, w.stream)),
    BENCH_CALL(return cudaEventRecordWithFlags(w.event, w.stream, cudaEventRecordDefault)),
    BENCH_CALL(return cudaEventRecordWithFlags(w.event, w.stream, cudaEventRecordExternal)),
    BENCH_CALL(return cudaStreamWaitEvent(w.stream, w.event, cudaEventWaitDefault)),
    BENCH_CALL(return cudaStreamWaitEvent(w.stream, w.event, cudaEventWaitExternal)),
    BENCH_CALL(return cudaEventQuery(w.event)),
    BENCH_CALL(return cudaEventSynchronize(w.event)),
    BENCH_CALL(float ms; return cudaEventElapsedTime(&ms, w.finished, w.event)),
    BENCH_CALL(float ms; return cudaEventElapsedTime(&ms, w.event, w.finished)),
};

inline const std::vector<BenchCall> kOtherCalls{
    BENCH_CALL(return cudaDeviceSynchronize()),
    BENCH_CALL(return cudaMemcpy(w.device, w.pinned, 64, cudaMemcpyHostToDevice)),
    BENCH_CALL(return cudaMemcpy(w.pageable, w.device, 64, cudaMemcpyDeviceToHost)),
    BENCH_CALL(return cudaMemcpy(w.device + 64, w.device, 64, cudaMemcpyDeviceToDevice)),
    BENCH_CALL(return cudaMemcpy(w.pageable, w.pinned, 64, cudaMemcpyHostToHost)),
    BENCH_CALL(return cudaMemcpy(w.device, w.pinned, 0, cudaMemcpyHostToDevice)),
    BENCH_CALL(return cudaMemcpy2D(w.device, 16, w.pinned, 16, 8, 4, cudaMemcpyHostToDevice)),
    BENCH_CALL(const auto copy = w.volume(); return cudaMemcpy3D(&copy)),
    BENCH_CALL(return cudaMemcpyPeer(w.device, 0, w.device + 64, 0, 64)),
    BENCH_CALL(return cudaMemcpyToSymbol(symbol, w.pinned, 64)),
    BENCH_CALL(return cudaMemcpyFromSymbol(w.pinned, symbol, 64)),
    BENCH_CALL(return cudaMemcpy2DToArray(w.array, 0, 0, w.pinned, 16, 16, 4, cudaMemcpyHostToDevice)),
    BENCH_CALL(return cudaMemset(w.device, 0, 64)),
    BENCH_CALL(return cudaMemset2D(w.device, 16, 0, 8, 4)),
    BENCH_CALL(return cudaMemset3D({w.device, 16, 16, 4}, 0, {16, 4, 2})),
    BENCH_CALL(return cudaMalloc(&w.made_device, 64)),
    BENCH_CALL(return cudaMalloc(&w.made_device, 0)),
    BENCH_CALL(size_t pitch; return cudaMallocPitch(&w.made_device, &pitch, 16, 4)),
    BENCH_CALL(cudaPitchedPtr made{}; const auto error = cudaMalloc3D(&made, {16, 4, 2}); w.made_device = made.ptr; return error),
    BENCH_CALL(return cudaMallocManaged(&w.made_device, 64)),
    BENCH_CALL(return cudaMallocHost(&w.made_pinned, 64)),
    BENCH_CALL(return cudaHostAlloc(&w.made_pinned, 64, cudaHostAllocMapped)),
    BENCH_CALL(const auto error = cudaHostRegister(w.pageable + 8192, 4096, 0); if (!error) w.made_registered = w.pageable + 8192; return error),
    BENCH_CALL(return cudaMallocArray(&w.made_array, &w.format, 4, 4)),
    BENCH_CALL(return cudaMalloc3DArray(&w.made_array, &w.format, {4, 4, 4})),
    BENCH_CALL(return cudaMallocMipmappedArray(&w.made_mipmap, &w.format, {4, 4, 0}, 2)),
    BENCH_CALL(return cudaFree(nullptr)),
    BENCH_CALL(return cudaFreeHost(nullptr)),
    BENCH_CALL(return w.release(w.spare_device, cudaFree)),
    BENCH_CALL(return w.release(w.spare_pinned, cudaFreeHost)),
    BENCH_CALL(return w.release(w.spare_registered, cudaHostUnregister)),
    BENCH_CALL(return w.release(w.spare_array, cudaFreeArray)),
    BENCH_CALL(return w.release(w.spare_stream, cudaStreamDestroy)),
    BENCH_CALL(return w.release(w.spare_event, cudaEventDestroy)),
    BENCH_CALL(return w.release(w.spare_executable, cudaGraphExecDestroy)),
    BENCH_CALL(return w.release(w.spare_texture, cudaDestroyTextureObject)),
    BENCH_CALL(return cudaCreateTextureObject(&w.made_texture, &w.resource, &w.sampling, nullptr)),
    BENCH_CALL(return cudaStreamCreate(&w.made_stream)),
    BENCH_CALL(return cudaEventCreate(&w.made_event)),
    BENCH_CALL(return cudaGraphCreate(&w.made_graph, 0)),
    BENCH_CALL(return cudaGraphClone(&w.made_graph, w.graph)),
    BENCH_CALL(return cudaGraphInstantiateWithFlags(&w.made_executable, w.graph, 0)),
    BENCH_CALL(return advise(w)),
    BENCH_CALL(size_t free, total; return cudaMemGetInfo(&free, &total)),
    BENCH_CALL(return cudaMemPoolTrimTo(w.pool, 1 << 30)),
    BENCH_CALL(unsigned long long value; return cudaMemPoolGetAttribute(w.pool, cudaMemPoolAttrReleaseThreshold, &value)),
    BENCH_CALL(return cudaDeviceGraphMemTrim(0)),
    BENCH_CALL(cudaPointerAttributes attributes; return cudaPointerGetAttributes(&attributes, w.device)),
    BENCH_CALL(void* pointer; return cudaHostGetDevicePointer(&pointer, w.pinned, 0)),
    BENCH_CALL(void* pointer; return cudaGetSymbolAddress(&pointer, symbol)),
    BENCH_CALL(cudaFuncAttributes attributes; return cudaFuncGetAttributes(&attributes, tick)),
    BENCH_CALL(return cudaFuncSetAttribute(tick, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024)),
    BENCH_CALL(cudaIpcMemHandle_t handle; return cudaIpcGetMemHandle(&handle, w.device)),
    BENCH_CALL(size_t value; return cudaDeviceGetLimit(&value, cudaLimitStackSize)),
    BENCH_CALL(return cudaDeviceSetLimit(cudaLimitStackSize, 1024)),
    BENCH_CALL(return cudaDeviceSetCacheConfig(cudaFuncCachePreferNone)),
    BENCH_CALL(return cudaCtxResetPersistingL2Cache()),
    BENCH_CALL(return cudaSetDevice(0)),
    BENCH_CALL(return cudaSetDeviceFlags(0)),
    BENCH_CALL(int device; return cudaGetDevice(&device)),
    BENCH_CALL(int count; return cudaGetDeviceCount(&count)),
    BENCH_CALL(int value; return cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0)),
    BENCH_CALL(cudaDeviceProp properties; return cudaGetDeviceProperties(&properties, 0)),
};
// clang-format on
