// Names and lines for the addresses of this process.
#pragma once

#include <vector>

#include "model/stack.hpp"

struct backtrace_state;

namespace cuwhy {

struct ObjectSegment {
  std::string path;
  Address bias = 0;  // what was added to the file's addresses
  bool writable = false;
  bool executable = false;
};

// The object, and the rights of its segment, that `address` lies in.
std::optional<ObjectSegment> object_at(Address address);

class Symbols {
 public:
  std::vector<Site> frames(Address return_address);
  // The variable or function that holds `address`; empty for none.
  std::string symbol_at(Address address);

 private:
  backtrace_state* state_for(const ObjectSegment& object);

  backtrace_state* state_ = nullptr;
  std::vector<std::pair<std::string, Address>> objects_read_;
};

}  // namespace cuwhy
