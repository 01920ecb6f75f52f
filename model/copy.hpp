// Every copy and fill, in one shape.
#pragma once

#include "model/state.hpp"

namespace cuwhy {

// The source or the destination.
struct CopyEnd {
  enum class Kind : std::uint8_t { Linear, Array, Symbol };

  Kind kind = Kind::Linear;
  Address address = 0;           // a pointer, an array's handle, or a symbol's address on the host
  Extent position;               // bytes, rows and slices; a symbol's offset is the width
  std::uint64_t pitch = 0;       // of linear memory, in copies of more than one dimension
  std::uint64_t slice_rows = 0;  // a cudaPitchedPtr's ysize
  Address spare_pointer = 0;     // a pointer that a 3D copy gives besides an array
  std::optional<int> device;     // as a peer copy names it
  std::string_view name;         // of the parameter; empty for a member of a structure, and for a symbol
  std::string_view pitch_name;   // likewise
  // The driver's names; empty for the runtime's.
  std::string_view rows_name;
  std::array<std::string_view, 3> position_names;

  bool said_device = false;  // by its own type, where the other end's leaves the direction open

  bool linear() const { return kind == Kind::Linear; }
  bool array() const { return kind == Kind::Array; }
  // Where a row of the copy starts in linear memory, counted from `address`. Saturates.
  std::uint64_t offset_of(std::uint64_t row, std::uint64_t slice) const;
  // How far past `address` a copy of that extent, which is not empty, reaches in linear memory. Saturates.
  std::uint64_t reach(const Extent& extent) const;
};

struct Copy {
  enum class Form : std::uint8_t {
    Run,  // extent.width bytes; in an array they run on from each row into the next
    Rectangle,
    Volume,
  };

  Form form = Form::Run;
  CopyEnd to;
  CopyEnd from;                     // nothing, in a fill
  Extent extent;                    // bytes, rows and slices; a dimension that the form lacks is 1
  std::uint64_t element_bytes = 1;  // the unit in which the call counts its width, and the size of a fill's value
  int direction = cudaMemcpyDefault;
  std::optional<std::uint32_t> fill;  // the value that a fill writes
  bool node = false;                  // it describes a graph's node, and moves nothing now
  std::optional<std::size_t> item;    // its place in a batch
  std::string_view width_name;        // as CopyEnd::name
  std::string_view height_name;       // the driver's
  std::string_view depth_name;

  bool empty() const { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }
};

// Whether a call of it can describe one copy or fill. For batches, see model/batch.hpp.
inline bool is_copy_or_fill(Api api) { return can_be<op::Copy, op::Fill>(api); }
// A cudaMemcpyKind, also for a copy that has it in its name.
int direction_of(const Call& call);
// Empty for any other call, for a node of another type, and where the structure of parameters could not be read.
std::optional<Copy> copy_of(const Call& call, const State& state);

// What differs between a node's work and its update, of the things that an executable graph cannot change:
// "width from 256 to 128". Either may be a stream's call that was captured. Empty where nothing is sure to.
std::vector<std::string> frozen_changes(const Copy& before, const Copy& after);

// An array as copies see it: bytes in a row, rows and slices, none of them 0.
Extent bytes_extent(const Array& array);

}  // namespace cuwhy
