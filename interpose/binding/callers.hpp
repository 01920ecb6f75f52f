// Tells the program's calls of the driver and the libraries from those that NVIDIA's own code makes.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "api/table.hpp"
#include "interpose/binding/loaded_object.hpp"

namespace cuwhy {

struct Callers {
  std::vector<AddressRange> nvidias;        // the driver, its libraries, each runtime's code, and cuwhy
  std::vector<AddressRange> runtime_users;  // the objects that hold or need a runtime

  bool operator==(const Callers&) const = default;
};

// For the binding.
void publish(Callers callers);
extern "C" constinit std::atomic<const Callers*> cuwhy_callers;

// Addresses with no code of NVIDIA's, for as long as `callers` is the one that is published.
struct OtherCode {
  Address start = 0;
  Address size = 0;
  const Callers* callers = nullptr;

  bool holds(Address address) const {
    return address - start < size && callers == cuwhy_callers.load(std::memory_order_relaxed);
  }
};
// Empty where that address is in NVIDIA's code. Any thread may ask at any time.
std::optional<OtherCode> other_code_around(Address return_address);
// For other code that asks the driver for one of its private tables: that is NVIDIA's, linked in where it was not
// found.
void note_private_caller(Address return_address, Address table_id);

}  // namespace cuwhy
