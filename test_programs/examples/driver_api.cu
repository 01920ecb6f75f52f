// What only the driver API has: cuInit, contexts, modules and virtual memory. Then its twins of the runtime's calls.
// FLAGS: -lcuda
// TOOLKITS: 13.0
#include <cuda.h>

#include <string>
#include <thread>

inline const char* name_of(cudaError_t error) { return cudaGetErrorName(error); }

inline const char* name_of(CUresult result) {
  const char* name = "cudaSuccess";
  if (result) cuGetErrorName(result, &name);
  return name;
}

#define NAME_OF_RESULT name_of
#include "example.h"

namespace {

constexpr size_t kGranule = 2 << 20;

CUcontext new_context() {
  CUcontext context;
  SETUP(cuInit(0));
  SETUP(cuCtxCreate(&context, nullptr, 0, 0));
  return context;
}

CUdeviceptr allocation(size_t bytes) {
  CUdeviceptr pointer;
  SETUP(cuMemAlloc(&pointer, bytes));
  return pointer;
}

std::string ptx(const std::string& version = "7.8", const std::string& target = "sm_70",
                const std::string& store = "st") {
  return ".version " + version + "\n.target " + target + "\n.address_size 64\n" +
         ".visible .entry _Z4markPi(.param .u64 out) {\n.reg .b64 %p;\nld.param.u64 %p, [out];\n" + store +
         ".u32 [%p], 1;\nret;\n}\n";
}

CUmodule new_module() {
  CUmodule module;
  SETUP(cuModuleLoadData(&module, ptx().c_str()));
  return module;
}

CUfunction mark_in(CUmodule module) {
  CUfunction kernel;
  SETUP(cuModuleGetFunction(&kernel, module, "_Z4markPi"));
  return kernel;
}

CUmemAllocationProp on_device() {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  return properties;
}

CUmemGenericAllocationHandle physical(size_t bytes) {
  const CUmemAllocationProp properties = on_device();
  CUmemGenericAllocationHandle handle;
  SETUP(cuMemCreate(&handle, bytes, &properties, 0));
  return handle;
}

CUdeviceptr reserved(size_t bytes) {
  CUdeviceptr start;
  SETUP(cuMemAddressReserve(&start, bytes, 0, 0, 0));
  return start;
}

}  // namespace

EXAMPLE(init_with_a_device, "driver.init-flags", "Flags.is.1 cuInit\\(0\\)") { OBSERVE(cuInit(EITHER(1, 0))); }

EXAMPLE(no_init, "driver.not-initialised", "cuDeviceGet cuInit\\(0\\)") {
  REPAIR(SETUP(cuInit(0)));
  CUdevice device;
  OBSERVE(cuDeviceGet(&device, 0));
}

EXAMPLE(nowhere_for_the_pointer, "driver.null-argument", "dptr null") {
  new_context();
  CUdeviceptr pointer;
  OBSERVE(cuMemAlloc(EITHER(nullptr, &pointer), 64));
}

EXAMPLE(allocation_of_nothing, "driver.bad-allocation", "bytesize.is.0") {
  new_context();
  CUdeviceptr pointer;
  OBSERVE(cuMemAlloc(&pointer, EITHER(0, 64)));
}

EXAMPLE(pitch_for_single_bytes, "driver.bad-allocation", "ElementSizeBytes.is.1 pass.4") {
  new_context();
  CUdeviceptr pointer;
  size_t pitch;
  OBSERVE(cuMemAllocPitch(&pointer, &pitch, 640, 480, EITHER(1, 4)));
}

EXAMPLE(memory_type_left_out, "driver.memory-type", "srcMemoryType never.set") {
  new_context();
  CUDA_MEMCPY2D copy{};
  REPAIR(copy.srcMemoryType = CU_MEMORYTYPE_HOST);
  copy.srcHost = host_buffer(640);
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = allocation(640);
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = 64;
  copy.Height = 10;
  OBSERVE(cuMemcpy2D(&copy));
}

EXAMPLE(array_of_rgb, "driver.array-format", "NumChannels.is.3 NumChannels=4") {
  new_context();
  const CUDA_ARRAY_DESCRIPTOR shape{64, 64, CU_AD_FORMAT_FLOAT, EITHER(3U, 4U)};
  CUarray array;
  OBSERVE(cuArrayCreate(&array, &shape));
}

