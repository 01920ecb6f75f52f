// Overwrites the entries of a runtime's functions with jumps to the tracer.
#pragma once

#include <string_view>
#include <vector>

#include "binaries/prologue.hpp"
#include "binaries/runtimes.hpp"
#include "interpose/binding/loaded_object.hpp"

namespace cuwhy {

// The stubs and trampolines for one runtime at one address. They are never freed, as a call may be inside one; they
// serve again when the same code is loaded in the same place.
class Redirection {
 public:
  // Changes nothing in the runtime yet. Throws InputError when there is no room for the stubs.
  Redirection(const LoadedObject& object, const ElfFile& file, const FoundRuntime& runtime, std::uint8_t runtime_id,
              Decoder& decoder);

  // The functions that cannot be redirected safely.
  const std::vector<std::string_view>& refused() const { return refused_; }

  bool is_applied_to(const LoadedObject& object) const;
  // Whether the object's code is, at each entry, what the trampolines were made from.
  bool fits(const LoadedObject& object) const;
  // Throws InputError when the system does not let code be changed.
  void apply(const LoadedObject& object) const;

 private:
  struct Patch {
    std::uint64_t address;  // in the file's numbering
    Code before;
    Code after;
  };

  bool holds(const LoadedObject& object, Code Patch::*bytes) const;

  std::uintptr_t bias_;
  std::vector<Patch> patches_;  // by address
  std::vector<std::string_view> refused_;
};

}  // namespace cuwhy
