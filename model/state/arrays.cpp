#include "model/state/arrays.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace cuwhy {

std::string shape_text(const Array& array) {
  std::string text = std::to_string(array.extent.width);
  for (const std::uint64_t side : {array.extent.height, array.extent.depth}) {
    if (side) text += fmt::format(" x {}", side);
  }
  return fmt::format("{} {}", text, text_of(array.format));
}

bool ArrayState::follows(Api api) {
  using enum Api;
  return is_one_of(api, {cudaMallocArray, cudaMalloc3DArray, cudaMallocMipmappedArray, cudaGetMipmappedArrayLevel,
                         cudaFreeArray, cudaFreeMipmappedArray, cudaCreateTextureObject, cudaDestroyTextureObject,
                         cudaCreateSurfaceObject, cudaDestroySurfaceObject});
}

void ArrayState::apply(const Call& call, const Origin& origin) {
  const Address first_argument = call.word_at(0);
  switch (call.api()) {
    case Api::cudaMallocArray:
      add_array(call, origin, call.value("*array"), {call.value("width"), call.value("height"), 0});
      break;
    case Api::cudaMalloc3DArray:
      add_array(call, origin, call.value("*array"), call.load<Extent>("extent.width"));
      break;
    case Api::cudaMallocMipmappedArray:
      add_array(call, origin, call.value("*mipmappedArray"), call.load<Extent>("extent.width"));
      break;
    case Api::cudaGetMipmappedArrayLevel:
      add_level(call, origin);
      break;
    case Api::cudaFreeMipmappedArray:
      if (first_argument)
        arrays_.release_if([&](const Array& array) { return array.mipmapped == first_argument; }, origin);
      [[fallthrough]];
    case Api::cudaFreeArray:
      arrays_.release(first_argument, origin);
      break;
    case Api::cudaCreateTextureObject:
      textures_.add(call.value("*pTexObject"), call.device, origin);
      break;
    case Api::cudaDestroyTextureObject:
      textures_.release(first_argument, origin);
      break;
    case Api::cudaCreateSurfaceObject:
      surfaces_.add(call.value("*pSurfObject"), call.device, origin);
      break;
    case Api::cudaDestroySurfaceObject:
      surfaces_.release(first_argument, origin);
      break;
    case Api::cudaDeviceReset:
    case Api::cudaThreadExit:
      arrays_.release_device(call.device, origin);
      textures_.release_device(call.device, origin);
      surfaces_.release_device(call.device, origin);
      break;
    default:
      break;
  }
}

void ArrayState::add_array(const Call& call, const Origin& origin, Address handle, const Extent& extent) {
  if (!handle) return;
  Array& array = arrays_.add(handle, call.device, origin);
  array.format = call.load<ChannelFormat>("desc.x");
  array.extent = extent;
  array.flags = static_cast<unsigned>(call.value("flags"));
  if (call.has("numLevels")) array.levels = std::max(static_cast<unsigned>(call.value("numLevels")), 1U);
}

void ArrayState::add_level(const Call& call, const Origin& origin) {
  const Array* parent = arrays_.find_live(call.value("mipmappedArray"));
  const Address handle = call.value("*levelArray");
  if (!parent || !handle || arrays_.find_live(handle)) return;
  const std::uint64_t level = std::min<std::uint64_t>(call.value("level"), 63);
  const auto halved = [&](std::uint64_t side) { return side ? std::max<std::uint64_t>(side >> level, 1) : 0; };
  const bool depth_counts_layers = (parent->flags & (cudaArrayLayered | cudaArrayCubemap)) != 0;
  Array& array = arrays_.add(handle, parent->device, origin);
  array.format = parent->format;
  array.extent = {halved(parent->extent.width), halved(parent->extent.height),
                  depth_counts_layers ? parent->extent.depth : halved(parent->extent.depth)};
  array.flags = parent->flags;
  array.mipmapped = parent->address;
}

}  // namespace cuwhy
