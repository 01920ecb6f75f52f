#include "analyzers/copies/checks.hpp"
#include "analyzers/pointers.hpp"
#include "base/text.hpp"

namespace cuwhy::copies {

const Array* Side::array() const {
  const Array* found = end().array() ? inquiry.state.arrays.find(end().address) : nullptr;
  return found && found->live() && !found->levels && found->format.kind != cudaChannelFormatKindNV12 ? found : nullptr;
}

bool Side::said_device() const {
  if (copy.fill || end().device || end().said_device || copy.direction == cudaMemcpyDeviceToDevice) return true;
  return copy.direction == (destination ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost);
}

Extent Side::checked_position() const {
  const Allocation* allocation = inquiry.state.memory.live_at(end().address);
  return allocation && allocation->pooled ? Extent{} : end().position;
}

std::string Side::name() const {
  if (!end().name.empty()) return std::string(end().name);
  const bool volume = copy.form == Copy::Form::Volume;
  if (copy.item && !volume) return fmt::format("{}s[{}]", prefix(), *copy.item);
  if (copy.item)
    return fmt::format("opList[{}].{}.op.{}", *copy.item, prefix(), end().array() ? "array.array" : "ptr.ptr");
  if (copy.fill && !copy.node) return volume ? "pitchedDevPtr.ptr" : "devPtr";
  return fmt::format("{}{}", prefix(), !volume ? "" : end().array() ? "Array" : "Ptr.ptr");
}

std::string Side::pitch_name() const {
  if (!end().pitch_name.empty()) return std::string(end().pitch_name);
  if (copy.item) return fmt::format("{}.op.ptr.rowLength", prefix());
  if (copy.form == Copy::Form::Volume) return copy.fill ? "pitchedDevPtr.pitch" : fmt::format("{}Ptr.pitch", prefix());
  return copy.fill ? "pitch" : "";
}

std::string Side::pitch_setting(std::uint64_t bytes) const {
  return fmt::format("{}={}", pitch_name(), copy.item ? bytes / copy.element_bytes : bytes);
}

std::string Side::slice_name() const {
  if (!end().rows_name.empty()) return std::string(end().rows_name);
  return copy.fill ? "pitchedDevPtr.ysize" : fmt::format("{}Ptr.ysize", prefix());
}

std::string Side::position_name(char axis) const {
  if (const std::string_view own = end().position_names.at(axis - 'x'); !own.empty()) return std::string(own);
  if (copy.item) return fmt::format("{}.op.array.offset.{}", prefix(), axis);
  if (copy.form == Copy::Form::Volume) return fmt::format("{}Pos.{}", prefix(), axis);
  const std::string_view which = !other().end().array() ? "" : destination ? "Dst" : "Src";
  return fmt::format("{}Offset{}", axis == 'x' ? 'w' : 'h', which);
}

std::string Side::width_name() const {
  if (!copy.width_name.empty()) return std::string(copy.width_name);
  if (copy.form == Copy::Form::Run) return copy.item ? fmt::format("sizes[{}]", *copy.item) : "count";
  return copy.form == Copy::Form::Volume ? "extent.width" : "width";
}

std::string Side::height_name() const {
  if (!copy.height_name.empty()) return std::string(copy.height_name);
  return copy.form == Copy::Form::Volume ? "extent.height" : "height";
}

std::string Side::depth_name() const { return copy.depth_name.empty() ? "extent.depth" : std::string(copy.depth_name); }

bool lies_on_device(const Side& side) {
  if (!side.end().linear()) return true;
  const Pointer pointer = classify(side.inquiry, side.end().address);
  return pointer.device_only() || pointer.is(MemoryKind::Managed);
}

std::string kind_text(int direction) { return enum_text("cudaMemcpyKind", direction); }

}  // namespace cuwhy::copies
