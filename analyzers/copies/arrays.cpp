// A copy against the array that it reads or writes.
#include <algorithm>

#include "analyzers/arrays/checks.hpp"
#include "analyzers/copies/checks.hpp"
#include "analyzers/pointers.hpp"
#include "analyzers/slips.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy::copies {
namespace {

constexpr std::uint64_t kWidestTexel = 16;

std::string label(const Side& side) { return array_name(side.end().address, side.inquiry.state); }

std::uint64_t texel_of(const Array& array) { return element_of(array.format).bytes; }

bool exceeds(std::uint64_t start, std::uint64_t length, std::uint64_t limit) {
  return saturating_sum(start, length) > limit;
}

std::string from_position(const Side& side, char axis, std::uint64_t position) {
  return position ? fmt::format(" from {}={}", side.position_name(axis), position) : "";
}

Finding about_array(const Side& side, const Array& array, std::string summary) {
  if (side.copy.item) summary = fmt::format("in opList[{}], {}", *side.copy.item, summary);
  Finding finding = Finding::proven(cudaErrorInvalidValue, std::move(summary));
  return add_array_origin(finding, side.inquiry, array);
}

Figure figure_of(const Side& side, const Array& array, Figure::Kind kind) {
  Figure figure;
  figure.kind = kind;
  figure.bounds_label = label(side);
  figure.request_label = "the copy";
  figure.bounds_width = bytes_extent(array).width;
  figure.x = side.end().position.width;
  figure.width = side.copy.extent.width;
  if (kind == Figure::Kind::Rectangle) {
    figure.bounds_height = bytes_extent(array).height;
    figure.y = side.end().position.height;
    figure.height = side.copy.extent.height;
  }
  return figure;
}

// Whether the copy is the whole array with its width and height exchanged.
bool transposed(const Side& side, const Array& array) {
  const Extent bounds = bytes_extent(array);
  const Extent& extent = side.copy.extent;
  return array.extent.height > 1 && array.extent.height != array.extent.width && extent.height == array.extent.width &&
         extent.width == saturating_product(bounds.height, texel_of(array));
}

// Wider rows need a wider pitch on the other side, or the repaired copy fails on that.
std::string pitch_for_rows(const Side& side, std::uint64_t row) {
  const Side other = side.other();
  if (!other.end().linear() || other.end().pitch >= row) return "";
  return fmt::format(", with {} if the rows there have no padding", other.pitch_setting(row));
}

std::string whole_array_fix(const Side& side, const Array& array) {
  const Extent bounds = bytes_extent(array);
  const std::string pitch = pitch_for_rows(side, bounds.width);
  if (side.counts_texels()) {
    return fmt::format("for all of {}, pass make_cudaExtent({}, {}, {}){}.", label(side), array.extent.width,
                       std::max<std::uint64_t>(array.extent.height, 1), bounds.depth, pitch);
  }
  return fmt::format("pass {}={} (bytes in a row) and {}={}{}.", side.width_name(), bounds.width, side.height_name(),
                     bounds.height, pitch);
}

// For a length that starts too late or is too long, in the call's own units.
std::string shorten_fix(const Side& side, char axis, std::string_view length_name, std::uint64_t start,
                        std::uint64_t length, std::uint64_t limit) {
  const Array* array = side.array();
  if (array && element_of(array->format).side > 1) return whole_array_fix(side, *array);
  std::vector<std::string> ways;
  if (start < limit) ways.push_back(fmt::format("{}={}", length_name, limit - start));
  if (length <= limit) ways.push_back(fmt::format("{}={}", side.position_name(axis), limit - length));
  if (ways.empty()) ways.push_back(fmt::format("{}=0 and {}={}", side.position_name(axis), length_name, limit));
  return fmt::format("pass at most {}, or allocate a larger array.", join(ways, " or "));
}

Finding& blame_transposition(Finding& finding, const Side& side, const Array& array) {
  return finding.guess("width and height may be swapped, here or where the array was allocated.")
      .fix(fmt::format("allocate the array with width={} and height={}. Or else {}", array.extent.height,
                       array.extent.width, whole_array_fix(side, array)));
}

Finding volume_too_wide(const Side& side, const Array& array) {
  const std::uint64_t texel = texel_of(array), limit = bytes_extent(array).width / texel;
  const std::uint64_t width = side.copy.extent.width / texel, x = side.end().position.width / texel;
  Finding finding = about_array(side, array,
                                fmt::format("the copy is {} wide{}, but {} is {}.",
                                            counted(width, element_of(array.format).side > 1 ? "block" : "texel"),
                                            from_position(side, 'x', x), label(side), limit));
  if (transposed(side, array)) return blame_transposition(finding, side, array);
  if (texel > 1 && element_of(array.format).side == 1 && width > limit && width % texel == 0 &&
      width / texel <= limit) {
    return finding
        .guess(fmt::format("{} is {} x {} bytes, but with an array extent.width counts texels.", width, width / texel,
                           texel))
        .fix(fmt::format("pass extent.width={}, and keep the pitch in bytes.", width / texel));
  }
  return finding.fix(shorten_fix(side, 'x', "extent.width", x, width, limit));
}

Finding rectangle_too_wide(const Side& side, const Array& array) {
  const std::uint64_t limit = bytes_extent(array).width, width = side.copy.extent.width, x = side.end().position.width;
  Finding finding = about_array(side, array,
                                fmt::format("the copy is {} wide{}, but a row of {} has {}.", counted(width, "byte"),
                                            from_position(side, 'x', x), label(side), limit));
  if (transposed(side, array)) return blame_transposition(finding, side, array);
  if (array.extent.width && width % array.extent.width == 0 && width > limit &&
      width / array.extent.width <= kWidestTexel) {
    finding.guess(fmt::format("{} is {} x {}: the data may have texels of {} bytes, where the array's have {}.", width,
                              array.extent.width, width / array.extent.width, width / array.extent.width,
                              texel_of(array)));
  } else if (width == side.other().end().pitch && width > limit) {
    finding.guess("width equals the pitch, but must leave out a row's padding.");
  }
  return finding.fix(shorten_fix(side, 'x', side.width_name(), x, width, limit));
}

}  // namespace

