#include "model/copy.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace cuwhy {
namespace {

// What a copy says of one end.
struct EndArguments {
  const Argument<Address>&pointer, &array;
  const Argument<PitchedPointer>& pitched;
  const Argument<Extent>& position;
  const Argument<std::uint64_t>&pitch, &x, &y;
  const Argument<int>& device;
  // Of the driver's structures.
  const Argument<int>& type;
  const Argument<Address>& host;
  const Argument<std::uint64_t>&z, &rows;
};

EndArguments destination_of(const op::Copy& copy) {
  return {copy.to,   copy.to_array,  copy.to_pitched, copy.to_position, copy.to_pitch, copy.to_x,
          copy.to_y, copy.to_device, copy.to_type,    copy.to_host,     copy.to_z,     copy.to_rows};
}

EndArguments source_of(const op::Copy& copy) {
  return {copy.from,   copy.from_array,  copy.from_pitched, copy.from_position, copy.from_pitch, copy.from_x,
          copy.from_y, copy.from_device, copy.from_type,    copy.from_host,     copy.from_z,     copy.from_rows};
}

CopyEnd flat_end(const Call& call, const EndArguments& given) {
  CopyEnd end;
  if (given.array) {
    end.kind = CopyEnd::Kind::Array;
    end.address = *given.array;
    end.name = given.array.name();
    end.position = {given.x.value_or(0), given.y.value_or(0)};
    if (call.function->of_driver()) end.position_names = {given.x.name()};
  } else if (given.pointer) {
    end.address = *given.pointer;
    end.name = given.pointer.name();
    end.pitch = given.pitch.value_or(0);
    end.pitch_name = given.pitch.name();
    end.device = given.device;
  } else {
    end.kind = CopyEnd::Kind::Symbol;
    end.address = call.symbol.value_or(0);
    end.position.width = call.as<op::Copy>().symbol_offset.value_or(0);
  }
  return end;
}

Copy flat_copy(const Call& call, const op::Copy& given) {
  Copy copy;
  copy.form = given.height ? Copy::Form::Rectangle : Copy::Form::Run;
  copy.to = flat_end(call, destination_of(given));
  copy.from = flat_end(call, source_of(given));
  const Argument<std::uint64_t>& width = given.height ? given.width : given.count;
  copy.extent = {width.value_or(0), given.height.value_or(1), 1};
  copy.width_name = width.name();
  copy.direction = direction_of(call);
  return copy;
}

cudaMemcpyKind kind_between(bool from_device, bool to_device) {
  if (from_device) return to_device ? cudaMemcpyDeviceToDevice : cudaMemcpyDeviceToHost;
  return to_device ? cudaMemcpyHostToDevice : cudaMemcpyHostToHost;
}

CopyEnd typed_end(const EndArguments& given) {
  const Argument<Address>& address = given.type == CU_MEMORYTYPE_ARRAY  ? given.array
                                     : given.type == CU_MEMORYTYPE_HOST ? given.host
                                                                        : given.pointer;
  CopyEnd end;
  end.address = address.value_or(0);
  end.name = address.name();
  end.position = {given.x.value_or(0), given.y.value_or(0), given.z.value_or(0)};
  end.position_names = {given.x.name(), given.y.name(), given.z.name()};
  if (given.type == CU_MEMORYTYPE_ARRAY) {
    end.kind = CopyEnd::Kind::Array;
    return end;
  }
  end.said_device = given.type == CU_MEMORYTYPE_DEVICE;
  end.pitch = given.pitch.value_or(0);
  end.pitch_name = given.pitch.name();
  end.slice_rows = given.rows.value_or(0);
  end.rows_name = given.rows.name();
  return end;
}

// The driver's structures say which member holds each end, and count every width in bytes.
std::optional<Copy> typed_copy(const op::Copy& given) {
  const auto is_type = [](const Argument<int>& type) {
    return enumeration("CUmemorytype").name_of(type.value_or(0)).has_value();
  };
  if (!is_type(given.to_type) || !is_type(given.from_type)) return std::nullopt;
  Copy copy;
  copy.form = given.depth ? Copy::Form::Volume : Copy::Form::Rectangle;
  copy.to = typed_end(destination_of(given));
  copy.from = typed_end(source_of(given));
  copy.extent = {given.width.value_or(0), given.height.value_or(0), given.depth.value_or(1)};
  copy.width_name = given.width.name();
  copy.height_name = given.height.name();
  copy.depth_name = given.depth.name();
  // The driver takes 0 for "no padding".
  for (CopyEnd* end : {&copy.to, &copy.from}) {
    if (end->linear() && !end->pitch) end->pitch = saturating_sum(end->position.width, copy.extent.width);
    if (end->linear() && !end->slice_rows) end->slice_rows = saturating_sum(end->position.height, copy.extent.height);
  }
  if (given.to_type != CU_MEMORYTYPE_UNIFIED && given.from_type != CU_MEMORYTYPE_UNIFIED)
    copy.direction = kind_between(given.from_type != CU_MEMORYTYPE_HOST, given.to_type != CU_MEMORYTYPE_HOST);
  return copy;
}

std::optional<Element> element_at(const CopyEnd& end, const State& state) {
  const Array* array = end.array() ? state.arrays.find(end.address) : nullptr;
  return array ? std::optional(element_of(array->format)) : std::nullopt;
}

// A 3D copy counts an array in texels, also where they are stored in compressed blocks.
Extent in_bytes_and_rows(const Extent& texels, const Element& element) {
  const auto elements = [&](std::uint64_t count) { return count ? (count - 1) / element.side + 1 : 0; };
  return {saturating_product(elements(texels.width), element.bytes), elements(texels.height), texels.depth};
}

CopyEnd volume_end(const EndArguments& given, const State& state) {
  const PitchedPointer pitched = given.pitched.value_or(PitchedPointer{});
  CopyEnd end;
  end.position = given.position.value_or(Extent{});
  end.device = given.device;
  if (const Address array = given.array.value_or(0)) {
    end.kind = CopyEnd::Kind::Array;
    end.address = array;
    end.spare_pointer = pitched.address;
    end.position = in_bytes_and_rows(end.position, element_at(end, state).value_or(Element{}));
    return end;
  }
  end.address = pitched.address;
  end.pitch = pitched.pitch;
  end.slice_rows = pitched.ysize;
  return end;
}

std::optional<Copy> volume_copy(const op::Copy& given, const State& state) {
  if (!given.extent) return std::nullopt;
  Copy copy;
  copy.form = Copy::Form::Volume;
  copy.to = volume_end(destination_of(given), state);
  copy.from = volume_end(source_of(given), state);
  const Element element = element_at(copy.from, state).value_or(element_at(copy.to, state).value_or(Element{}));
  copy.element_bytes = element.bytes;
  // The manual counts a pointer's x in bytes, but beside an array the runtime counts it in that array's texels too.
  for (CopyEnd* end : {&copy.to, &copy.from}) {
    if (end->linear()) end->position.width = saturating_product(end->position.width, element.bytes);
  }
  copy.extent = in_bytes_and_rows(*given.extent, element);
  copy.direction = given.direction.value_or(cudaMemcpyDefault);
  return copy;
}

std::optional<Copy> fill_of(const Call& call, const op::Fill& given) {
  if (!given.to) return std::nullopt;
  Copy copy;
  copy.form = given.depth ? Copy::Form::Volume : given.height ? Copy::Form::Rectangle : Copy::Form::Run;
  copy.fill = static_cast<std::uint32_t>(given.value.value_or(0));
  copy.to.address = *given.to;
  copy.to.pitch = given.pitch.value_or(0);
  copy.to.slice_rows = given.slice_rows.value_or(0);
  copy.element_bytes = given.element_bytes.value_or(meaning_of(call.named()).unit);
  if (call.function->of_driver()) {
    copy.to.name = given.to.name();
    copy.to.pitch_name = given.pitch.name();
    copy.width_name = given.width ? given.width.name() : given.count.name();
    copy.height_name = given.height.name();
  }
  copy.extent = {saturating_product(given.width.value_or(given.count.value_or(0)), copy.element_bytes),
                 given.height.value_or(1), given.depth.value_or(1)};
  return copy;
}

std::optional<Copy> shape_of(const Call& call, const State& state) {
  if (const auto* fill = call.as_if<op::Fill>()) return fill_of(call, *fill);
  const auto* copy = call.as_if<op::Copy>();
  if (!copy) return std::nullopt;
  if (copy->to_type.field) return typed_copy(*copy);
  return copy->extent.field ? volume_copy(*copy, state) : flat_copy(call, *copy);
}

// A capture may divide or flatten these, so their nodes have shapes of their own.
bool is_reshaped(const Copy& copy) {
  if (copy.fill) return copy.form == Copy::Form::Volume;
  return copy.form == Copy::Form::Run && (copy.to.array() || copy.from.array());
}

bool has_rows(const Copy& copy) { return copy.extent.height > 1 || copy.extent.depth > 1; }

class Changes {
 public:
  void compare(std::string_view name, std::uint64_t before, std::uint64_t after) {
    if (before != after) texts.push_back(fmt::format("{} from {} to {}", name, before, after));
  }

