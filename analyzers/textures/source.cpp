// The memory behind a texture: whether it is there, and whether its format exists.
#include "analyzers/textures/source.hpp"

#include "analyzers/arrays/formats.hpp"
#include "analyzers/pointers.hpp"
#include "analyzers/textures/checks.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

using enum Api;

constexpr auto creates_object = calls<cudaCreateTextureObject, cudaCreateSurfaceObject>;

std::optional<ChannelFormat> format_at(const Call& call, std::string_view first_member) {
  return call.has(first_member) ? std::optional(call.load<ChannelFormat>(first_member)) : std::nullopt;
}

TextureSource bound_source(const Call& call) {
  TextureSource source;
  source.bound = true;
  source.type = call.api() == cudaBindTexture                   ? cudaResourceTypeLinear
                : call.api() == cudaBindTexture2D               ? cudaResourceTypePitch2D
                : call.api() == cudaBindTextureToMipmappedArray ? cudaResourceTypeMipmappedArray
                                                                : cudaResourceTypeArray;
  source.pointer = call.value("devPtr");
  source.format = format_at(call, "desc.x");
  source.bytes = call.value("size");
  source.width = call.value("width");
  source.height = call.value("height");
  source.pitch = call.value("pitch");
  return source;
}

std::optional<TextureSource> described_source(const Call& call) {
  const std::uint64_t type = call.value("pResDesc.resType");
  if (!call.has("pResDesc.resType") || type > cudaResourceTypePitch2D) return std::nullopt;
  TextureSource source;
  source.type = static_cast<cudaResourceType>(type);
  const bool linear = source.type == cudaResourceTypeLinear;
  source.pointer = call.value(linear ? "pResDesc.res.linear.devPtr" : "pResDesc.res.pitch2D.devPtr");
  source.format = format_at(call, linear ? "pResDesc.res.linear.desc.x" : "pResDesc.res.pitch2D.desc.x");
  source.bytes = call.value("pResDesc.res.linear.sizeInBytes");
  source.width = call.value("pResDesc.res.pitch2D.width");
  source.height = call.value("pResDesc.res.pitch2D.height");
  source.pitch = call.value("pResDesc.res.pitch2D.pitchInBytes");
  return source;
}

// The runtime then skips its own checks of the resource.
bool lacks_settings(const Call& call) { return call.has("pTexDesc") && call.value("pTexDesc") == 0; }

std::optional<Finding> bad_resource_type(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (!call.has("pResDesc.resType") || described_source(call) || lacks_settings(call)) return std::nullopt;
  return Finding::proven(
             cudaErrorInvalidValue,
             fmt::format("resType is {} ({}), which is no cudaResourceType.", call.int_value("pResDesc.resType"),
                         hex(static_cast<std::uint32_t>(call.value("pResDesc.resType")))))
      .guess("the cudaResourceDesc may never have been initialised.")
      .fix("zero it with `cudaResourceDesc resource = {};`, then set resType and the member of res that goes with it.");
}

// cudaBindTexture2D checks these two before it looks at the pointer; cudaBindTexture checks its descriptor after.
bool fails_before_pointer(const Inquiry& inquiry, const TextureSource& source) {
  const bool bad_format = source.format && !is_valid(*source.format, inquiry.runtime_version());
  return source.type == cudaResourceTypePitch2D && (bad_format || !source.width || !source.height);
}

std::optional<Finding> not_device_memory(const Inquiry& inquiry) {
  const auto source = source_of(inquiry);
  if (!source || fails_before_pointer(inquiry, *source)) return std::nullopt;
  const Pointer pointer = classify(inquiry, source->pointer);
  if (!pointer.not_cuda_memory()) return std::nullopt;
  // The driver finds no allocation there, and the runtime has one error for all that is not found.
  Finding finding = Finding::proven(
      cudaErrorSymbolNotFound,
      fmt::format("devPtr is {}, but a texture reads memory that CUDA allocated.", pointer_text(inquiry, pointer)));
  add_origin(finding, inquiry, pointer)
      .because("no symbol is involved: this is the runtime's error for an unknown address.");
  return finding.fix(pointer.kind == PointerKind::Array ? "bind it with cudaBindTextureToArray."
                                                        : device_pointer_fix(inquiry, pointer, "devPtr"));
}

std::optional<Finding> bad_format(const Inquiry& inquiry) {
  const auto source = source_of(inquiry);
  const int version = inquiry.runtime_version();
  if (!source || (source->in_array() && !source->bound) || lacks_settings(inquiry.call)) return std::nullopt;
  if (source->format && !is_valid(*source->format, version)) {
    return invalid_format(*source->format, source->name("desc"), version);
  }
  const auto declared = format_at(inquiry.call, "texref.channelDesc.x");
  const Reference* reference = inquiry.state.code.reference(inquiry.call.value("texref"));
  if (!reference || !declared || is_valid(*declared, version)) return std::nullopt;
  if (source->array && source->array->format != source->format) return std::nullopt;  // which is checked first
  return invalid_format(*declared, reference->name() + ".channelDesc", version);
}

bool has_descriptor(const Function& function) { return binds_texture(function) || creates_object(function); }

}  // namespace

std::string TextureSource::name(std::string_view member) const {
  if (bound) return std::string(member);
  return fmt::format("res.{}.{}", type == cudaResourceTypeLinear ? "linear" : "pitch2D",
                     member == "pitch"  ? "pitchInBytes"
                     : member == "size" ? "sizeInBytes"
                                        : member);
}

std::optional<TextureSource> source_of(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  auto source = creates_object(*call.function) ? described_source(call) : bound_source(call);
  if (!source || !source->in_array()) return source;
  const Array* array = inquiry.state.arrays.find(call.first(FieldKind::Array).value_or(0));
  if (!array) return source;
  if (!array->live() || (array->levels > 0) != (source->type == cudaResourceTypeMipmappedArray)) return std::nullopt;
  source->array = array;
  if (!source->bound) source->format = array->format;
  return source;
}

std::optional<TextureSource> formatted_source_of(const Inquiry& inquiry) {
  auto source = source_of(inquiry);
  return source && source->format && is_valid(*source->format, inquiry.runtime_version()) ? source : std::nullopt;
}

std::string declaration_text(const Reference& reference, const ChannelFormat& format) {
  static constexpr std::array<std::pair<int, std::string_view>, 4> kNamedTypes{{
      {0x0c, "cudaTextureTypeCubemap"},
      {0xf1, "cudaTextureType1DLayered"},
      {0xf2, "cudaTextureType2DLayered"},
      {0xfc, "cudaTextureTypeCubemapLayered"},
  }};
  std::string type = std::to_string(reference.type);
  for (const auto& [value, name] : kNamedTypes) {
    if (value == reference.type) type = name;
  }
  return fmt::format("texture<{}, {}{}>", format_name(format), type,
                     reference.normalized_read ? ", cudaReadModeNormalizedFloat" : "");
}

std::vector<Rule> texture_source_rules() {
  return {
      {"texture.invalid-resource-type", {cudaErrorInvalidValue}, creates_object, bad_resource_type},
      {"texture.not-device-memory",
       {cudaErrorSymbolNotFound},
       calls<cudaBindTexture, cudaBindTexture2D>,
       not_device_memory},
      {"texture.invalid-format", {cudaErrorInvalidChannelDescriptor}, has_descriptor, bad_format},
  };
}

}  // namespace cuwhy
