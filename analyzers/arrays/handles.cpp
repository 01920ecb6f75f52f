// The array that a call frees, queries, or makes a texture or surface over.
#include "analyzers/arrays/checks.hpp"
#include "analyzers/arrays/formats.hpp"
#include "analyzers/pointers.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy {
namespace {

using enum Api;

constexpr auto frees = calls<cudaFreeArray, cudaFreeMipmappedArray>;
constexpr auto asks_sparse = calls<cudaArrayGetSparseProperties, cudaMipmappedArrayGetSparseProperties>;
constexpr auto asks_requirements = calls<cudaArrayGetMemoryRequirements, cudaMipmappedArrayGetMemoryRequirements>;
constexpr auto checks_kind = calls<cudaGetMipmappedArrayLevel, cudaCreateTextureObject, cudaCreateSurfaceObject,
                                   cudaBindTextureToArray, cudaBindTextureToMipmappedArray, cudaBindSurfaceToArray>;

bool asks_property(const Function& function) {
  return asks_sparse(function) || asks_requirements(function) || function.api == cudaArrayGetPlane;
}

bool takes_array(const Function& function) {
  return frees(function) || asks_property(function) || checks_kind(function) ||
         is_one_of(function.api, {cudaGetChannelDesc, cudaArrayGetInfo, cuArrayGetDescriptor, cuArray3DGetDescriptor});
}

struct Handle {
  std::string_view name;
  Address value = 0;
  const Array* array = nullptr;