  std::vector<std::string> texts;
};

Changes fill_changes(const Copy& before, const Copy& after) {
  Changes changes;
  changes.compare("height", before.extent.height, after.extent.height);
  if (!has_rows(before) || !has_rows(after) || !before.element_bytes || !after.element_bytes) return changes;
  changes.compare("width", before.extent.width / before.element_bytes, after.extent.width / after.element_bytes);
  changes.compare("pitch", before.to.pitch, after.to.pitch);
  changes.compare("elementSize", before.element_bytes, after.element_bytes);
  return changes;
}

Changes copy_changes(const Copy& before, const Copy& after) {
  const auto has_array = [](const Copy& copy) { return copy.to.array() || copy.from.array(); };
  const bool arrays = has_array(before) || has_array(after);
  Changes changes;
  // Beside an array, two kinds can mean the same.
  if (!arrays && before.direction != after.direction) {
    changes.texts.push_back(fmt::format("kind from {} to {}", enum_text("cudaMemcpyKind", before.direction),
                                        enum_text("cudaMemcpyKind", after.direction)));
  }
  if (!arrays && !has_rows(before) && !has_rows(after)) return changes;
  changes.compare("the bytes in a row", before.extent.width, after.extent.width);
  changes.compare("the rows", before.extent.height, after.extent.height);
  changes.compare("the slices", before.extent.depth, after.extent.depth);
  for (const auto& [name, end] : {std::pair("destination", &Copy::to), std::pair("source", &Copy::from)}) {
    const CopyEnd &was = before.*end, &is = after.*end;
    const auto start = [](const CopyEnd& each) { return each.address + (each.linear() ? each.offset_of(0, 0) : 0); };
    if (was.kind != CopyEnd::Kind::Symbol && is.kind != CopyEnd::Kind::Symbol && start(was) != start(is)) {
      changes.texts.push_back(fmt::format("the {} from {} to {}", name, hex(start(was)), hex(start(is))));
    }
    if (was.linear() && is.linear() && has_rows(before) && has_rows(after)) {
      changes.compare(fmt::format("the {}'s pitch", name), was.pitch, is.pitch);
    }
  }
  return changes;
}

}  // namespace

