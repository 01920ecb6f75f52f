#pragma once

#include <string>

namespace cuwhy {

// A trace, written through a shared mapping: a line costs no system call, and survives any death of the process.
// Until `close`, the file ends in the spaces that hold room for the next lines.
class TraceFile {
 public:
  // These return false, with errno set, on the one occasion that writing fails. Later lines are dropped.
  bool open(const std::string& path);
  bool append(std::string_view text);
  // Cuts the spaces off. Lines can still be appended, more slowly.
  void close();
  // In a child: lets go of the parent's file.
  void abandon();

  const std::string& path() const { return path_; }

 private:
  enum class Mode : std::uint8_t { Closed, Mapped, Appending };

  bool map_next_window();
  void unmap();

  Mode mode_ = Mode::Closed;
  std::string path_;
  char* window_ = nullptr;
  std::size_t window_start_ = 0;  // in the file
  std::size_t window_size_ = 0;
  std::size_t used_ = 0;  // of the window
};

}  // namespace cuwhy
