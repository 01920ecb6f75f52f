// Kernel launches, in one form for all the calls that make one.
#pragma once

#include <map>

#include "model/call.hpp"
#include "model/launch_details.hpp"

namespace cuwhy {

struct Launch {
  Address function = 0;  // for CodeState::kernel
  Dim3 grid;
  Dim3 block;
  std::uint64_t shared_bytes = 0;
  Address stream = 0;  // as stream_of gives it
  bool cooperative = false;
  LaunchDetails details;
};

bool is_launch(Api api);

class LaunchState {
 public:
  static bool follows(Api api);
  void apply(const Call& call, const Origin& origin);

  // Empty for a call that is no launch.
  std::optional<Launch> launch_of(const Call& call) const;

 private:
  std::map<std::uint32_t, Launch> configured_;  // by thread: from cudaConfigureCall, until its cudaLaunch
};

}  // namespace cuwhy
