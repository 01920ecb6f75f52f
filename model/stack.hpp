// Where in the program something happened.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "model/call.hpp"

namespace cuwhy {

// A place in the program. What is unknown is empty or 0.
struct Site {
  std::string function;
  std::string file;
  int line = 0;
  std::string module;
  std::uint64_t offset = 0;           // of the return address, as addr2line counts in `module`
  std::uint64_t function_offset = 0;  // of the return address in `function`, when there is no line

  bool known() const { return !module.empty() || !file.empty() || !function.empty(); }
  bool operator==(const Site&) const = default;
};

// "frame.cu:41", or with no debug information "upload_frame+0x2f" or "player+0x1a2f".
std::string place_text(const Site& site);

// Whether the frame is in CUDA's headers or nvcc's stubs, and not the program's own.
bool is_toolkit_frame(const Site& site);

// A stack's last address may stand for the frames of Python that led to the call. No code can lie at such an address.
inline Address python_place_of(std::uint64_t hash) { return hash >> 2 | Address{1} << 62; }
inline bool is_python_place(Address address) { return address >> 62 == 1; }
// The innermost that is outside Python's library and packages, if there is such a one. Null where there are none.
const Site* own_python_site(const std::vector<Site>& frames);

// The call that made, changed or released something.
struct Origin {
  Api api{};  // as Function::named
  std::uint32_t thread = 0;
  std::uint64_t serial = 0;  // orders the calls that reached the State
  Stack stack;

  Api twin() const { return meaning_of(api).twin; }
};

}  // namespace cuwhy
