#pragma once

#include "model/api.hpp"

namespace cuwhy {

// Like the runtime's, these are addresses of host memory. Unlike them, they are not used again until all have been.
class Handles {
 public:
  Address make();

 private:
  Address start_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t made_ = 0;
};

}  // namespace cuwhy
