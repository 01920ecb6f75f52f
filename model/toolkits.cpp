#include "model/toolkits.hpp"

#include <algorithm>
#include <array>

#include "model/api.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

struct Architecture {
  int number;
  int first_toolkit;
  int last_toolkit;  // 0 while it lasts
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {10, 1000, 6000},  {11, 1000, 6050},  {12, 2000, 6050},    {13, 2000, 6050},  {20, 3000, 8000},  {21, 3020, 8000},
    {30, 4020, 10020}, {32, 6000, 10020}, {35, 5000, 11080},   {37, 6050, 11080}, {50, 6000, 12090}, {52, 6050, 12090},
    {53, 7000, 12090}, {60, 8000, 12090}, {61, 8000, 12090},   {62, 8000, 12090}, {70, 9000, 12090}, {72, 9010, 12090},
    {75, 10000, 0},    {80, 11000, 0},    {86, 11010, 0},      {87, 11040, 0},    {88, 13000, 0},    {89, 11080, 0},
    {90, 11080, 0},    {100, 12080, 0},   {101, 12080, 12090}, {103, 12090, 0},   {110, 13000, 0},   {120, 12080, 0},
    {121, 12090, 0},
});

struct PtxRelease {
  int ptx;
  int cuda;
};

constexpr auto kPtxReleases = std::to_array<PtxRelease>({
    {10, 1000},  {11, 1010},  {12, 2000},  {13, 2010},  {14, 2020},  {20, 3000},  {21, 3010},  {22, 3020},  {23, 4000},
    {30, 4010},  {31, 5000},  {32, 5050},  {40, 6000},  {41, 6050},  {42, 7000},  {43, 7050},  {50, 8000},  {60, 9000},
    {61, 9010},  {62, 9020},  {63, 10000}, {64, 10010}, {65, 10020}, {70, 11000}, {71, 11010}, {72, 11020}, {73, 11030},
    {74, 11040}, {75, 11050}, {76, 11060}, {77, 11070}, {78, 11080}, {80, 12000}, {81, 12010}, {82, 12020}, {83, 12030},
    {84, 12040}, {85, 12050}, {86, 12070}, {87, 12080}, {88, 12090}, {90, 13000},
});

// Past the table, PTX x.y goes with CUDA (x + 4).y, as it has since 13.0.
constexpr int kMajorDistance = 4;
constexpr int kLargestPtxVersion = 9999;

}  // namespace

std::vector<int> known_architectures() {
  std::vector<int> numbers;
  numbers.reserve(kArchitectures.size());
  for (const Architecture& architecture : kArchitectures) numbers.push_back(architecture.number);
  return numbers;
}

std::optional<ToolkitRange> toolkits_for(int architecture) {
  for (const Architecture& row : kArchitectures) {
    if (row.number != architecture) continue;
    return ToolkitRange{row.first_toolkit, row.last_toolkit ? std::optional(row.last_toolkit) : std::nullopt};
  }
  return std::nullopt;
}

bool can_target(int toolkit_version, int architecture) {
  const std::optional<ToolkitRange> range = toolkits_for(architecture);
  return range && range->contains(toolkit_version);
}

std::optional<int> newest_architecture(int toolkit_version) {
  std::optional<int> newest;
  for (const Architecture& row : kArchitectures) {
    if (can_target(toolkit_version, row.number)) newest = row.number;
  }
  return newest;
}

std::string text_of(const ToolkitRange& range) {
  if (!range.last) return fmt::format("CUDA {} or later", version_text(range.first));
  return fmt::format("CUDA {} to {}", version_text(range.first), version_text(*range.last));
}

int ptx_version_of_cuda(int cuda_version) {
  if (cuda_version > kPtxReleases.back().cuda) {
    return (cuda_version / 1000 - kMajorDistance) * 10 + std::min(cuda_version % 1000 / 10, 9);
  }
  int ptx = 0;
  for (const PtxRelease& release : kPtxReleases) {
    if (release.cuda <= cuda_version) ptx = release.ptx;
  }
  return ptx;
}

int cuda_version_of_ptx(int ptx_version) {
  if (ptx_version <= 0) return 0;
  for (const PtxRelease& release : kPtxReleases) {
    if (release.ptx >= ptx_version) return release.cuda;
  }
  const int bounded = std::min(ptx_version, kLargestPtxVersion);
  return (bounded / 10 + kMajorDistance) * 1000 + bounded % 10 * 10;
}

}  // namespace cuwhy
