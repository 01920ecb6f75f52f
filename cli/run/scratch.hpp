#pragma once

#include <string>

namespace cuwhy {

// A private folder, which is removed with all that is in it. Its path is safe in every variable of the library's.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::string new_folder();
  // A path for `file` that holds none of the characters in `unfit`: the absolute one, or else a link in this folder.
  std::string path_without(const char* unfit, const std::string& file, const std::string& link_name);

 private:
  std::string path_;
  int folders_ = 0;
};

}  // namespace cuwhy
