#include "simulator/machine/program_memory.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "model/pages.hpp"

namespace cuwhy {
namespace {

[[noreturn]] void refuse() {
  throw Unplayable("it reads or writes host memory that is not there. The real runtime may crash on it.");
}

}  // namespace

void move_rows(std::span<const iovec> to, std::span<const iovec> from) {
  std::size_t total = 0;
  for (const iovec& row : to) total += row.iov_len;
  if (total == 0) return;
  // The process's own id names its main thread, which has no memory once it has called pthread_exit.
  const auto thread = static_cast<pid_t>(syscall(SYS_gettid));
  const ssize_t moved = process_vm_readv(thread, to.data(), to.size(), from.data(), from.size(), 0);
  if (moved == static_cast<ssize_t>(total)) return;
  if (moved >= 0 || (errno != ENOSYS && errno != EPERM)) refuse();
  // Some sandboxes forbid that system call, and there a wild pointer crashes as it does in the real runtime.
  for (std::size_t row = 0; row < to.size(); ++row) {
    if (std::min(address_of(to[row].iov_base), address_of(from[row].iov_base)) < kLowestMapping) refuse();
    std::memmove(to[row].iov_base, from[row].iov_base, to[row].iov_len);
  }
}

void move_bytes(Address to, Address from, std::uint64_t count) {
  constexpr std::uint64_t kLongestMove = 1 << 30;  // one system call moves less than 2 GiB
  for (std::uint64_t done = 0; done < count; done += kLongestMove) {
    const std::size_t length = std::min(count - done, kLongestMove);
    const iovec target{as_pointer(to + done), length};
    const iovec source{as_pointer(from + done), length};
    move_rows({&target, 1}, {&source, 1});
  }
}

}  // namespace cuwhy
