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
  std::vector<DumpedLane> lanes;
};

struct DumpedModule {
  Bytes loaded;    // a cubin, with the addresses at which it was loaded
  Bytes original;  // empty where the dump lacks it
};

struct CoreDump {
  static constexpr std::uint32_t kTrap = UINT32_MAX;  // the debugger has no number for it

  std::uint32_t exception = 0;  // in the debugger's numbers
  std::optional<Address> faulting_instruction;
  int architecture = 0;
  // Those with the first one's exception, instruction and grid, in order. A warp can end before its store is refused,
  // and these are then unmarked ones that stand just past that instruction.
  std::vector<DumpedWarp> warps;
  bool warps_are_marked = false;

  struct Grid {
    Address entry = 0;
    Dim3 shape;
    Dim3 block;
    Bytes parameters;
  };
  std::vector<Grid> grids;  // that of the warps; with no warp, all that were running
  std::vector<DumpedModule> modules;
};

// Throws InputError for what is no core dump, is damaged, or holds no fault.
CoreDump read_core_dump(Bytes bytes);

}  // namespace cuwhy
