// The tables of a GPU's core dump, as far as they lead to the warps that faulted. The bytes must outlive the result.
#pragma once

#include "binaries/dump/machine_code.hpp"
#include "binaries/elf_file.hpp"

namespace cuwhy {

struct DumpedLane {
  Dim3 thread;
  Address counter = 0;
  std::vector<Address> returns;  // innermost first
  ThreadRegisters registers;
};

struct DumpedWarp {
  Dim3 block;
  std::uint32_t shared_bytes = 0;  // of its block, with what the driver reserves; 0 where the dump does not say
  std::vector<DumpedLane> lanes;
};

struct CoreDump {
  std::uint32_t exception = 0;  // in the debugger's numbers
  std::optional<Address> faulting_instruction;
  int architecture = 0;
  // Those with the first one's exception, instruction and grid, in order. None where they had ended.
  std::vector<DumpedWarp> warps;

  struct Grid {
    Address entry = 0;
    Dim3 shape;
    Dim3 block;
    Bytes parameters;
  };
  std::vector<Grid> grids;     // that of the warps; with no warp, all that were running
  std::vector<Bytes> modules;  // cubins, with the addresses at which they were loaded
};

// Throws InputError for what is no core dump, is damaged, or holds no fault.
CoreDump read_core_dump(Bytes bytes);

}  // namespace cuwhy
