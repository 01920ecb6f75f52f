// What the machine that runs a simulation can spare. A GPU can have more memory than it has.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace cuwhy {

// Keeps copies and fills from making the kernel end the process.
class HostMemory {
 public:
  // /proc and /sys are read below `root`.
  explicit HostMemory(std::string root = "") : root_(std::move(root)) {}

  // Before writing that many bytes. Throws Unplayable.
  void require(std::uint64_t bytes);

 private:
  std::uint64_t available() const;

  std::string root_;
  std::uint64_t written_ = 0;  // since the last look
};

// What `ulimit -v` allows; the largest value where there is no limit.
std::uint64_t address_space_limit();

}  // namespace cuwhy
