#pragma once

#include <string>

#include "binaries/bytes.hpp"

namespace cuwhy {

// A file's bytes, paged in as they are read. It keeps no descriptor open.
class MappedFile {
 public:
  // Throws InputError with the system's reason, which does not repeat the path.
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  Bytes bytes() const { return {static_cast<const unsigned char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace cuwhy
