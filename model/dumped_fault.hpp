// What a GPU's core dump says of a fault. Whatever is empty, the dump does not prove.
#pragma once

#include "model/incident.hpp"

namespace cuwhy {

struct DumpedFault {
  enum class Kind : std::uint8_t { Access, Assert, Trap, StackOverflow, Other };
  // Stack is local memory at a fixed distance from the stack pointer.
  enum class Space : std::uint8_t { Global, Generic, Shared, Local, Stack };

  // The instruction that faulted.
  struct Access {
    Incident::Action action = Incident::Action::Read;
    Space space = Space::Global;
    std::uint32_t bytes = 0;
  };

  // One that may have made the fault.
  struct Thread {
    Dim3 block;
    Dim3 thread;
    std::optional<Address> address;  // that it gave that instruction; in shared memory, from the block's first byte
  };

  Kind kind = Kind::Other;
  cudaError error = cudaSuccess;  // that a wait would have given
  LaunchFacts launch;             // with no origin
  bool has_grid = false;          // else it had ended, and `launch` has no shape and only the sizes of its arguments
  std::uint64_t static_shared_bytes = 0;
  std::vector<Site> frames;  // as Incident has them
  std::optional<Access> access;
  std::vector<Thread> threads;          // in the order of their blocks, and of their places in those
  bool threads_are_marked = false;      // by the GPU; else the marked ones had ended, and these are their neighbours
  std::string condition;                // of an assert
  std::vector<MemoryObject> variables;  // the __device__ ones of the kernel's module
};

}  // namespace cuwhy
