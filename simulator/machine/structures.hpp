// Structures of the runtime whose layout is the same in every version that has them.
#pragma once

#include <array>

#include "model/shapes.hpp"

namespace cuwhy {

struct CopyParameters {  // cudaMemcpy3DParms
  struct End {
    Address array = 0;
    Extent position;
    PitchedPointer pointer;
  };

  End from;
  End to;
  Extent extent;
  int direction = cudaMemcpyDefault;
};

struct FillParameters {  // cudaMemsetParams
  Address address = 0;
  std::uint64_t pitch = 0;
  std::uint32_t value = 0;
  std::uint32_t element_bytes = 0;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
};

struct KernelParameters {  // cudaKernelNodeParams
  Address function = 0;
  Dim3 grid;
  Dim3 block;
  std::uint32_t shared_bytes = 0;
  Address arguments = 0;
  Address extra = 0;
};

struct HostParameters {  // cudaHostNodeParams
  Address function = 0;
  Address data = 0;
};

struct Location {  // cudaMemLocation
  int type = cudaMemLocationTypeInvalid;
  int id = 0;
};

struct PoolProperties {  // cudaMemPoolProps
  int allocation_type = 0;
  int handle_types = 0;
  Location location;
  std::array<std::uint64_t, 9> rest{};
};

struct AllocationParameters {  // cudaMemAllocNodeParams
  PoolProperties pool;
  Address access = 0;
  std::uint64_t access_count = 0;
  std::uint64_t size = 0;
  Address address = 0;
};

// The part of a stream's or a kernel node's attribute that is used: a cudaAccessPolicyWindow is the largest.
using AttributeValue = std::array<std::uint64_t, 4>;

}  // namespace cuwhy