Answer not_an_array(const Side& side) {
  const CopyEnd& end = side.end();
  const Inquiry& inquiry = side.inquiry;
  const Array* array = end.array() ? inquiry.state.arrays.find(end.address) : nullptr;
  if (!end.array() || (array && array->live() && !array->levels)) return std::nullopt;

  // A batch crashes on it.
  if (!end.address && side.copy.item) return std::nullopt;
  if (!end.address) {
    Finding finding =
        Finding::proven(cudaErrorInvalidResourceHandle, fmt::format("the array {} is null.", side.name()));
    return add_origin(finding, inquiry, classify(inquiry, 0))
        .fix("make it with cudaMallocArray or cudaMalloc3DArray first, and check that call's result.");
  }
  // The runtime follows a handle unchecked, so what comes of a bad one is chance.
  const cudaError error = inquiry.call.error;
  if (error != cudaSuccess && std::count(kBadArrayErrors.begin(), kBadArrayErrors.end(), error) == 0)
    return std::nullopt;
  if (array) {
    if (!array->released) {
      return Finding::likely(error, fmt::format("{} is a mipmapped array, not one of its levels.", side.name()))
          .fix("get a level with cudaGetMipmappedArrayLevel(&level, mipmapped, 0), and pass that.");
    }
    Finding finding =
        Finding::likely(error, fmt::format("{} is {}, which was already freed.", side.name(), label(side)));
    const std::string_view release = name_of(array->released->api);
    return add_array_origin(finding, inquiry, *array)
        .because(fmt::format("{} released it.", release), inquiry.site_of(*array->released))
        .fix(fmt::format("move the {} after this copy, or allocate the array again.", release));
  }
  if (!inquiry.state.memory.live_at(end.address)) return std::nullopt;
  const Pointer pointer = classify(inquiry, end.address);
  Finding finding =
      Finding::likely(error, fmt::format("{} is {}, not an array.", side.name(), pointer_text(inquiry, pointer)));
  return add_origin(finding, inquiry, pointer).fix("copy linear memory with cudaMemcpy or cudaMemcpy2D.");
}

