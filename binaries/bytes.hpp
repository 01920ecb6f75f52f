// Bounds-checked reading of bytes that may be damaged. Each function throws InputError rather than leave its span.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "model/input_error.hpp"

namespace cuwhy {

using Bytes = std::span<const unsigned char>;

// `what` names the part in the error: "a section header".
inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size, const char* what) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw InputError(std::string(what) + " is cut short");
  return bytes.subspan(offset, size);
}

template <class Value>
Value read_at(Bytes bytes, std::uint64_t offset, const char* what) {
  Value value;
  std::memcpy(&value, slice(bytes, offset, sizeof value, what).data(), sizeof value);
  return value;
}

inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// The zero-terminated string at `offset`; empty when that is out of bounds.
inline std::string_view string_at(Bytes bytes, std::uint64_t offset) {
  if (offset >= bytes.size()) return {};
  const auto rest = as_text(bytes.subspan(offset));
  return rest.substr(0, rest.find('\0'));
}

}  // namespace cuwhy
