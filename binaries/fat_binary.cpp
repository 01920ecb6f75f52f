#include "binaries/fat_binary.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "binaries/cubin.hpp"
#include "binaries/fat_binary_entries.hpp"
#include "binaries/ptx.hpp"
#include "model/compatibility.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kMostSetsOfTargets = 256;

constexpr std::uint64_t kLargestEmptyImage = 16384;

std::vector<Target> targets_of(const std::vector<FatBinaryEntry>& entries) {
  std::vector<Target> targets;
  targets.reserve(entries.size());
  for (const auto& entry : entries) targets.push_back(entry.target);
  return targets;
}

// The linker leaves only machine code. For other GPUs the driver compiles the parts' PTX and links it, which takes
// code for that GPU in every part.
void add_ptx_of_parts(std::span<const Bytes> parts, std::vector<Target>& targets) {
  std::vector<std::vector<Target>> kinds_of_part;
  std::size_t listed = 0;
  for (const Bytes part : parts) {
    auto own = targets_of(entries_of(part));
    if (std::find(kinds_of_part.begin(), kinds_of_part.end(), own) != kinds_of_part.end()) continue;
    listed += own.size();
    if (kinds_of_part.size() == kMostSetsOfTargets || listed > kMostTargets) {
      throw InputError(fmt::format("a module's parts have more than {} sets of targets, or {} targets in those",
                                   kMostSetsOfTargets, kMostTargets));
    }
    kinds_of_part.push_back(std::move(own));
  }
  const auto is_ptx = [](const Target& target) { return target.kind == CodeKind::Ptx; };
  for (const auto& own : kinds_of_part) {
    for (const auto& target : own) {
      if (!is_ptx(target) || std::find(targets.begin(), targets.end(), target) != targets.end()) continue;
      const auto keeps_up = [&](const std::vector<Target>& other) {
        return std::any_of(other.begin(), other.end(), is_ptx) && runs(fit_of(other, target.architecture));
      };
      if (std::all_of(kinds_of_part.begin(), kinds_of_part.end(), keeps_up)) targets.push_back(target);
    }
  }
}

std::vector<FatBinaryEntry> machine_code_of(std::span<const Bytes> fat_binaries) {
  if (fat_binaries.empty()) return {};
  auto entries = entries_of(fat_binaries.front());
  std::erase_if(entries, [](const FatBinaryEntry& entry) { return entry.target.kind != CodeKind::Machine; });
  return entries;
}

const FatBinaryEntry* best_entry(const std::vector<FatBinaryEntry>& entries, int capability) {
  const auto targets = targets_of(entries);
  const Target* best = best_target(targets, capability);
  return best ? &entries[best - targets.data()] : nullptr;
}

bool is_empty_image(const FatBinaryEntry& entry) {
  if (entry.size > kLargestEmptyImage || entry.compression == Compression::Unknown) return false;
  const GpuImage image(entry);
  if (entry.target.kind == CodeKind::Machine) return !has_kernels_or_variables(ElfFile(image.bytes()));
  const auto declares = [&](std::string_view word) { return as_text(image.bytes()).find(word) != std::string::npos; };
  return !declares(".entry") && !declares(".global") && !declares(".const");
}

}  // namespace

GpuCode read_gpu_code(std::span<const Bytes> fat_binaries) {
  GpuCode code;
  if (fat_binaries.empty()) return code;
  const auto entries = entries_of(fat_binaries.front());
  code.targets = targets_of(entries);
  for (const auto& entry : entries) {
    if (code.source.empty()) code.source = entry.source;
  }
  add_ptx_of_parts(fat_binaries.subspan(1), code.targets);
  return code;
}

std::map<std::string, KernelResources> read_kernels(std::span<const Bytes> fat_binaries, int capability) {
  std::map<std::string, KernelResources> kernels;
  for (const Bytes& fat_binary : fat_binaries) {
    const bool is_part = &fat_binary != fat_binaries.data();
    const auto entries = entries_of(fat_binary);
    const auto* entry = best_entry(entries, capability);
    if (!entry) continue;
    const GpuImage image(*entry);
    if (entry->target.kind == CodeKind::Ptx) {
      kernels.merge(kernels_in_ptx(as_text(image.bytes()), !is_part));
    } else if (!is_part) {
      kernels = kernels_in(ElfFile(image.bytes()), entry->target.architecture);
    }
    // The driver turns to the parts only when the linker's output does not suit the GPU.
    if (!is_part) break;
  }
  return kernels;
}

std::optional<std::map<std::string, std::vector<unsigned char>>> read_initial_values(
    std::span<const Bytes> fat_binaries, int capability) {
  const auto entries = machine_code_of(fat_binaries);
  if (entries.empty()) return std::nullopt;
  const auto* entry = best_entry(entries, capability);
  const GpuImage image(entry ? *entry : entries.back());
  return initial_values_in(ElfFile(image.bytes()));
}

std::optional<std::vector<std::string>> read_variable_names(std::span<const Bytes> fat_binaries, int capability) {
  const auto entries = machine_code_of(fat_binaries);
  const auto* entry = best_entry(entries, capability);
  return entry ? std::optional(variables_in(ElfFile(GpuImage(*entry).bytes()))) : std::nullopt;
}

Ptx read_ptx(std::span<const Bytes> fat_binaries, int capability) {
  Ptx ptx;
  for (const Bytes& fat_binary : fat_binaries) {
    auto entries = entries_of(fat_binary);
    std::erase_if(entries, [](const FatBinaryEntry& entry) { return entry.target.kind != CodeKind::Ptx; });
    const auto* entry = best_entry(entries, capability);
    if (!entry) continue;
    const GpuImage image(*entry);
    ptx.parts.emplace_back(as_text(image.bytes()));
    if (!ptx.architecture) ptx.architecture = entry->target.architecture;
    if (&fat_binary == fat_binaries.data()) break;
  }
  return ptx;
}

bool uses_references(std::span<const Bytes> fat_binaries) {
  const std::vector<Target> targets = read_gpu_code(fat_binaries).targets;
  if (targets.empty()) return false;
  return std::ranges::any_of(read_kernels(fat_binaries, targets.front().architecture),
                             [](const auto& kernel) { return !kernel.second.references.empty(); });
}

bool is_empty_module(std::span<const Bytes> fat_binaries) {
  return std::all_of(fat_binaries.begin(), fat_binaries.end(), [](Bytes fat_binary) {
    const auto entries = entries_of(fat_binary);
    return std::all_of(entries.begin(), entries.end(), is_empty_image);
  });
}

}  // namespace cuwhy