Answer texel_sizes_differ(const Side& side) {
  const Array *to = side.array(), *from = side.other().array();
  if (!side.counts_texels() || !to || !from || texel_of(*to) == texel_of(*from)) return std::nullopt;
  Finding finding = about_array(side, *to,
                                fmt::format("a texel of {} has {}, but one of {} has {}.", label(side),
                                            counted(texel_of(*to), "byte"), label(side.other()), texel_of(*from)));
  return add_array_origin(finding, side.inquiry, *from)
      .fix(fmt::format("allocate both as {}, or convert in a kernel: a copy converts nothing.", text_of(from->format)));
}

Answer width_exceeds_array(const Side& side) {
  const Array* array = side.array();
  if (!array || texel_sizes_differ(side)) return std::nullopt;
  const std::uint64_t limit = bytes_extent(*array).width, x = side.end().position.width;
  if (side.copy.form == Copy::Form::Run) {
    // The driver's copies have one offset, and bytes_exceed_array says all.
    if (x <= limit || side.inquiry.call.function->of_driver()) return std::nullopt;
    return about_array(side, *array,
                       fmt::format("{} is {}, but a row of {} has {}.", side.position_name('x'), x, label(side),
                                   counted(limit, "byte")))
        .fix(fmt::format("for byte {} of the array pass {}={} and {}={}.", x, side.position_name('x'), x % limit,
                         side.position_name('y'), x / limit));
  }
  if (!exceeds(x, side.copy.extent.width, limit)) return std::nullopt;
  Finding finding = side.counts_texels() ? volume_too_wide(side, *array) : rectangle_too_wide(side, *array);
  return finding.drawn(figure_of(side, *array, Figure::Kind::Rectangle));
}

Answer rows_exceed_array(const Side& side) {
  const Array* array = side.array();
  if (!array) return std::nullopt;
  const Extent& extent = side.copy.extent;
  const std::uint64_t limit = bytes_extent(*array).height, y = side.end().position.height;
  if (!exceeds(y, extent.height, limit)) return std::nullopt;
  Finding finding = about_array(side, *array,
                                fmt::format("the copy has {}{}, but {} has {}.", counted(extent.height, "row"),
                                            from_position(side, 'y', y), label(side), limit));
  finding.drawn(figure_of(side, *array, Figure::Kind::Rectangle));
  if (transposed(side, *array)) return blame_transposition(finding, side, *array);
  if (extent.height > limit && extent.height == saturating_product(array->extent.width, limit)) {
    std::string fix = whole_array_fix(side, *array);
    if (const std::uint64_t pitch = side.other().end().pitch;
        pitch > extent.width && extent.width <= texel_of(*array)) {
      fix += fmt::format(" A copy cannot step over {} of every {} bytes within a row: repack the pixels as {} first.",
                         pitch - extent.width, pitch, text_of(array->format));
    }
    return finding
        .guess(fmt::format("{} is {} x {}: {} may be counting texels, where it must count rows.", extent.height,
                           array->extent.width, limit, side.height_name()))
        .fix(fix);
  }
  if (extent.height > limit && extent.height == saturating_product(limit, texel_of(*array))) {
    finding.guess(fmt::format("{} is {} x {}: the height may have a sizeof, which only a width in bytes takes.",
                              extent.height, limit, texel_of(*array)));
  }
  return finding.fix(shorten_fix(side, 'y', side.height_name(), y, extent.height, limit));
}