std::uint64_t CopyEnd::offset_of(std::uint64_t row, std::uint64_t slice) const {
  const std::uint64_t rows_of_slices = saturating_product(saturating_sum(position.depth, slice), slice_rows);
  const std::uint64_t rows = saturating_sum(rows_of_slices, saturating_sum(position.height, row));
  return saturating_sum(saturating_product(rows, pitch), position.width);
}

std::uint64_t CopyEnd::reach(const Extent& extent) const {
  return saturating_sum(offset_of(extent.height - 1, extent.depth - 1), extent.width);
}

int direction_of(const Call& call) {
  const bool from_device = call.has_trait(Trait::FromDevice), to_device = call.has_trait(Trait::ToDevice);
  if (from_device || to_device) return kind_between(from_device, to_device);
  return call.get(&op::Copy::direction).value_or(cudaMemcpyDefault);
}

std::optional<Copy> copy_of(const Call& call, const State& state) {
  std::optional<Copy> copy = shape_of(call, state);
  if (copy) copy->node = call.graph || call.node;
  return copy;
}

std::vector<std::string> frozen_changes(const Copy& before, const Copy& after) {
  if (before.fill.has_value() != after.fill.has_value() || is_reshaped(before) || is_reshaped(after)) return {};
  return (before.fill ? fill_changes(before, after) : copy_changes(before, after)).texts;
}

Extent bytes_extent(const Array& array) {
  return {std::max<std::uint64_t>(row_bytes(array), 1), row_count(array),
          std::max<std::uint64_t>(array.extent.depth, 1)};
}

}  // namespace cuwhy
