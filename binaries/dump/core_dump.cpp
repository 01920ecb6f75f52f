// The layout is that of cuda-gdb's cudacoredump.h. Newer drivers add members at the end of an entry.
#include "binaries/dump/core_dump.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "binaries/cubin.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kMostFaultedWarps = 1 << 14;
constexpr std::size_t kMostLanes = 32;
constexpr std::size_t kMostCalls = 64;

enum class Part : std::uint32_t {
  Registers = 5,
  OriginalImage = 6,
  Image = 7,
  Calls = 8,
  Devices = 9,
  Multiprocessors = 11,
  Grids = 12,
  Blocks = 13,
  Warps = 14,
  Lanes = 15,
  Predicates = 17,
  Parameters = 18,
  UniformRegisters = 19,
};

// One entry of a table, which other sections name as their parent.
struct Entry {
  std::uint32_t section = 0;
  std::uint32_t index = 0;
  Bytes bytes;

  template <class Value>
  Value at(std::size_t offset) const {
    if (offset + sizeof(Value) > bytes.size()) throw InputError("its tables have another layout than this cuwhy knows");
    return read_at<Value>(bytes, offset, "an entry");
  }
  // For a member that older drivers lack.
  template <class Value>
  Value later(std::size_t offset) const {
    return offset + sizeof(Value) <= bytes.size() ? at<Value>(offset) : Value{};
  }
};

class Tables {
 public:
  explicit Tables(Bytes bytes) : file_(bytes), limit_(bytes.size()) {
    if (file_.header().e_type != ET_CORE || file_.header().e_machine != kCubinMachine)
      throw InputError("it is not a GPU's core dump");
    for (std::uint32_t index = 0; index < file_.sections().size(); ++index) {
      const Elf64_Shdr& header = file_.sections()[index].header;
      sections_.emplace_back(Key{header.sh_type - SHT_LOUSER, header.sh_link, header.sh_info}, index);
    }
    std::ranges::sort(sections_);
  }

  Bytes contents(Part part, const Entry& parent) const {
    const std::optional<std::uint32_t> index = find(part, parent);
    return index ? file_.contents(file_.sections()[*index]) : Bytes();
  }

  std::vector<Entry> entries(Part part, const Entry& parent, std::size_t most = SIZE_MAX) {
    const std::optional<std::uint32_t> section = find(part, parent);
    const Bytes table = contents(part, parent);
    if (!section || table.empty()) return {};
    const std::uint64_t size = file_.sections()[*section].header.sh_entsize;
    if (size < sizeof(Address)) throw InputError("its tables have another layout than this cuwhy knows");
    std::vector<Entry> found;
    for (std::uint32_t index = 0; index < std::min(table.size() / size, most); ++index) {
      limit_.count(size);
      found.push_back({*section, index, table.subspan(index * size, size)});
    }
    return found;
  }

  std::vector<DumpedModule> modules() {
    std::vector<DumpedModule> found;
    for (const auto& [key, index] : sections_) {
      if (key[0] != static_cast<std::uint32_t>(Part::Image)) continue;
      found.push_back({file_.contents(file_.sections()[index]), contents(Part::OriginalImage, {key[1], key[2]})});
      limit_.count(found.back().loaded.size());
    }
    return found;
  }

 private:
  using Key = std::array<std::uint32_t, 3>;

  std::optional<std::uint32_t> find(Part part, const Entry& parent) const {
    const Key key{static_cast<std::uint32_t>(part), parent.section, parent.index};
    const auto found = std::ranges::lower_bound(sections_, std::pair(key, std::uint32_t{0}));
    return found != sections_.end() && found->first == key ? std::optional(found->second) : std::nullopt;
  }

  ElfFile file_;
  ReadingLimit limit_;
  std::vector<std::pair<Key, std::uint32_t>> sections_;
};

struct Fault {
  std::uint32_t exception = 0;
  std::optional<Address> instruction;

  bool operator==(const Fault&) const = default;
};

struct Faulted {
  std::uint64_t grid = 0;
  Fault fault;
  bool is_marked = false;
  DumpedWarp warp;

  auto order() const {
    const Dim3& thread = warp.lanes.front().thread;
    return std::tuple(!is_marked, grid, warp.block.z, warp.block.y, warp.block.x, thread.z, thread.y, thread.x);
  }
};

