// Stands in for the part of the driver that meets a fault: at the program's wait, a thread of its own copies the file
// $DUMP to where the driver would write it, if dumps are on, and aborts.
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <regex>
#include <string>
#include <thread>

namespace {

void dump_and_abort() {
  const char* pattern = std::getenv("CUDA_COREDUMP_FILE");
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::string path = pattern ? pattern : "core_%t_%h_%p.nvcudmp";
  path = std::regex_replace(path, std::regex("%p"), std::to_string(getpid()));
  path = std::regex_replace(path, std::regex("%h"), host.data());
  path = std::regex_replace(path, std::regex("%t"), "1700000000");
  const char* dump = std::getenv("DUMP");
  std::error_code ignored;
  if (dump && std::getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION"))
    std::filesystem::copy_file(dump, path, std::filesystem::copy_options::overwrite_existing, ignored);
  std::abort();
}

}  // namespace

extern "C" int __wrap_cudaDeviceSynchronize() {  // NOLINT(bugprone-reserved-identifier): the linker's name
  std::thread(dump_and_abort).join();
  return 0;
}
