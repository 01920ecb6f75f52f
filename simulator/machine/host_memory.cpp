#include "simulator/machine/host_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <memory>
#include <optional>

#include "model/shapes.hpp"
#include "model/text.hpp"
#include "simulator/machine/program_memory.hpp"

namespace cuwhy {
namespace {

// The rest of the first line that starts with `key`; empty if there is none.
std::string text_after(const std::string& path, std::string_view key) {
  const std::unique_ptr<std::FILE, void (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                              [](std::FILE* opened) { std::fclose(opened); });
  std::array<char, 1024> line{};
  while (file && std::fgets(line.data(), static_cast<int>(line.size()), file.get())) {
    if (const std::string_view text = line.data(); text.starts_with(key))
      return std::string(trimmed(text.substr(key.size())));
  }
  return "";
}

std::optional<std::uint64_t> number_after(const std::string& path, std::string_view key) {
  const std::string text = text_after(path, key);
  std::uint64_t number = 0;
  const bool read = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return read ? std::optional(number) : std::nullopt;
}

// A control group's cached files do not count: the kernel drops them first.
std::uint64_t room_in_group(const std::string& folder) {
  const std::optional<std::uint64_t> limit = number_after(folder + "/memory.max", "");
  if (!limit) return UINT64_MAX;
  const std::string usage = folder + "/memory.stat";
  const std::uint64_t used = number_after(usage, "anon ").value_or(0) + number_after(usage, "shmem ").value_or(0);
  return *limit - std::min(used, *limit);
}

}  // namespace

void HostMemory::require(std::uint64_t bytes) {
  constexpr std::uint64_t kBetweenLooks = 64 << 20;
  written_ = saturating_sum(written_, bytes);
  if (written_ < kBetweenLooks) return;
  if (saturating_sum(bytes, kBetweenLooks) > available()) {
    throw Unplayable(fmt::format("it writes {}, which is more than this machine can spare.", bytes_text(bytes)));
  }
  written_ = 0;
}

// In a container or a batch job, /proc/meminfo describes the whole machine.
std::uint64_t HostMemory::available() const {
  std::uint64_t room =
      saturating_product(number_after(root_ + "/proc/meminfo", "MemAvailable:").value_or(UINT64_MAX), 1024);
  std::string group = text_after(root_ + "/proc/self/cgroup", "0::");
  while (true) {
    room = std::min(room, room_in_group(root_ + "/sys/fs/cgroup" + group));
    const std::size_t slash = group.rfind('/');
    if (slash == std::string::npos) return room;
    group.resize(slash);
  }
}

std::uint64_t address_space_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

}  // namespace cuwhy
