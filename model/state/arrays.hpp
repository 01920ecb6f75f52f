// CUDA arrays, and the texture and surface objects made over memory.
#pragma once

#include "model/call.hpp"
#include "model/shapes.hpp"
#include "model/state/lifetime.hpp"

namespace cuwhy {

struct Array : Lifetime {
  ChannelFormat format;
  Extent extent;  // in texels, as it was asked for: a 1D array's height is 0
  unsigned flags = 0;
  unsigned levels = 0;    // above 0 for a cudaMipmappedArray_t
  Address mipmapped = 0;  // for one level of a mipmapped array: that array
};

struct TextureObject : Lifetime {};

// "1920 x 1080 uchar2".
std::string shape_text(const Array& array);

class ArrayState {
 public:
  static bool follows(Api api);
  void apply(const Call& call, const Origin& origin);

  const Array* find(Address handle) const { return arrays_.find(handle); }
  const Registry<Array>& arrays() const { return arrays_; }
  const Registry<TextureObject>& textures() const { return textures_; }
  const Registry<TextureObject>& surfaces() const { return surfaces_; }

 private:
  void add_array(const Call& call, const Origin& origin, Address handle, const Extent& extent);
  void add_level(const Call& call, const Origin& origin);

  Registry<Array> arrays_;
  Registry<TextureObject> textures_;
  Registry<TextureObject> surfaces_;
};

}  // namespace cuwhy
