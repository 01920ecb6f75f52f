// A program or library as it is mapped in this process. Nothing here reads a file.
#pragma once

#include <link.h>

#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace cuwhy {

struct LoadedObject {
  const char* name = "";    // as the loader has it: empty for the program
  std::uintptr_t bias = 0;  // what is added to the file's addresses
  std::span<const Elf64_Phdr> segments;

  // The loaded segment that holds all of these bytes of the file's address space; null when none does.
  const Elf64_Phdr* segment_of(std::uint64_t address, std::uint64_t size) const;
  std::string_view soname() const;
  // Whether it imports what a CUDA runtime does. This is all that an object without CUDA costs.
  bool may_hold_runtime() const;
};

// No object is unloaded while it is being visited.
void for_each_loaded_object(const std::function<void(const LoadedObject&)>& visit);
// Those that were loaded since the last call. After a failed dlopen, a few older ones come again.
std::vector<LoadedObject> newly_loaded_objects();

}  // namespace cuwhy