EXAMPLE(shape_of_too_many, "driver.block-shape", "4096 1024") {
  new_context();
  OBSERVE(cuFuncSetBlockShape(mark_in(new_module()), 64, EITHER(64, 16), 1));
}

EXAMPLE(no_such_attribute, "driver.unknown-value", "attrib.is.-1 CUfunction_attribute") {
  new_context();
  const auto attribute = EITHER(CUfunction_attribute(-1), CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  int threads;
  OBSERVE(cuFuncGetAttribute(&threads, attribute, mark_in(new_module())));
}

EXAMPLE(range_of_host_memory, "driver.not-cuda-memory", "host.memory cuPointerGetAttributes") {
  new_context();
  const CUdeviceptr pointer = EITHER(reinterpret_cast<CUdeviceptr>(host_buffer(64)), allocation(64));
  size_t size;
  OBSERVE(cuMemGetAddressRange(nullptr, &size, pointer));
}

EXAMPLE(physical_memory_past_the_gpu, "driver.memory-full", "cuMemCreate 1.TiB|1024.GiB free") {
  new_context();
  const CUmemAllocationProp properties = on_device();
  CUmemGenericAllocationHandle handle;
  OBSERVE(cuMemCreate(&handle, EITHER(1ULL << 40, 1ULL << 30), &properties, 0));
}

EXAMPLE(context_of_another_thread, "context.missing", "thread cuCtxCreate cuCtxSetCurrent") {
  const CUcontext context = new_context();
  std::thread([&] {
    REPAIR(SETUP(cuCtxSetCurrent(context)));
    CUdeviceptr pointer;
    OBSERVE(cuMemAlloc(&pointer, 64));
  }).join();
}

EXAMPLE(context_popped, "context.missing", "cuCtxPopCurrent cuCtxPushCurrent") {
  CUcontext context = new_context();
  SETUP(cuCtxPopCurrent(&context));
  REPAIR(SETUP(cuCtxPushCurrent(context)));
  OBSERVE(cuCtxSynchronize());
}

EXAMPLE(context_only_retained, "context.missing", "cuDevicePrimaryCtxRetain cuCtxSetCurrent") {
  CUcontext context;
  SETUP(cuInit(0));
  SETUP(cuDevicePrimaryCtxRetain(&context, 0));
  REPAIR(SETUP(cuCtxSetCurrent(context)));
  CUstream stream;
  OBSERVE(cuStreamCreate(&stream, 0));
}

EXAMPLE(context_of_the_runtime, "context.missing", "no.current.context") {
  SETUP(cuInit(0));
  REPAIR(SETUP(cudaSetDevice(0)));
  CUdeviceptr pointer;
  OBSERVE(cuMemAlloc(&pointer, 64));
}

EXAMPLE(context_destroyed_elsewhere, "context.destroyed", "cuCtxDestroy thread.2") {
  const CUcontext context = new_context();
  MISTAKE(std::thread([&] { SETUP(cuCtxDestroy(context)); }).join());
  CUdeviceptr pointer;
  OBSERVE(cuMemAlloc(&pointer, 64));
}

EXAMPLE(primary_context_destroyed, "context.wrong-handle", "primary cuDevicePrimaryCtxRelease") {
  CUcontext context;
  SETUP(cuInit(0));
  SETUP(cuDevicePrimaryCtxRetain(&context, 0));
  MISTAKE(OBSERVE(cuCtxDestroy(context)));
  REPAIR(OBSERVE(cuDevicePrimaryCtxRelease(0)));
}

EXAMPLE(released_twice, "context.not-retained", "device.0 last.release") {
  CUcontext context;
  SETUP(cuInit(0));
  SETUP(cuDevicePrimaryCtxRetain(&context, 0));
  MISTAKE(SETUP(cuDevicePrimaryCtxRelease(0)));
  OBSERVE(cuDevicePrimaryCtxRelease(0));
}

EXAMPLE(event_of_the_first_context, "context.foreign-event", "event#1 different.contexts cuCtxCreate") {
  new_context();
  CUevent event;
  SETUP(cuEventCreate(&event, 0));
  MISTAKE(new_context());
  OBSERVE(cuEventRecord(event, nullptr));
}

EXAMPLE(file_not_there, "module.unreadable-file", "kernels\\.ptx No.such.file") {
  new_context();
  CUmodule module;
  MISTAKE(OBSERVE(cuModuleLoad(&module, "kernels.ptx")));
  REPAIR(OBSERVE(cuModuleLoadData(&module, ptx().c_str())));
}

EXAMPLE(two_ways_to_wait, "context.bad-flags", "0x5 CU_CTX_SCHED_SPIN") {
  CUcontext context;
  SETUP(cuInit(0));
  OBSERVE(cuCtxCreate(&context, nullptr, EITHER(CU_CTX_SCHED_SPIN, 0) | CU_CTX_SCHED_BLOCKING_SYNC, 0));
}

EXAMPLE(driver_call_after_reset, "context.destroyed", "cudaDeviceReset cuDevicePrimaryCtxRetain") {
  device_buffer(64);
  SETUP(cudaDeviceReset());
  CUcontext context;
  REPAIR(SETUP(cuDevicePrimaryCtxRetain(&context, 0)));
  CUdeviceptr pointer;
  OBSERVE(cuMemAlloc(&pointer, 64));
}

EXAMPLE(name_for_an_image, "module.wrong-image", "kernels\\.ptx cuModuleLoad\\b") {
  new_context();
  CUmodule module;
  OBSERVE(cuModuleLoadData(&module, EITHER("kernels.ptx", ptx().c_str())));
}

EXAMPLE(source_for_an_image, "module.wrong-image", "source nvrtcCompileProgram") {
  new_context();
  CUmodule module;
  OBSERVE(cuModuleLoadData(&module, EITHER("__global__ void mark(int* out) { *out = 1; }", ptx().c_str())));
}

EXAMPLE(ptx_of_a_later_toolkit, "module.ptx-newer-than-driver", "PTX.12\\.4 13\\.0") {
  new_context();
  CUmodule module;
  OBSERVE(cuModuleLoadData(&module, ptx(EITHER("12.4", "7.8")).c_str()));
}

EXAMPLE(ptx_for_a_later_gpu, "module.no-code-for-gpu", "sm_100 compute_90") {
  new_context();
  CUmodule module;
  OBSERVE(cuModuleLoadData(&module, ptx("8.8", EITHER("sm_100", "sm_90")).c_str()));
}

EXAMPLE(misspelt_instruction, "module.invalid-ptx", "line.7 store ptxas") {
  new_context();
  CUmodule module;
  OBSERVE(cuModuleLoadData(&module, ptx("7.8", "sm_70", EITHER("store", "st")).c_str()));
}

EXAMPLE(module_never_loaded, "module.bad-handle", "module.is.null cuModuleLoadData") {
  new_context();
  const CUmodule module = EITHER(nullptr, new_module());
  CUfunction kernel;
  OBSERVE(cuModuleGetFunction(&kernel, module, "_Z4markPi"));
}

EXAMPLE(mangled_name, "module.name-not-found", "_Z4markPi extern") {
  new_context();
  CUfunction kernel;
  OBSERVE(cuModuleGetFunction(&kernel, new_module(), EITHER("mark", "_Z4markPi")));
}

EXAMPLE(kernel_of_the_first_context, "module.of-another-context", "mark cuCtxPushCurrent") {
  new_context();
  const CUfunction kernel = mark_in(new_module());
  MISTAKE(new_context());
  CUdeviceptr out = allocation(4);
  void* arguments[] = {&out};
  OBSERVE(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
}

EXAMPLE(properties_only_zeroed, "virtual.bad-properties", "prop\\.type PINNED") {
  new_context();
  const CUmemAllocationProp properties = EITHER(CUmemAllocationProp{}, on_device());
  CUmemGenericAllocationHandle handle;
  OBSERVE(cuMemCreate(&handle, kGranule, &properties, 0));
}

EXAMPLE(size_not_rounded, "virtual.not-a-granule", "3000000 4194304") {
  new_context();
  const CUmemAllocationProp properties = on_device();
  CUmemGenericAllocationHandle handle;
  OBSERVE(cuMemCreate(&handle, EITHER(3000000, 2 * kGranule), &properties, 0));
}

EXAMPLE(mapped_over_a_mapping, "virtual.bad-range", "mapped.already cuMemUnmap") {
  new_context();
  const CUdeviceptr start = reserved(2 * kGranule);
  SETUP(cuMemMap(start, kGranule, 0, physical(kGranule), 0));
  OBSERVE(cuMemMap(EITHER(start, start + kGranule), kGranule, 0, physical(kGranule), 0));
}

EXAMPLE(access_never_set, "virtual.no-access", "cuMemSetAccess READWRITE") {
  new_context();
  const CUdeviceptr start = reserved(kGranule);
  SETUP(cuMemMap(start, kGranule, 0, physical(kGranule), 0));
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  REPAIR(SETUP(cuMemSetAccess(start, kGranule, &access, 1)));
  OBSERVE(cuMemsetD8(start, 0, 64));
}

EXAMPLE(fill_counts_bytes, "copy.exceeds-allocation", "N.is.the.size.in.bytes N=250") {
  new_context();
  OBSERVE(cuMemsetD32(allocation(1000), 0, EITHER(1000, 250)));
}

EXAMPLE(copy_past_the_runtimes_memory, "copy.exceeds-allocation", "ByteCount=1000 cudaMalloc") {
  const auto from = reinterpret_cast<CUdeviceptr>(device_buffer(1000));
  OBSERVE(cuMemcpyDtoH(host_buffer(4000), from, EITHER(4000, 1000)));
}

EXAMPLE(freed_by_both_apis, "memory.already-released", "cudaFree cuMemAlloc") {
  new_context();
  const CUdeviceptr pointer = allocation(64);
  MISTAKE(SETUP(cudaFree(reinterpret_cast<void*>(pointer))));
  OBSERVE(cuMemFree(pointer));
}

EXAMPLE(free_inside_an_allocation, "memory.interior-pointer", "\\b8.bytes cuMemAlloc") {
  new_context();
  OBSERVE(cuMemFree(allocation(1000) + EITHER(8, 0)));
}

EXAMPLE(negative_size, "memory.negative-size", "bytesize.is.negative") {
  new_context();
  CUdeviceptr pointer;
  OBSERVE(cuMemAlloc(&pointer, EITHER(-8, 8)));
}

EXAMPLE(block_of_too_many, "launch.block-too-large", "mark 4096 1024") {
  new_context();
  CUdeviceptr out = allocation(4);
  void* arguments[] = {&out};
  OBSERVE(cuLaunchKernel(mark_in(new_module()), 1, 1, 1, 64, EITHER(64, 16), 1, 0, nullptr, arguments, nullptr));
}

EXAMPLE(time_of_untimed_events, "event.timing-disabled", "CU_EVENT_DISABLE_TIMING") {
  new_context();
  CUevent event;
  SETUP(cuEventCreate(&event, EITHER(CU_EVENT_DISABLE_TIMING, CU_EVENT_DEFAULT)));
  SETUP(cuEventRecord(event, nullptr));
  SETUP(cuEventSynchronize(event));
  float time;
  OBSERVE(cuEventElapsedTime(&time, event, event));
}

EXAMPLE(loaded_kernel_writes_to_null, "kernel.null-pointer", "mark") {
  new_context();
  CUdeviceptr out = EITHER(0, allocation(4));
  void* arguments[] = {&out};
  SETUP(cuLaunchKernel(mark_in(new_module()), 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  OBSERVE(cuCtxSynchronize());
}

EXAMPLE(version_older_than_target, "module.invalid-ptx", "7\\.0 sm_90 7\\.8") {
  new_context();
  CUmodule module;
  OBSERVE(cuModuleLoadData(&module, ptx(EITHER("7.0", "7.8"), "sm_90").c_str()));
}

EXAMPLE(copy_past_a_modules_variable, "copy.exceeds-allocation", "2880 360") {
  new_context();
  CUmodule module;
  SETUP(cuModuleLoadData(&module, (ptx() + ".visible .global .align 4 .b8 palette[360];\n").c_str()));
  CUdeviceptr palette;
  size_t bytes;
  SETUP(cuModuleGetGlobal(&palette, &bytes, module, "palette"));
  OBSERVE(cuMemcpyHtoD(palette, host_buffer(2880), EITHER(2880, bytes)));
}

EXAMPLE(freed_after_its_context, "memory.already-released", "cuCtxDestroy.last") {
  const CUcontext context = new_context();
  const CUdeviceptr frame = allocation(65536);
  MISTAKE(SETUP(cuCtxDestroy(context)));
  OBSERVE(cuMemFree(frame));
}
