// Arguments that are wrong whatever memory they describe.
#include "analyzers/copies/checks.hpp"
#include "analyzers/pointers.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy::copies {
namespace {

// The kind that fits where the two sides really are.
std::string fitting_kind(const Side& side) {
  const bool to_device = lies_on_device({side.inquiry, side.copy, true});
  const bool from_device = lies_on_device({side.inquiry, side.copy, false});
  return fmt::format("cudaMemcpy{}To{}", from_device ? "Device" : "Host", to_device ? "Device" : "Host");
}

}  // namespace

Answer null_parameters(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  for (const Pointee& pointee : call.function->pointees) {
    if (pointee.role != PointeeRole::In || call.word_at(pointee.pointer_offset)) continue;

    const std::string_view type = call.is<op::Fill>()                   ? "cudaMemsetParams"
                                  : call.as<op::Copy>().to_device.field ? "cudaMemcpy3DPeerParms"
                                                                        : "cudaMemcpy3DParms";
    return Finding::proven(cudaErrorInvalidValue, "the pointer to the parameters is null.")
        .fix(fmt::format("declare {} parameters = {{}}, fill it in, and pass &parameters.", type));
  }
  return std::nullopt;
}

Answer no_such_device(const Side& side) {
  const std::optional<int> ordinal = side.end().device;
  if (!ordinal || !side.inquiry.lacks_device(*ordinal)) return std::nullopt;
  const int count = side.inquiry.device_count();
  Finding finding = Finding::proven(
      cudaErrorInvalidDevice,
      fmt::format("{}Device is {}, but the program sees {}.", side.prefix(), *ordinal, counted(count, "device")));
  if (const Environment* environment = side.inquiry.facts.environment(); environment && environment->visible_devices) {
    finding.because(fmt::format("CUDA_VISIBLE_DEVICES is \"{}\", and the devices that it names are numbered from 0.",
                                *environment->visible_devices));
  }
  const Allocation* allocation = side.inquiry.state.memory.live_at(side.end().address);
  return finding.fix(allocation ? fmt::format("pass {}Device={}, where {} was allocated.", side.prefix(),
                                              allocation->device, side.name())
                                : fmt::format("pass a {}Device below {}.", side.prefix(), count));
}

Answer invalid_kind(const Side& side) {
  if (is_kind(side.copy.direction)) return std::nullopt;
  Finding finding = Finding::proven(cudaErrorInvalidMemcpyDirection,
                                    fmt::format("kind is {}, which is no cudaMemcpyKind.", side.copy.direction));
  if (side.copy.form == Copy::Form::Volume) finding.guess("the parameters may not have been zeroed with = {}.");
  return finding.fix(fmt::format("pass kind={}.", fitting_kind(side)));
}

Answer kind_contradicts_call(const Side& side) {
  const int direction = side.copy.direction;
  if (side.end().linear() || !is_kind(direction) || direction == cudaMemcpyDefault || side.said_device()) {
    return std::nullopt;
  }
  // A 3D copy takes a destination array for what it is, whatever the kind says.
  const bool volume = side.copy.form == Copy::Form::Volume;
  if (volume && (side.destination || side.end().spare_pointer)) return std::nullopt;
  const State& state = side.inquiry.state;
  const Variable* variable = state.code.variable(side.end().address);
  const std::string what = side.end().array() ? array_name(side.end().address, state)
                           : variable         ? variable->name()
                                              : "a symbol";
  return Finding::proven(volume ? cudaErrorInvalidValue : cudaErrorInvalidMemcpyDirection,
                         fmt::format("{} says that the {} is on the host, but it is {}, on the device.",
                                     kind_text(direction), side.destination ? "destination" : "source", what))
      .fix(fmt::format("pass kind={}.", fitting_kind(side)));
}

Answer array_or_pointer(const Side& side) {
  const CopyEnd& end = side.end();
  if (end.spare_pointer) {
    return Finding::proven(
               cudaErrorInvalidValue,
               fmt::format("both {0}Array ({1}) and {0}Ptr.ptr ({2}) are set, and a copy takes only one.",
                           side.prefix(), array_name(end.address, side.inquiry.state), hex(end.spare_pointer)))
        .guess("the parameters may be left over from another copy, or never zeroed.")
        .fix(fmt::format("zero the parameters with = {{}}, and set only one of {0}Array and {0}Ptr.", side.prefix()));
  }
  if (end.address || side.copy.fill) return std::nullopt;
  Finding finding =
      Finding::proven(cudaErrorInvalidValue, fmt::format("both {0}Array and {0}Ptr.ptr are null.", side.prefix()));
  return add_origin(finding, side.inquiry, classify(side.inquiry, 0))
      .fix(fmt::format("set {0}Array to an array, or {0}Ptr to make_cudaPitchedPtr(pointer, pitch, width, height).",
                       side.prefix()));
}

Answer fill_element(const Side& side) {
  const Copy& copy = side.copy;
  if (!copy.fill) return std::nullopt;
  const std::uint64_t element = copy.element_bytes;
  if (element != 1 && element != 2 && element != 4) {
    const std::uint64_t unit = element && element % 4 == 0 ? 4 : 1;
    return Finding::proven(cudaErrorInvalidValue, fmt::format("elementSize is {}, and must be 1, 2 or 4.", element))
        .fix(element ? fmt::format("set elementSize={} and width={}.", unit, copy.extent.width / unit)
                     : "set elementSize=1, and give width in bytes.");
  }
  const bool odd_pitch = copy.extent.height > 1 && copy.to.pitch % element != 0;
  if (!odd_pitch && copy.to.address % element == 0) return std::nullopt;
  if (side.inquiry.call.function->of_driver()) {
    return invalid(fmt::format("{} is {}, which is no multiple of the {} bytes of each element of {}.",
                               odd_pitch ? side.pitch_name() : side.name(),
                               odd_pitch ? std::to_string(copy.to.pitch) : hex(copy.to.address), element,
                               api_name(side.inquiry.call)),
                   fmt::format("align it to {} bytes, or fill single bytes with the D8 form of the call.", element));
  }
  return Finding::proven(cudaErrorInvalidValue, fmt::format("{} is no multiple of elementSize, {}.",
                                                            odd_pitch ? fmt::format("pitch ({})", copy.to.pitch)
                                                                      : fmt::format("dst ({})", hex(copy.to.address)),
                                                            element))
      .fix(fmt::format("align it to {} bytes, or set elementSize=1 and width={}.", element, copy.extent.width));
}

Answer empty_node(const Side& side) {
  const Extent& extent = side.copy.extent;
  if (!side.copy.empty() || !side.copy.element_bytes) return std::nullopt;
  const std::string name = !extent.width ? side.width_name() : !extent.height ? side.height_name() : "extent.depth";
  return Finding::proven(cudaErrorInvalidValue,
                         fmt::format("{} is 0, and a graph's {} node cannot be empty.", name, side.noun()))
      .fix(extent.width
               ? fmt::format("set {}=1: a dimension that is not used is 1.", name)
               : "leave the node out when there is nothing to write, or add cudaGraphAddEmptyNode in its place.");
}

}  // namespace cuwhy::copies