Answer slices_exceed_array(const Side& side) {
  const Array* array = side.array();
  if (!array) return std::nullopt;
  const std::uint64_t limit = bytes_extent(*array).depth, z = side.end().position.depth, depth = side.copy.extent.depth;
  if (!exceeds(z, depth, limit)) return std::nullopt;
  const std::string_view unit = array->flags & cudaArrayCubemap   ? "face"
                                : array->flags & cudaArrayLayered ? "layer"
                                                                  : "slice";
  return about_array(side, *array,
                     fmt::format("the copy has {}{}, but {} has {}, numbered from 0.", counted(depth, unit),
                                 from_position(side, 'z', z), label(side), limit))
      .fix(shorten_fix(side, 'z', side.depth_name(), z, depth, limit));
}

Answer bytes_exceed_array(const Side& side) {
  const Array* array = side.array();
  if (!array) return std::nullopt;
  const Extent bounds = bytes_extent(*array);
  const Extent& position = side.end().position;
  // The driver's copies do not run on into the next row.
  const bool one_row = side.inquiry.call.function->of_driver() && bounds.height > 1;
  const std::uint64_t size = saturating_product(bounds.width, one_row ? 1 : bounds.height),
                      count = side.copy.extent.width;
  const std::uint64_t start = saturating_sum(saturating_product(position.height, bounds.width), position.width);
  if (!exceeds(start, count, size)) return std::nullopt;
  Finding finding =
      about_array(side, *array,
                  fmt::format("the copy {} {}{}, but {}{} has {}.", side.verb(), bytes_text(count),
                              start ? fmt::format(" from byte {} of row {}", position.width, position.height) : "",
                              one_row            ? "one row of "
                              : bounds.depth > 1 ? "one slice of "
                                                 : "",
                              label(side), bytes_text(size)));
  if (is_negative(count)) return add_overflow(finding, side.width_name(), count);
  Figure figure = figure_of(side, *array, Figure::Kind::Range);
  figure.bounds_width = size;
  figure.x = start;
  finding.drawn(figure);
  if (one_row) return finding.fix("copy more than one row with cuMemcpy2D or cuMemcpy3D.");
  if (bounds.depth > 1 && count > size) return finding.fix("copy more than one slice or layer with cudaMemcpy3D.");
  if (side.inquiry.call.function->of_driver()) {
    return finding.fix(fmt::format("keep {} + {} within {}, or allocate a larger array.", side.position_name('x'),
                                   side.width_name(), size));
  }
  if (start >= size) return finding.fix(fmt::format("pass an {} below {}.", side.position_name('y'), bounds.height));
  if (const std::uint64_t factor = sizeof_factor(count, size)) {
    const std::uint64_t texel = texel_of(*array) * factor;
    if (texel <= kWidestTexel) {
      return finding
          .guess(fmt::format("{} is {} x {}: the data may have texels of {} bytes, where the array's have {}.", count,
                             size, factor, texel, texel_of(*array)))
          .fix(fmt::format("if so, allocate the array with cudaCreateChannelDesc<T>(), where T is the data's {}-byte "
                           "type. Otherwise pass count={}.",
                           texel, size - start));
    }
    finding.guess(fmt::format("{} is {} x {}: count may have a sizeof too many.", count, size, factor));
  }
  return finding.fix(fmt::format("pass at most count={}, or allocate a larger array.", size - start));
}

Answer splits_block(const Side& side) {
  const Array* array = side.array();
  if (!array) return std::nullopt;
  const Element block = element_of(array->format);
  const std::uint64_t width = side.copy.extent.width;
  if (block.side == 1 || width % block.bytes == 0) return std::nullopt;
  return about_array(side, *array,
                     fmt::format("width is {}, which is no whole number of {}'s {}-byte blocks.",
                                 counted(width, "byte"), label(side), block.bytes))
      .fix(fmt::format("count blocks of {0} x {0} texels: for all of it, {1}", block.side,
                       whole_array_fix(side, *array)));
}

}  // namespace cuwhy::copies