  bool should_be_mipmapped() const { return name.ends_with("mipmap") || name == "mipmappedArray"; }
};

// A bind gives up on a bad reference before it looks at the array.
bool fails_earlier(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  const bool surface = call.api() == cudaBindSurfaceToArray;
  if (!call.is<op::BindTexture>()) return false;
  const Reference* reference = inquiry.state.code.reference(call.as<op::BindTexture>().reference.value_or(0));
  return !reference || reference->surface != surface;
}

std::optional<Handle> handle_of(const Inquiry& inquiry) {
  const Call& call = inquiry.call;
  if (!call.array || fails_earlier(inquiry)) return std::nullopt;
  return Handle{call.array.name(), *call.array, inquiry.state.arrays.find(*call.array)};
}

const Array* live_array_of(const Inquiry& inquiry) {
  const auto handle = handle_of(inquiry);
  return handle && handle->array && handle->array->live() ? handle->array : nullptr;
}

std::optional<Finding> null_handle(const Inquiry& inquiry) {
  const Function& function = *inquiry.call.function;
  const auto handle = handle_of(inquiry);
  if (!handle || handle->value || (frees(function) && function.of_runtime())) return std::nullopt;
  Finding finding = Finding::proven(
      asks_sparse(function) || asks_requirements(function) ? cudaErrorInvalidValue : cudaErrorInvalidResourceHandle,
      fmt::format("{} is null.", handle->name));
  if (const FailedCall* failure = failed_allocation(inquiry); failure && failure->call.is<op::AllocateArray>()) {
    return finding
        .because(fmt::format("an earlier {} failed with {}, and so gave no array.", api_name(failure->call),
                             name_of(failure->call.status())),
                 inquiry.site_of(failure->origin))
        .fix(fmt::format("check the result of that {}, and mend its failure first.", api_name(failure->call)));
  }
  if (inquiry.call.is<op::CreateTexture>() && !handle->should_be_mipmapped()) {
    finding.guess("a cudaResourceDesc that was zeroed and never filled in looks like this.");
  }
  return finding.fix(
      fmt::format("set it to the handle from {}. A function that allocates for its caller must take the "
                  "handle by reference.",
                  handle->should_be_mipmapped() ? "cudaMallocMipmappedArray" : "cudaMallocArray"));
}

std::optional<Finding> released(const Inquiry& inquiry) {
  const auto handle = handle_of(inquiry);
  if (!handle || !handle->array || !handle->array->released) return std::nullopt;
  const Origin& release = *handle->array->released;
  const std::string name = array_name(handle->value, inquiry.state);
  auto finding = unchecked_mistake(inquiry, cudaErrorContextIsDestroyed, fmt::format("{} was already freed.", name));
  if (!finding) return finding;
  add_array_origin(*finding, inquiry, *handle->array)
      .because(fmt::format("{} freed it.", name_of(release.api)), inquiry.site_of(release))
      .because("the driver does not check for this, so the same call can also crash.");
  if (frees(*inquiry.call.function)) return finding->fix("free it once, and set the handle to nullptr afterwards.");
  return finding->fix(
      fmt::format("move the {} after the last use of {}, or allocate it again.", name_of(release.api), name));
}

std::optional<Finding> unknown_handle(const Inquiry& inquiry) {
  const auto handle = handle_of(inquiry);
  if (!handle || !handle->value || handle->array) return std::nullopt;
  const Pointer pointer = classify(inquiry, handle->value);
  // Graphics interop and the driver API also make arrays, whose handles lie on the heap.
  const bool may_be_array = !pointer.allocation && (!pointer.fact || pointer.fact->region == Region::Heap);
  auto finding = unchecked_mistake(
      inquiry, cudaErrorDeviceUninitialized,
      fmt::format("{} is no array that a traced call made: it is {}.", handle->name, pointer_text(inquiry, pointer)));
  if (!finding) return finding;
  const bool names_handle = finding->error == cudaErrorInvalidResourceHandle ||
                            finding->error == cudaErrorDeviceUninitialized ||
                            finding->error == cudaErrorContextIsDestroyed;
  if (may_be_array && !names_handle && inquiry.call.failed()) return std::nullopt;
  if (pointer.allocation) add_origin(*finding, inquiry, pointer);
  if (pointer.allocation && frees(*inquiry.call.function)) {
    return finding->fix("release it with the function that matches its allocation, such as cudaFree.");
  }
  if (pointer.allocation && inquiry.call.api() == cudaCreateTextureObject) {
    return finding->fix("set resType to cudaResourceTypeLinear or cudaResourceTypePitch2D: 0 means an array.");
  }
  return finding->fix("pass the handle that cudaMallocArray or one of its siblings gave, with no & before it.");
}

std::optional<Finding> wrong_kind(const Inquiry& inquiry) {
  const auto handle = handle_of(inquiry);
  const Array* array = live_array_of(inquiry);
  if (!handle || !array || (array->levels > 0) == handle->should_be_mipmapped()) return std::nullopt;
  const Api api = inquiry.call.api();
  const std::string subject = fmt::format("{} is {}", handle->name, array_name(array->address, inquiry.state));
  // The driver takes whatever lies where a plain array keeps its format.
  auto finding =
      array->levels
          ? unchecked_mistake(inquiry,
                              api == cudaBindSurfaceToArray ? cudaErrorInvalidValue : cudaErrorInvalidChannelDescriptor,
                              subject + ", which is a mipmapped array and not a cudaArray_t.")
          : Finding::proven(cudaErrorInvalidValue, subject + ", which is a cudaArray_t and not a mipmapped array.");
  if (!finding) return finding;
  add_array_origin(*finding, inquiry, *array);
  if (array->levels && api != cudaCreateTextureObject) {
    return finding->fix("pass one of its levels, from cudaGetMipmappedArrayLevel(&level, mipmap, 0).");
  }
  if (!inquiry.call.is<op::CreateTexture>()) return finding->fix("pass a handle from cudaMallocMipmappedArray.");
  return finding->fix(array->levels ? "set resType to cudaResourceTypeMipmappedArray."
                                    : "set resType to cudaResourceTypeArray.");
}

std::optional<Finding> no_such_level(const Inquiry& inquiry) {
  const Array* array = live_array_of(inquiry);
  const std::uint64_t level = inquiry.call.as<op::QueryArray>().level.value_or(0);
  if (!array || !array->levels || level < array->levels) return std::nullopt;
  Finding finding = Finding::proven(
      cudaErrorInvalidValue, fmt::format("level is {}, but {} has {}, counted from 0.", level,
                                         array_name(array->address, inquiry.state), counted(array->levels, "level")));
  add_array_origin(finding, inquiry, *array);
  const unsigned most = full_level_count(*array);
  if (array->levels == most) {
    finding.because(
        fmt::format("level {} is already one texel, and a numLevels above {} is cut down silently.", most - 1, most));
  }
  return finding.fix(fmt::format("keep level below {}{}.", array->levels,
                                 level < most ? fmt::format(", or allocate it with numLevels={}", level + 1) : ""));
}

std::optional<Finding> lacks_property(const Inquiry& inquiry) {
  const Array* array = live_array_of(inquiry);
  if (!array) return std::nullopt;
  const bool asks_plane = inquiry.call.api() == cudaArrayGetPlane;
  const unsigned flag = asks_sparse(*inquiry.call.function) ? cudaArraySparse : cudaArrayDeferredMapping;
  if (asks_plane ? array->format.kind == cudaChannelFormatKindNV12 : (array->flags & flag) != 0) return std::nullopt;
  const std::string name = array_name(array->address, inquiry.state);
  const std::string flag_name = flags_text(enumeration("ArrayFlags"), flag);
  Finding finding = Finding::proven(
      cudaErrorInvalidValue,
      asks_plane ? fmt::format("{} has no planes: its format is {}, not NV12.", name, format_name(array->format))
                 : fmt::format("{} is only for arrays made with {}, and {} was not.", api_name(inquiry.call), flag_name,
                               name));
  return add_array_origin(finding, inquiry, *array)
      .fix(asks_plane ? "use the array itself."
                      : fmt::format("add {} to its flags, or leave this call out.", flag_name));
}

}  // namespace

std::vector<Rule> array_handle_rules() {
  return {
      {"array.null-handle", {cudaErrorInvalidResourceHandle, cudaErrorInvalidValue}, takes_array, null_handle},
      {"array.freed", unchecked_errors(), takes_array, released},
      {"array.unknown-handle", unchecked_errors(), takes_array, unknown_handle},
      {"array.wrong-kind", unchecked_errors(), checks_kind, wrong_kind},
      {"array.no-such-level", {cudaErrorInvalidValue}, calls<cudaGetMipmappedArrayLevel>, no_such_level},
      {"array.lacks-property", {cudaErrorInvalidValue}, asks_property, lacks_property},
  };
}

}  // namespace cuwhy
