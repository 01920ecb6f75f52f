#include "binaries/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace cuwhy {

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) throw InputError(std::strerror(errno));

  const char* problem = nullptr;
  struct stat status {};
  if (fstat(descriptor, &status) != 0) {
    problem = std::strerror(errno);
  } else if (!S_ISREG(status.st_mode)) {
    problem = S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file";
  } else if (status.st_size > 0) {
    size_ = status.st_size;
    start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start_ == MAP_FAILED) problem = std::strerror(errno);
  }
  close(descriptor);
  if (problem) throw InputError(problem);
}

MappedFile::~MappedFile() {
  if (start_) munmap(start_, size_);
}

}  // namespace cuwhy
