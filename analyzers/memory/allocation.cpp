// Allocations that do not fit.
#include <algorithm>
#include <map>

#include "analyzers/memory/checks.hpp"
#include "analyzers/slips.hpp"
#include "model/text.hpp"

namespace cuwhy::memory {
namespace {

struct Factor {
  std::string_view name;
  std::uint64_t value;
};

// The parameters whose product is the size.
std::vector<Factor> factors_of(const Call& call) {
  std::vector<Factor> factors;
  for (const std::string_view name : {"size", "width", "height", "extent.width", "extent.height", "extent.depth"}) {
    if (call.has(name)) factors.push_back({name, call.value(name)});
  }
  return factors;
}

// Without the padding of pitched rows.
std::uint64_t requested_bytes(const Call& call) {
  std::uint64_t bytes = 1;
  for (const Factor& factor : factors_of(call)) bytes = saturating_product(bytes, factor.value);
  return bytes;
}

bool has_negative_factor(const Call& call) {
  const std::vector<Factor> factors = factors_of(call);
  return std::any_of(factors.begin(), factors.end(), [](const Factor& factor) { return is_negative(factor.value); });
}

MemoryKind requested_kind(Api api) {
  if (api == Api::cudaMallocManaged) return MemoryKind::Managed;
  return api == Api::cudaMallocHost || api == Api::cudaHostAlloc ? MemoryKind::Pinned : MemoryKind::Device;
}

// The device that an allocation takes its memory from.
struct Provider {
  int ordinal = 0;
  bool certain = true;
};

// That is its pool's or its stream's, and else the current one. A capture allocates nothing yet.
Provider provider_of(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (!call.first(FieldKind::Stream)) return {call.device};
  const Address handle = stream_of(call);
  const bool captured = inquiry.state.streams.captures().of_stream(handle, call.thread) != nullptr;
  if (call.has("memPool")) {
    const MemoryPool* pool = inquiry.state.memory.pools().find(call.value("memPool"));
    return pool && pool->live() && pool->on_device ? Provider{pool->device, !captured} : Provider{call.device, false};
  }
  const Stream* stream = inquiry.state.streams.streams().find(handle);
  if (stream && stream->live()) return {stream->device, !captured};
  return {call.device, !captured && (handle == kLegacyStream || handle == kPerThreadStream)};
}

// The live allocations that one line of the program made.
struct Holder {
  Site site;
  Api api{};
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
};

// Largest first.
std::vector<Holder> holders_of(const Inquiry& inquiry, MemoryKind kind) {
  // By stack first: there are few of those, and finding a line is slow.
  std::map<std::vector<Address>, Holder> by_stack;
  const int device = provider_of(inquiry).ordinal;
  const auto count = [&](const Lifetime& object, std::uint64_t bytes) {
    if (kind == MemoryKind::Device && object.device != device) return;
    const auto frames = object.made.stack.frames();
    Holder& holder = by_stack[{frames.begin(), frames.end()}];
    holder.api = object.made.api;
    holder.bytes = saturating_sum(holder.bytes, bytes);
    ++holder.count;
  };
  for (const auto& [address, allocation] : inquiry.state.memory.allocations().live()) {
    if (allocation.kind == kind) count(allocation, allocation.size);
  }
  for (const auto& [handle, array] : inquiry.state.arrays.arrays().live()) {
    if (kind == MemoryKind::Device && !array.mipmapped && array.has_memory()) count(array, total_bytes(array));
  }
  std::map<std::string, Holder> by_line;
  for (const auto& [frames, part] : by_stack) {
    const Site site = user_site(frames, inquiry.facts);
    Holder& holder = by_line[site.file + place_text(site)];
    holder = {site, part.api, holder.count + part.count, saturating_sum(holder.bytes, part.bytes)};
  }
  std::vector<Holder> holders;
  holders.reserve(by_line.size());
  for (auto& [line, holder] : by_line) holders.push_back(std::move(holder));
  std::stable_sort(holders.begin(), holders.end(), [](const Holder& a, const Holder& b) { return a.bytes > b.bytes; });
  return holders;
}

// Lists the lines that hold the most, and returns what all of them hold.
std::uint64_t add_holders(Finding& finding, const std::vector<Holder>& holders) {
  constexpr std::size_t kListed = 4;
  std::uint64_t total = 0, unlisted = 0;
  for (std::size_t index = 0; index < holders.size(); ++index) {
    const Holder& holder = holders[index];
    total = saturating_sum(total, holder.bytes);
    if (index >= kListed) {
      unlisted = saturating_sum(unlisted, holder.bytes);
      continue;
    }
    finding.because(fmt::format("{} are still held by {} from {}.", bytes_text(holder.bytes),
                                counted(holder.count, "live allocation"), name_of(holder.api)),
                    holder.site);
  }
  if (holders.size() > kListed) {
    finding.because(
        fmt::format("{} are held from {}.", bytes_text(unlisted), counted(holders.size() - kListed, "other line")));
  }
  return total;
}

std::string leak_fix(Finding& finding, const Inquiry& inquiry, const std::vector<Holder>& holders) {
  const Site here = user_site(inquiry.call.stack.frames(), inquiry.facts);
  if (holders.empty() || holders.front().count < 3 || !here.known() || holders.front().site != here) return "";
  finding.guess("this very line holds the most: a loop may leak what it allocates.");
  return "free each buffer before the next is allocated, or allocate one before the loop and use it again.";
}

Finding device_is_full(const Inquiry& inquiry, const Device& device, std::uint64_t bytes, std::uint64_t free) {
  const std::string summary = fmt::format("{} were asked for, and {} of the {} on {} are free.", bytes_text(bytes),
                                          bytes_text(free), bytes_text(device.total_memory), device.name);
  // A pool keeps freed memory that the driver counts as used.
  const bool proven =
      bytes > free && provider_of(inquiry).certain && (!inquiry.call.first(FieldKind::Stream) || inquiry.simulated());
  Finding finding = proven ? Finding::proven(cudaErrorMemoryAllocation, summary)
                           : Finding::likely(cudaErrorMemoryAllocation, summary);
  const std::vector<Holder> holders = holders_of(inquiry, MemoryKind::Device);
  const std::uint64_t held = add_holders(finding, holders),
                      used = device.total_memory - std::min(free, device.total_memory);
  if (held < used / 2) {
    return finding
        .because(
            fmt::format("the other {} in use belong to other processes, to the driver, or to pools and managed memory.",
                        bytes_text(used - held)))
        .fix("see with nvidia-smi what else uses this GPU, or ask cudaMemGetInfo what is free and work in pieces.");
  }
  const std::string fix = leak_fix(finding, inquiry, holders);
  return finding.fix(fix.empty() ? "free what is no longer needed first, or work in smaller pieces." : fix);
}

}  // namespace

Answer negative_size(const Inquiry& inquiry) {
  for (const Factor& factor : factors_of(inquiry.call)) {
    if (!is_negative(factor.value) || !requested_bytes(inquiry.call)) continue;
    Finding finding =
        Finding::proven(cudaErrorMemoryAllocation, fmt::format("{} is negative: {}, or {} as a size_t.", factor.name,
                                                               static_cast<std::int64_t>(factor.value), factor.value));
    return add_overflow(finding, factor.name, factor.value);
  }
  return std::nullopt;
}

Answer exceeds_device(const Inquiry& inquiry) {
  const Provider provider = provider_of(inquiry);
  const Device* device = inquiry.facts.device(provider.ordinal);
  const std::uint64_t bytes = requested_bytes(inquiry.call);
  if (!device || !device->total_memory || bytes <= device->total_memory || has_negative_factor(inquiry.call)) {
    return std::nullopt;
  }
  const auto found = provider.certain ? Finding::proven : Finding::likely;
  Finding finding =
      found(cudaErrorMemoryAllocation, fmt::format("{} were asked for, but {} has {} in total.", bytes_text(bytes),
                                                   device->name, bytes_text(device->total_memory)));
  constexpr std::uint64_t kAbsurd = 100;
  if (bytes / kAbsurd > device->total_memory) {
    return finding.guess("so large a size may come from a variable that was never set, or from a factor too many.")
        .fix("check how the size is computed: it counts bytes.");
  }
  if (device->attribute(cudaDevAttrConcurrentManagedAccess) != 1) return finding.fix("work in pieces that fit.");
  return finding.fix(
      "work in pieces that fit. If the host has room for the rest, cudaMallocManaged can also spill into its memory.");
}

Answer exhausted(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const std::uint64_t bytes = requested_bytes(call);
  const bool refused = call.error == cudaErrorMemoryAllocation && !call.injected;
  if (!bytes || has_negative_factor(call)) return std::nullopt;
  if (const MemoryKind kind = requested_kind(call.api()); kind != MemoryKind::Device) {
    if (!refused) return std::nullopt;
    Finding finding = Finding::likely(cudaErrorMemoryAllocation,
                                      fmt::format("the host could not provide {} of {} memory.", bytes_text(bytes),
                                                  kind == MemoryKind::Pinned ? "pinned" : "managed"));
    const std::vector<Holder> holders = holders_of(inquiry, kind);
    add_holders(finding, holders);
    const std::string fix = leak_fix(finding, inquiry, holders);
    return finding.fix(fix.empty()
                           ? "compare that with the host's free memory (free -h) and with ulimit -v, and work in "
                             "smaller pieces."
                           : fix);
  }
  const int ordinal = provider_of(inquiry).ordinal;
  const Device* device = inquiry.facts.device(ordinal);
  if (!device || bytes > device->total_memory || !inquiry.facts.environment()) return std::nullopt;
  const std::optional<std::uint64_t> free = inquiry.facts.free_memory(ordinal);
  // The driver rounds a size up and keeps a little back, so a request can fail just below what is free.
  constexpr std::uint64_t kDriverSlack = 64 << 20;
  if (!free || (bytes <= *free && !(refused && *free - bytes < kDriverSlack))) return std::nullopt;
  return device_is_full(inquiry, *device, bytes, *free);
}

}  // namespace cuwhy::memory
