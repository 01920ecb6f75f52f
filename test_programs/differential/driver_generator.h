// What the generators of the driver API share. All leave out handles that were destroyed, and host pointers to no
// memory: the driver reads through both.
#pragma once

#include <cuda.h>

#include <string>
#include <vector>

#include "generator.h"

inline CUcontext primary_context() {
  CUcontext context = nullptr;
  SETUP(cuInit(0));
  SETUP(cuDevicePrimaryCtxRetain(&context, 0));
  SETUP(cuCtxSetCurrent(context));
  return context;
}

inline CUresult create_context(CUcontext* context, unsigned flags, CUdevice device) {
#if CUDA_VERSION >= 13000
  return cuCtxCreate(context, nullptr, flags, device);
#else
  return cuCtxCreate(context, flags, device);
#endif
}

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline char* pointer_to(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

inline std::string ptx_heading(const std::string& version = "7.8", const std::string& target = "sm_70") {
  return ".version " + version + "\n.target " + target + "\n.address_size 64\n";
}

inline CUmemPoolProps pool_properties() {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  return properties;
}

class DriverCalls {
 protected:
  explicit DriverCalls(Generator& generator) : g(generator) {}

  template <class Pointer>
  Pointer or_null(Pointer pointer, unsigned chance = 8) {
    return g.percent(chance) ? Pointer{} : pointer;
  }

  template <class List>
  auto any_of(const List& list) {
    return list[g.below(list.size())];
  }

  CUdevice device() { return g.percent(75) ? 0 : g.one_of({-1, -2, 8, 64, 1000}); }
  size_t negative() { return static_cast<size_t>(-static_cast<long>(g.between(1 << 22, 1U << 31))); }

  Generator& g;
};
