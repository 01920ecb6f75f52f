// The GPUs that are built in. What a row lacks comes from its compute capability.
#include "simulator/profiles.hpp"
#include "simulator/profiles/capabilities.hpp"

namespace cuwhy {
namespace {

struct Model {
  std::string_view id;
  std::string_view name;
  int capability;
  std::uint64_t memory;
  std::string_view source;
  std::string_view attributes;
  bool measured = false;
  std::uint64_t context_memory = 0;
};

constexpr std::uint64_t kMiB = 1 << 20;

constexpr Model kModels[] = {
    {"geforce-9800m-gs", "GeForce 9800M GS", 11, 1073741824, "a published deviceQuery output (CUDA 5.0)",
     "MultiProcessorCount=8 ClockRate=1325000 MemoryClockRate=799000 GlobalMemoryBusWidth=256 KernelExecTimeout=1 "
     "CanMapHostMemory=1"},
    {"tesla-c1060", "Tesla C1060", 13, 4294770688, "a published deviceQuery output (CUDA 2.3)",
     "MultiProcessorCount=30 ClockRate=1300000"},
    {"tesla-c2050", "Tesla C2050", 20, 3072 * kMiB,
     "a published deviceQuery output of the Tesla M2070, the same chip; 3 GiB is model-labelled",
     "MultiProcessorCount=14 ClockRate=1147000 GlobalMemoryBusWidth=384 L2CacheSize=786432"},
    {"k80", "Tesla K80", 37, 11996954624, "a published deviceQuery output (CUDA 9.1); one of the card's two GPUs",
     "MultiProcessorCount=13 ClockRate=824000 MemoryClockRate=2505000 GlobalMemoryBusWidth=384 L2CacheSize=1572864"},
    {"gtx-1050", "GeForce GTX 1050", 61, 4238737408, "a published deviceQuery output (CUDA 10.0)",
     "MultiProcessorCount=5 ClockRate=1493000 MemoryClockRate=3504000 GlobalMemoryBusWidth=128 L2CacheSize=524288 "
     "KernelExecTimeout=1"},
    {"v100", "Tesla V100-SXM2-16GB", 70, 16945512448, "a published deviceQuery output (CUDA 9.0)",
     "MultiProcessorCount=80 ClockRate=1530000 MemoryClockRate=877000 GlobalMemoryBusWidth=4096 L2CacheSize=6291456"},
    {"t4", "Tesla T4", 75, 15843721216, "a published deviceQuery output (CUDA 10.0)",
     "MultiProcessorCount=40 ClockRate=1590000 MemoryClockRate=5001000 GlobalMemoryBusWidth=256 L2CacheSize=4194304"},
    {"a100", "NVIDIA A100-PCIE-40GB", 80, 42405855232, "a published deviceQuery output (CUDA 13.0)",
     "MultiProcessorCount=108 ClockRate=1410000 MemoryClockRate=1215000 GlobalMemoryBusWidth=5120 "
     "L2CacheSize=41943040"},
    {"rtx-3090", "NVIDIA GeForce RTX 3090", 86, 25447170048, "a published deviceQuery output (CUDA 11.8)",
     "MultiProcessorCount=82 ClockRate=1725000 MemoryClockRate=9751000 GlobalMemoryBusWidth=384 L2CacheSize=6291456"},
    {"rtx-4090", "NVIDIA GeForce RTX 4090", 89, 25250627584, "a published deviceQuery output (CUDA 11.8)",
     "MultiProcessorCount=128 ClockRate=2520000 MemoryClockRate=10501000 GlobalMemoryBusWidth=384 "
     "L2CacheSize=75497472"},
    {"h100", "NVIDIA H100 80GB HBM3", 90, 85017493504,
     "the GPU itself (driver 580.178); its context_memory is an H200's",
     "MultiProcessorCount=132 ClockRate=1980000 MemoryClockRate=2619000 GlobalMemoryBusWidth=5120 L2CacheSize=52428800 "
     "EccEnabled=1 AsyncEngineCount=3 MultiGpuBoardGroupID=0 SingleToDoublePrecisionPerfRatio=2 CanFlushRemoteWrites=0 "
     "MaxPersistingL2CacheSize=32768000 MaxAccessPolicyWindowSize=134217728 SparseCudaArraySupported=1 "
     "HostRegisterReadOnlySupported=1 TimelineSemaphoreInteropSupported=1 GPUDirectRDMASupported=1 "
     "GPUDirectRDMAFlushWritesOptions=1 GPUDirectRDMAWritesOrdering=100 MemoryPoolSupportedHandleTypes=9 "
     "DeferredMappingCudaArraySupported=1 MemSyncDomainCount=4 NumaConfig=0 NumaId=-1 MpsEnabled=0 HostNumaId=0 "
     "D3D12CigSupported=0 VulkanCigSupported=0 GpuPciDeviceId=590352606 GpuPciSubsystemId=381685982 "
     "HostNumaMemoryPoolsSupported=1 HostNumaMultinodeIpcSupported=0 HostMemoryPoolsSupported=1 "
     "OnlyPartialHostNativeAtomicSupported=0",
     true, 552402944},
    {"b200", "NVIDIA B200", 100, 182631 * kMiB, "a published output of PyTorch's get_device_properties",
     "MultiProcessorCount=148 L2CacheSize=132120576"},
    {"rtx-5090", "NVIDIA GeForce RTX 5090", 120, 33668857856, "a published deviceQuery output (CUDA 12.8)",
     "MultiProcessorCount=170 ClockRate=2407000 MemoryClockRate=14001000 GlobalMemoryBusWidth=512 "
     "L2CacheSize=100663296"},
};

}  // namespace

std::vector<Profile> builtin_profiles() {
  std::vector<Profile> profiles;
  for (const Model& model : kModels) {
    Device device{std::string(model.name), model.memory};
    set_capability(device, model.capability);
    set_attributes(device, model.attributes);
    complete_from_capability(device);
    const std::string source =
        std::string(model.source) + (model.measured ? "" : "; the rest from its compute capability");
    profiles.push_back({std::string(model.id), std::move(device), model.measured, source, model.context_memory});
  }
  return profiles;
}

}  // namespace cuwhy
