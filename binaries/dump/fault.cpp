#include "binaries/dump/fault.hpp"

#include <algorithm>

#include "binaries/dump/core_dump.hpp"
#include "binaries/dump/loaded_cubin.hpp"

namespace cuwhy {
namespace {

using Kind = DumpedFault::Kind;

struct Exception {
  std::uint32_t number;
  Kind kind;
  cudaError error;
};

constexpr auto kExceptions = std::to_array<Exception>({
    {1, Kind::Access, cudaErrorIllegalAddress},
    {2, Kind::StackOverflow, cudaErrorIllegalAddress},
    {3, Kind::Other, cudaErrorHardwareStackError},
    {4, Kind::Other, cudaErrorIllegalInstruction},
    {5, Kind::Access, cudaErrorIllegalAddress},
    {6, Kind::Access, cudaErrorMisalignedAddress},
    {7, Kind::Access, cudaErrorInvalidAddressSpace},
    {8, Kind::Other, cudaErrorInvalidPc},
    {9, Kind::Other, cudaErrorHardwareStackError},
    {10, Kind::Access, cudaErrorIllegalAddress},
    {11, Kind::Access, cudaErrorMisalignedAddress},
    {12, Kind::Assert, cudaErrorAssert},
    {14, Kind::Access, cudaErrorIllegalAddress},
    {17, Kind::Access, cudaErrorIllegalAddress},
    {21, Kind::Other, cudaErrorTensorMemoryLeak},
    {23, Kind::Other, cudaErrorInvalidPc},
    {24, Kind::Other, cudaErrorInvalidPc},
    {26, Kind::Other, cudaErrorIllegalInstruction},
    {27, Kind::Other, cudaErrorIllegalInstruction},
    {30, Kind::Access, cudaErrorIllegalAddress},
    {35, Kind::StackOverflow, cudaErrorIllegalAddress},
    {CoreDump::kTrap, Kind::Trap, cudaErrorLaunchFailure},
});

std::optional<LoadedCode> code_at(const CoreDump& dump, Address address) {
  return LoadedCode::at(address, dump.modules, dump.architecture);
}

// Null where the grid had ended, or where nothing tells which it was.
const CoreDump::Grid* grid_of(const CoreDump& dump, const std::optional<LoadedCode>& code) {
  const auto runs_it = [&](const CoreDump::Grid& grid) {
    return !dump.warps.empty() || (code && code->offset_of(grid.entry) == 0);
  };
  return std::ranges::count_if(dump.grids, runs_it) == 1 ? &*std::ranges::find_if(dump.grids, runs_it) : nullptr;
}

void read_launch(const CoreDump& dump, DumpedFault& fault) {
  const auto code = dump.faulting_instruction ? code_at(dump, *dump.faulting_instruction) : std::nullopt;
  const CoreDump::Grid* grid = grid_of(dump, code);
  if (!grid && !code) throw InputError("it does not tell which kernel faulted");
  const auto entry = code_at(dump, grid ? grid->entry : *dump.faulting_instruction - code->offset());
  if (!entry) throw InputError("it lacks the kernel's code");
  LaunchFacts& launch = fault.launch;
  launch.kernel = entry->frames().back().function;
  fault.has_grid = grid != nullptr;
  if (grid) std::tie(launch.grid, launch.block) = std::pair(grid->shape, grid->block);
  fault.variables = entry->variables();
  const auto kernels = kernels_in(entry->cubin(), dump.architecture);
  const auto kernel = kernels.find(launch.kernel);
  if (kernel == kernels.end()) return;
  fault.static_shared_bytes = kernel->second.static_shared_bytes;
  constexpr std::size_t kMostParameterBytes = 32 << 10;
  const std::vector<unsigned char> zeros(kMostParameterBytes);
  const Bytes parameters = grid ? grid->parameters : Bytes(zeros);
  ReadingLimit limit(parameters.size());
  for (std::size_t index = 0; index < kernel->second.parameter_sizes.size(); ++index) {
    const std::size_t offset = kernel->second.parameter_offsets[index], size = kernel->second.parameter_sizes[index];
    if (offset + size > parameters.size()) return launch.arguments.clear();
    limit.count(size);
    const Bytes value = parameters.subspan(offset, size);
    launch.arguments.emplace_back(value.begin(), value.end());
  }
}

// The arguments of __assertfail are in registers from the fourth on: the condition, the file and the line.
void read_assert(const LoadedCode& call, DumpedFault& fault, std::vector<Site>& frames) {
  constexpr unsigned kCondition = 4, kFile = 6, kLine = 8;
  fault.condition = call.text_in(kCondition).value_or("");
  const std::optional<std::string> file = call.text_in(kFile);
  const std::optional<Literal> line = call.machine_code().literal_in(kLine, call.offset());
  if (frames.front().file.empty() && file && line && !line->bank)
    frames.front() = {frames.front().function, *file, static_cast<int>(line->value)};
}

bool is_cudas_own(const Site& site) {
  return site.function.empty() || site.function.starts_with("__assert") ||
         (site.function.starts_with("__") && site.file.empty());
}

void read_frames(const CoreDump& dump, DumpedFault& fault) {
  std::vector<Address> places;
  const DumpedLane* lane = dump.warps.empty() ? nullptr : &dump.warps.front().lanes.front();
  // A thread runs on after a bad access, so its own place tells nothing.
  if (dump.faulting_instruction) places.push_back(*dump.faulting_instruction);
  // After an assert or a trap it stands at the next instruction.
  const Address past = fault.kind == Kind::Assert || fault.kind == Kind::Trap ? kInstructionBytes : 0;
  if (lane && places.empty() && fault.kind != Kind::Access) places.push_back(lane->counter - past);
  if (lane && !places.empty()) {
    for (const Address back : lane->returns) {
      if (back) places.push_back(back - kInstructionBytes);
    }
  }
  places.erase(std::unique(places.begin(), places.end()), places.end());
  for (const Address place : places) {
    const std::optional<LoadedCode> code = code_at(dump, place);
    std::vector<Site> frames = code ? code->frames() : std::vector<Site>{};
    if (frames.empty() || is_cudas_own(frames.back())) continue;
    if (fault.kind == Kind::Assert && fault.frames.empty()) read_assert(*code, fault, frames);
    fault.frames.insert(fault.frames.end(), frames.begin(), frames.end());
  }
}

void read_threads(const CoreDump& dump, DumpedFault& fault) {
  // From sm_90 on, shared memory starts with the driver's part, and its addresses also number the block in its cluster.
  constexpr Address kSharedBits = 0xffffff;
  const Address reserved = dump.architecture >= 90 ? 1024 : 0;
  const auto code = dump.faulting_instruction ? code_at(dump, *dump.faulting_instruction) : std::nullopt;
  const MachineCode machine = code ? code->machine_code() : MachineCode({}, 0);
  const std::uint64_t at = code ? code->offset() : 0;
  if (machine.is_trap(at) && fault.kind != Kind::Assert)
    std::tie(fault.kind, fault.error) = std::pair{Kind::Trap, cudaErrorLaunchFailure};
  // The GPU calls a sound access an illegal instruction where its wild address lands in a special window.
  const std::optional<DumpedFault::Access> access = machine.access_at(at);
  if (fault.error == cudaErrorIllegalInstruction && access && access->space == DumpedFault::Space::Generic)
    fault.kind = Kind::Access;
  if (fault.kind == Kind::Access) fault.access = access;
  // That is shared or local memory, and the address is in a window onto one of them.
  constexpr std::uint32_t kOutOfRange = 5;
  const bool is_usable =
      fault.access && (fault.access->space != DumpedFault::Space::Generic || dump.exception != kOutOfRange);
  fault.threads_are_marked = dump.warps_are_marked;
  std::map<Address, bool> kept;  // by the place where a thread stands
  for (const DumpedWarp& warp : dump.warps) {
    for (const DumpedLane& lane : warp.lanes) {
      constexpr std::size_t kMostPlaces = 64;
      if (is_usable && !kept.contains(lane.counter) && kept.size() < kMostPlaces)
        kept[lane.counter] = machine.keeps_address(at, code->offset_of(lane.counter));
      const bool is_kept = kept.contains(lane.counter) && kept[lane.counter];
      std::optional<Address> address = is_kept ? machine.address_at(at, lane.registers) : std::nullopt;
      if (!address && (!dump.warps_are_marked || (is_kept && !lane.registers.predicates.empty()))) continue;
      if (address && fault.access->space == DumpedFault::Space::Shared) address = (*address & kSharedBits) - reserved;
      fault.threads.push_back({warp.block, lane.thread, address});
    }
  }
}

}  // namespace

DumpedFault fault_in_dump(Bytes bytes) {
  const CoreDump dump = read_core_dump(bytes);
  const auto* known = std::ranges::find(kExceptions, dump.exception, &Exception::number);
  DumpedFault fault{.error = cudaErrorLaunchFailure};
  if (known != kExceptions.end()) fault = {known->kind, known->error};
  read_launch(dump, fault);
  read_threads(dump, fault);
  read_frames(dump, fault);
  return fault;
}

}  // namespace cuwhy
