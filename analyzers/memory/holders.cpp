#include "analyzers/memory/holders.hpp"

#include <algorithm>
#include <map>

#include "base/short_name.hpp"
#include "base/text.hpp"

namespace cuwhy::memory {
namespace {

// The live allocations that one stack, or one line, made.
struct Holder {
  Origin made;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  Site site;
  std::optional<Site> allocator;  // that `site` and other lines share
};

using ByStack = std::map<std::vector<Address>, Holder>;

ByStack holders_by_stack(const State& state, MemoryKind kind, int device) {
  ByStack by_stack;
  const auto count = [&](const Lifetime& object, std::uint64_t bytes) {
    if (kind == MemoryKind::Device && object.device != device) return;
    const auto frames = object.made.stack.frames();
    Holder& holder = by_stack[{frames.begin(), frames.end()}];
    holder.made = object.made;
    holder.bytes = saturating_sum(holder.bytes, bytes);
    ++holder.count;
  };
  for (const auto& [address, allocation] : state.memory.allocations().live()) {
    if (allocation.kind == kind) count(allocation, allocation.size);
  }
  for (const auto& [handle, array] : state.arrays.arrays().live()) {
    if (kind == MemoryKind::Device && !array.mipmapped && array.has_memory()) count(array, total_bytes(array));
  }
  for (const auto& [handle, memory] : state.virtual_memory.physical().live()) {
    if (kind == MemoryKind::Device) count(memory, memory.size);
  }
  return by_stack;
}

std::string line_key(const Site& site) { return site.file + place_text(site); }

// Where one line allocates for several callers, the holder is the innermost frame in which they differ.
void find_callers(const std::vector<Holder*>& sharers, Facts& facts) {
  std::vector<std::vector<Site>> stacks;
  std::size_t depth = SIZE_MAX;
  for (const Holder* holder : sharers) {
    std::vector<Site>& frames = stacks.emplace_back(sites_of(holder->made.stack.frames(), facts));
    std::erase_if(frames, is_toolkit_frame);
    depth = std::min(depth, frames.size());
  }
  for (std::size_t level = 1; level < depth; ++level) {
    const auto is_shared = [&](const auto& frames) { return line_key(frames[level]) == line_key(stacks[0][level]); };
    if (std::ranges::all_of(stacks, is_shared)) continue;
    for (std::size_t index = 0; index < sharers.size(); ++index)
      sharers[index]->allocator = std::exchange(sharers[index]->site, stacks[index][level]);
    return;
  }
}

// Largest first.
std::vector<Holder> holders_by_line(ByStack by_stack, Facts& facts) {
  std::map<std::string, std::vector<Holder*>> by_own_line;
  for (auto& entry : by_stack) {
    Holder& part = entry.second;
    part.site = site_of(part.made, facts);
    if (python_sites(part.made.stack, facts).empty()) by_own_line[line_key(part.site)].push_back(&part);
  }
  for (const auto& [line, sharers] : by_own_line) find_callers(sharers, facts);
  std::map<std::string, Holder> by_line;
  for (const auto& [frames, part] : by_stack) {
    const auto [known, is_new] = by_line.try_emplace(line_key(part.site), part);
    if (is_new) continue;
    known->second.count += part.count;
    known->second.bytes = saturating_sum(known->second.bytes, part.bytes);
  }
  std::vector<Holder> holders;
  holders.reserve(by_line.size());
  for (auto& [line, holder] : by_line) holders.push_back(std::move(holder));
  std::stable_sort(holders.begin(), holders.end(), [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
  return holders;
}

std::string allocator_text(const Holder& holder) {
  if (!holder.allocator) return "";
  const Site& site = *holder.allocator;
  return fmt::format(" in {}, for its caller", site.function.empty() ? place_text(site) : short_name(site.function));
}

// In a deeper stack, as in a framework's allocator, the callers may differ above the frames that are kept.
bool is_whole(const Stack& stack, Facts& facts) {
  const auto is_main = [](const Site& site) { return site.function == "main"; };
  return stack.depth < Stack::kDepth || std::ranges::any_of(sites_of(stack.frames(), facts), is_main);
}

}  // namespace

Holdings add_holders(Finding& finding, const Inquiry& inquiry, MemoryKind kind, int device) {
  constexpr std::size_t kListed = 4;
  constexpr std::uint64_t kFewestRepeats = 3;
  // By stack first: there are few of those, and finding a line is slow.
  const ByStack by_stack = holders_by_stack(inquiry.state, kind, device);
  const std::vector<Holder> holders = holders_by_line(by_stack, inquiry.facts);
  std::uint64_t total = 0, unlisted = 0;
  for (std::size_t index = 0; index < holders.size(); ++index) {
    const Holder& holder = holders[index];
    total = saturating_sum(total, holder.bytes);
    if (index >= kListed) {
      unlisted = saturating_sum(unlisted, holder.bytes);
      continue;
    }
    finding.because(
        fmt::format("{} are still held by {} from {}{}.", bytes_text(holder.bytes),
                    counted(holder.count, "live allocation"), name_of(holder.made.api), allocator_text(holder)),
        holder.site);
  }
  if (holders.size() > kListed) {
    finding.because(
        fmt::format("{} are held from {}.", bytes_text(unlisted), counted(holders.size() - kListed, "other line")));
  }
  if (!holders.empty() && !python_sites(holders.front().made.stack, inquiry.facts).empty())
    finding.because(
        "a framework keeps such blocks and lends them again, so a line is the one that first needed a block.");
  const Stack& here = inquiry.call.stack;
  const auto own = by_stack.find({here.frames().begin(), here.frames().end()});
  return {total, own != by_stack.end() && here.depth > 0 && own->second.count >= kFewestRepeats &&
                     own->second.bytes > total / 2 && is_whole(here, inquiry.facts)};
}

}  // namespace cuwhy::memory