Fault fault_of(const Entry& multiprocessor) {
  return {multiprocessor.later<std::uint32_t>(8),
          multiprocessor.later<std::uint32_t>(12) ? std::optional(multiprocessor.at<Address>(16)) : std::nullopt};
}

// `nearby` is the fault of its multiprocessor.
std::optional<Faulted> fault_in(Tables& tables, const Entry& block, const Entry& warp, const Fault& nearby) {
  constexpr Address kFarthest = 16 * kInstructionBytes;
  const auto exception_of = [&](const Entry& lane) {
    const bool has_trapped =
        warp.at<std::uint32_t>(20) && (warp.at<std::uint32_t>(16) >> lane.at<std::uint8_t>(16) % kMostLanes & 1);
    const auto exception = lane.at<std::uint32_t>(32);
    return exception || !has_trapped ? exception : CoreDump::kTrap;
  };
  std::vector<Entry> lanes = tables.entries(Part::Lanes, warp, kMostLanes);
  Faulted faulted{block.at<std::uint64_t>(0), nearby, std::ranges::any_of(lanes, exception_of), {block.at<Dim3>(8)}};
  std::erase_if(lanes, [&](const Entry& lane) {
    return faulted.is_marked ? !exception_of(lane)
                             : !nearby.instruction || lane.at<Address>(0) - *nearby.instruction - 1 >= kFarthest;
  });
  if (lanes.empty()) return std::nullopt;
  if (faulted.is_marked) {
    faulted.fault = {exception_of(lanes.front()),
                     warp.at<std::uint32_t>(24) ? std::optional(warp.at<Address>(0)) : std::nullopt};
  }
  for (const Entry& lane : lanes) {
    DumpedLane& kept = faulted.warp.lanes.emplace_back(DumpedLane{lane.at<Dim3>(20), lane.at<Address>(0)});
    kept.registers = {tables.contents(Part::Registers, lane), tables.contents(Part::UniformRegisters, warp),
                      tables.contents(Part::Predicates, lane)};
    for (const Entry& call : tables.entries(Part::Calls, lane, kMostCalls)) kept.returns.push_back(call.at<Address>(8));
  }
  return faulted;
}

// `first` gets the fault of the first multiprocessor that has one.
std::vector<Faulted> faults_on(Tables& tables, const Entry& device, Fault& first) {
  std::vector<Faulted> found;
  for (const Entry& multiprocessor : tables.entries(Part::Multiprocessors, device)) {
    const Fault nearby = fault_of(multiprocessor);
    if (!first.exception) first = nearby;
    for (const Entry& block : tables.entries(Part::Blocks, multiprocessor)) {
      for (const Entry& warp : tables.entries(Part::Warps, block)) {
        if (found.size() == kMostFaultedWarps) return found;
        if (std::optional<Faulted> faulted = fault_in(tables, block, warp, nearby))
          found.push_back(std::move(*faulted));
      }
    }
  }
  return found;
}

}  // namespace

CoreDump read_core_dump(Bytes bytes) {
  Tables tables(bytes);
  const std::vector<Entry> devices = tables.entries(Part::Devices, {});
  if (devices.empty())
    throw InputError("it lists no GPU: it is cut short, or has another layout than this cuwhy knows");
  for (const Entry& device : devices) {
    Fault fault;
    std::vector<Faulted> faults = faults_on(tables, device, fault);
    std::ranges::sort(faults, {}, &Faulted::order);
    if (!faults.empty()) fault = faults.front().fault;
    if (!fault.exception) continue;
    CoreDump dump{.exception = fault.exception,
                  .faulting_instruction = fault.instruction,
                  .warps_are_marked = !faults.empty() && faults.front().is_marked};
    for (Faulted& each : faults) {
      if (each.grid == faults.front().grid && each.fault == fault && each.is_marked == dump.warps_are_marked)
        dump.warps.push_back(std::move(each.warp));
    }
    for (const Entry& grid : tables.entries(Part::Grids, device)) {
      if (!faults.empty() && grid.at<std::uint64_t>(0) != faults.front().grid) continue;
      dump.grids.push_back(
          {grid.at<Address>(24), grid.at<Dim3>(72), grid.at<Dim3>(84), tables.contents(Part::Parameters, grid)});
    }
    dump.architecture = device.at<std::uint8_t>(56) * 10 + device.at<std::uint8_t>(60);
    dump.modules = tables.modules();
    return dump;
  }
  throw InputError("it shows no kernel at fault");
}

}  // namespace cuwhy
