// Calls of the driver with valid arguments, for the generators that vary what goes on around them.
#pragma once

#include "driver_generator.h"

static void CUDA_CB host_function(void*) {}
static void CUDA_CB stream_callback(CUstream, CUresult, void*) {}

// What the calls work on, all of the context that is current when it is made. Each "spare" is there to be released,
// and each "made" takes a result.
struct Workbench {
  CUstream stream = nullptr;
  CUevent event = nullptr;

  const std::string ptx = ptx_heading() + ".global .u32 total;\n.visible .entry tick() {\nret;\n}\n";
  const CUDA_ARRAY_DESCRIPTOR row{64, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  char* pageable = static_cast<char*>(std::aligned_alloc(4096, 2 * 4096));
  CUdeviceptr device = 0;
  void* pinned = nullptr;
  CUarray array = nullptr;
  CUevent finished = nullptr;
  CUmodule module = nullptr;
  CUfunction tick = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CUmemoryPool pool = nullptr;

  CUdeviceptr spare_device = 0, made_device = 0, made_pooled = 0;
  void *spare_pinned = nullptr, *made_pinned = nullptr, *made_registered = nullptr;
  CUarray spare_array = nullptr, made_array = nullptr;
  CUstream spare_stream = nullptr, made_stream = nullptr;
  CUevent spare_event = nullptr, made_event = nullptr;
  CUmodule made_module = nullptr;
  CUgraphExec made_executable = nullptr;

  Workbench() {
    SETUP(cuMemAlloc(&device, 4096));
    SETUP(cuMemAllocHost(&pinned, 4096));
    SETUP(cuArrayCreate(&array, &row));
    SETUP(cuEventCreate(&finished, 0));
    SETUP(cuEventRecord(finished, nullptr));
    SETUP(cuDeviceGetDefaultMemPool(&pool, 0));
    SETUP(cuModuleLoadData(&module, ptx.c_str()));
    SETUP(cuModuleGetFunction(&tick, module, "tick"));
    tidy();
    SETUP(cuStreamBeginCapture(spare_stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    SETUP(cuMemsetD8Async(device, 0, 64, spare_stream));
    SETUP(cuStreamEndCapture(spare_stream, &graph));
    SETUP(cuGraphInstantiateWithFlags(&executable, graph, 0));
    SETUP(cuCtxSynchronize());
  }

  // Releases what a call made and replaces what it released. No capture may be open.
  void tidy() {
    release(made_device, cuMemFree);
    made_pooled = 0;  // left to the pool: it may belong to a graph that never ran
    release(made_pinned, cuMemFreeHost);
    release(made_registered, cuMemHostUnregister);
    release(made_array, cuArrayDestroy);
    release(made_stream, cuStreamDestroy);
    release(made_event, cuEventDestroy);
    release(made_module, cuModuleUnload);
    release(made_executable, cuGraphExecDestroy);
    if (!spare_device) SETUP(cuMemAlloc(&spare_device, 64));
    if (!spare_pinned) SETUP(cuMemAllocHost(&spare_pinned, 64));
    if (!spare_array) SETUP(cuArrayCreate(&spare_array, &row));
    if (!spare_stream) SETUP(cuStreamCreate(&spare_stream, 0));
    if (!spare_event) SETUP(cuEventCreate(&spare_event, 0));
  }

  template <class Handle, class Release>
  static CUresult release(Handle& handle, Release function) {
    const CUresult error = handle ? function(handle) : CUDA_SUCCESS;
    if (error == CUDA_SUCCESS) handle = Handle{};
    return error;
  }

  CUresult register_page() {
    const CUresult error = cuMemHostRegister(pageable + 4096, 4096, 0);
    if (error == CUDA_SUCCESS) made_registered = pageable + 4096;
    return error;
  }

  template <class Copy>
  Copy rows() const {
    Copy copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = pinned;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = device;
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes = 16;
    copy.Height = 4;
    return copy;
  }

  CUDA_MEMCPY3D volume() const {
    auto copy = rows<CUDA_MEMCPY3D>();
    copy.srcHeight = copy.dstHeight = 4;
    copy.Depth = 2;
    return copy;
  }
};

using BenchCall = CUresult (*)(Workbench& bench);

#define BENCH_CALL(...) [](Workbench& w) -> CUresult { __VA_ARGS__; }

// clang-format off
inline const std::vector<BenchCall> kStreamCalls{
    BENCH_CALL(return cuLaunchKernel(w.tick, 1, 1, 1, 1, 1, 1, 0, w.stream, nullptr, nullptr)),
    BENCH_CALL(return cuLaunchCooperativeKernel(w.tick, 1, 1, 1, 1, 1, 1, 0, w.stream, nullptr)),
    BENCH_CALL(const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, w.stream}; return cuLaunchKernelEx(&config, w.tick, nullptr, nullptr)),
    BENCH_CALL(return cuLaunchHostFunc(w.stream, host_function, nullptr)),
    BENCH_CALL(return cuStreamAddCallback(w.stream, stream_callback, nullptr, 0)),
    BENCH_CALL(return cuMemcpyAsync(w.device, address_of(w.pinned), 64, w.stream)),
    BENCH_CALL(return cuMemcpyHtoDAsync(w.device, w.pinned, 64, w.stream)),
    BENCH_CALL(return cuMemcpyHtoDAsync(w.device, w.pinned, 0, w.stream)),
    BENCH_CALL(return cuMemcpyDtoHAsync(w.pageable, w.device, 64, w.stream)),
    BENCH_CALL(return cuMemcpyDtoDAsync(w.device + 64, w.device, 64, w.stream)),
    BENCH_CALL(const auto copy = w.rows<CUDA_MEMCPY2D>(); return cuMemcpy2DAsync(&copy, w.stream)),
    BENCH_CALL(const auto copy = w.volume(); return cuMemcpy3DAsync(&copy, w.stream)),
    BENCH_CALL(return cuMemsetD8Async(w.device, 0, 64, w.stream)),
    BENCH_CALL(return cuMemsetD32Async(w.device, 0, 0, w.stream)),
    BENCH_CALL(return cuMemsetD2D16Async(w.device, 16, 0, 4, 4, w.stream)),
    BENCH_CALL(return cuMemAllocAsync(&w.made_pooled, 64, w.stream)),
    BENCH_CALL(return cuMemAllocFromPoolAsync(&w.made_pooled, 64, w.pool, w.stream)),
    BENCH_CALL(return cuGraphLaunch(w.executable, w.stream)),
    BENCH_CALL(return cuStreamSynchronize(w.stream)),
    BENCH_CALL(return cuStreamQuery(w.stream)),
    BENCH_CALL(unsigned flags; return cuStreamGetFlags(w.stream, &flags)),
    BENCH_CALL(int priority; return cuStreamGetPriority(w.stream, &priority)),
    BENCH_CALL(CUstreamCaptureStatus status; return cuStreamIsCapturing(w.stream, &status)),
};

inline const std::vector<BenchCall> kEventCalls{
    BENCH_CALL(return cuEventRecord(w.event, w.stream)),
    BENCH_CALL(return cuEventRecordWithFlags(w.event, w.stream, CU_EVENT_RECORD_DEFAULT)),
    BENCH_CALL(return cuEventRecordWithFlags(w.event, w.stream, CU_EVENT_RECORD_EXTERNAL)),
    BENCH_CALL(return cuStreamWaitEvent(w.stream, w.event, CU_EVENT_WAIT_DEFAULT)),
    BENCH_CALL(return cuStreamWaitEvent(w.stream, w.event, CU_EVENT_WAIT_EXTERNAL)),
    BENCH_CALL(return cuEventQuery(w.event)),
    BENCH_CALL(return cuEventSynchronize(w.event)),
    BENCH_CALL(float ms; return cuEventElapsedTime(&ms, w.finished, w.event)),
    BENCH_CALL(float ms; return cuEventElapsedTime(&ms, w.event, w.finished)),
};

inline const std::vector<BenchCall> kOtherCalls{
    BENCH_CALL(return cuCtxSynchronize()),
    BENCH_CALL(return cuMemcpy(w.device, address_of(w.pinned), 64)),
    BENCH_CALL(return cuMemcpyHtoD(w.device, w.pinned, 64)),
    BENCH_CALL(return cuMemcpyHtoD(w.device, w.pinned, 0)),
    BENCH_CALL(return cuMemcpyDtoH(w.pageable, w.device, 64)),
    BENCH_CALL(return cuMemcpyDtoD(w.device + 64, w.device, 64)),
    BENCH_CALL(return cuMemcpyHtoA(w.array, 0, w.pinned, 64)),
    BENCH_CALL(return cuMemcpyAtoD(w.device, w.array, 0, 64)),
    BENCH_CALL(const auto copy = w.rows<CUDA_MEMCPY2D>(); return cuMemcpy2D(&copy)),
    BENCH_CALL(const auto copy = w.volume(); return cuMemcpy3D(&copy)),
    BENCH_CALL(return cuMemsetD8(w.device, 0, 64)),
    BENCH_CALL(return cuMemsetD2D32(w.device, 16, 0, 2, 4)),
    BENCH_CALL(return cuMemAlloc(&w.made_device, 64)),
    BENCH_CALL(size_t pitch; return cuMemAllocPitch(&w.made_device, &pitch, 16, 4, 4)),
    BENCH_CALL(return cuMemAllocManaged(&w.made_device, 64, CU_MEM_ATTACH_GLOBAL)),
    BENCH_CALL(return cuMemAllocHost(&w.made_pinned, 64)),
    BENCH_CALL(return cuMemHostAlloc(&w.made_pinned, 64, CU_MEMHOSTALLOC_DEVICEMAP)),
    BENCH_CALL(return w.register_page()),
    BENCH_CALL(return cuArrayCreate(&w.made_array, &w.row)),
    BENCH_CALL(return cuMemFree(0)),
    BENCH_CALL(return w.release(w.spare_device, cuMemFree)),
    BENCH_CALL(return w.release(w.spare_pinned, cuMemFreeHost)),
    BENCH_CALL(return w.release(w.spare_array, cuArrayDestroy)),
    BENCH_CALL(return w.release(w.spare_stream, cuStreamDestroy)),
    BENCH_CALL(return w.release(w.spare_event, cuEventDestroy)),
    BENCH_CALL(return cuStreamCreate(&w.made_stream, 0)),
    BENCH_CALL(return cuEventCreate(&w.made_event, 0)),
    BENCH_CALL(return cuModuleLoadData(&w.made_module, w.ptx.c_str())),
    BENCH_CALL(return cuGraphInstantiateWithFlags(&w.made_executable, w.graph, 0)),
    BENCH_CALL(CUfunction kernel; return cuModuleGetFunction(&kernel, w.module, "tick")),
    BENCH_CALL(CUdeviceptr start; return cuModuleGetGlobal(&start, nullptr, w.module, "total")),
    BENCH_CALL(int value; return cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, w.tick)),
    BENCH_CALL(return cuFuncSetAttribute(w.tick, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024)),
    BENCH_CALL(int blocks; return cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, w.tick, 32, 0)),
    BENCH_CALL(size_t free, total; return cuMemGetInfo(&free, &total)),
    BENCH_CALL(size_t size; return cuMemGetAddressRange(nullptr, &size, w.device)),
    BENCH_CALL(unsigned type; return cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, w.device)),
    BENCH_CALL(CUdeviceptr alias; return cuMemHostGetDevicePointer(&alias, w.pinned, 0)),
    BENCH_CALL(unsigned flags; return cuMemHostGetFlags(&flags, w.pinned)),
    BENCH_CALL(CUDA_ARRAY_DESCRIPTOR shape; return cuArrayGetDescriptor(&shape, w.array)),
    BENCH_CALL(return cuMemPoolTrimTo(w.pool, 1 << 30)),
    BENCH_CALL(size_t value; return cuCtxGetLimit(&value, CU_LIMIT_STACK_SIZE)),
    BENCH_CALL(return cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1024)),
    BENCH_CALL(return cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_NONE)),
    BENCH_CALL(int least, greatest; return cuCtxGetStreamPriorityRange(&least, &greatest)),
    BENCH_CALL(CUdevice device; return cuCtxGetDevice(&device)),
    BENCH_CALL(unsigned flags; return cuCtxGetFlags(&flags)),
    BENCH_CALL(unsigned version; return cuCtxGetApiVersion(nullptr, &version)),
    BENCH_CALL(CUcontext context; return cuCtxGetCurrent(&context)),
    BENCH_CALL(int value; return cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0)),
};
// clang-format on
