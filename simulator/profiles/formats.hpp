// The two kinds of file that describe GPUs. The readers throw InputError, and never return an empty list.
#pragma once

#include <cstdio>

#include "simulator/profiles.hpp"

namespace cuwhy {

inline constexpr std::size_t kLargestProfileFile = 4 << 20;
inline constexpr std::size_t kMostSimulatedGpus = 64;
inline constexpr int kHighestCapability = 999;

// Reads either kind, in UTF-8 or UTF-16. Messages start with `name`.
std::vector<Profile> read_profiles(std::FILE* file, const std::string& name);

std::vector<Profile> parse_profile_json(std::string_view text);
std::string profile_json(const std::vector<Profile>& profiles);
std::vector<Profile> parse_device_query(std::string_view text);

// "geforce-gtx-1050" for "NVIDIA GeForce GTX 1050".
std::string profile_id(std::string_view device_name);
// Whether a GPU can have that value. No rule could work with, say, a warp of 0 threads.
bool is_possible(cudaDeviceAttr attribute, std::int64_t value);

}  // namespace cuwhy
