// What a rule has to say about a failure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/stack.hpp"

namespace cuwhy {

enum class Certainty : std::uint8_t { Proven, Likely };

struct Evidence {
  std::string text;
  std::optional<Site> site = std::nullopt;  // writers print it after the text, so the text does not repeat it
  bool guess = false;
};

// The numbers behind a drawing of what the call asked for over what there is.
struct Figure {
  enum class Kind : std::uint8_t { Rectangle, Range, Targets };

  Kind kind = Kind::Range;
  std::string bounds_label;   // "array#1"; for Targets, the GPU: "NVIDIA H100 (sm_90)"
  std::string request_label;  // "the copy"; for Targets, the binary
  // Widths are in bytes and heights in rows. A Range has no heights.
  std::uint64_t bounds_width = 0;
  std::uint64_t bounds_height = 0;
  std::uint64_t x = 0;
  std::uint64_t y = 0;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::vector<std::string> targets;  // "sm_75", "compute_100"
};

struct Cause {
  std::string rule;
  Certainty certainty = Certainty::Proven;
  std::string summary;
  std::vector<Evidence> evidence;
  std::string fix;
  std::optional<Figure> figure;
};

}  // namespace cuwhy
