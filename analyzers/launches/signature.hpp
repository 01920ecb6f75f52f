// What a kernel's mangled name tells of its parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuwhy {

// {"float const*", "int"}. Empty for a name that does not tell, such as an extern "C" one.
std::optional<std::vector<std::string>> parameter_types(const std::string& symbol);

// "float" for "float const*". Empty for a type that is no pointer to data.
std::optional<std::string> pointee_of(std::string_view type);

struct TypeLayout {
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
};

// Empty for a type that is not built into C++ or CUDA.
std::optional<TypeLayout> layout_of(std::string_view type);

}  // namespace cuwhy
