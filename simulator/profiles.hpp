// The GPUs that can be simulated: those built in, and those that a file describes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/device.hpp"

namespace cuwhy {

struct Profile {
  std::string id;  // "h100"; for a file, made from the device's name
  Device device;
  bool measured = false;             // read from a GPU, and not taken from documentation
  std::string source;                // where the values come from
  std::uint64_t context_memory = 0;  // what is not free when a program starts; 0 where it is not known
};

// Oldest GPU first.
std::vector<Profile> builtin_profiles();

// Letter case, spaces and the vendor's name do not matter. Throws InputError, with the nearest names.
Profile find_profile(std::string_view name);

// The GPUs that a value of CUWHY_SIMULATE stands for: names and files, separated by commas. A file holds what
// `cuwhy profile` writes or what deviceQuery prints, and may have several GPUs. Never empty. Throws InputError.
std::vector<Profile> load_profiles(std::string_view setting);

}  // namespace cuwhy
