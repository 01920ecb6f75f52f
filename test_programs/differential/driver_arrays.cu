// The driver's arrays, of every shape. Only one side at a time is near its limit, so that they stay small.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include "driver_generator.h"

namespace {

struct Kind {
  unsigned flags;
  CUdevice_attribute width, height, depth;
};

constexpr auto kNoSide = static_cast<CUdevice_attribute>(0);
constexpr unsigned kLayered = CUDA_ARRAY3D_LAYERED, kCubemap = CUDA_ARRAY3D_CUBEMAP;
#define LIMIT(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name

const std::vector<Kind> kKinds{
    {0, LIMIT(TEXTURE1D_WIDTH), kNoSide, kNoSide},
    {0, LIMIT(TEXTURE2D_WIDTH), LIMIT(TEXTURE2D_HEIGHT), kNoSide},
    {0, LIMIT(TEXTURE3D_WIDTH), LIMIT(TEXTURE3D_HEIGHT), LIMIT(TEXTURE3D_DEPTH)},
    {kLayered, LIMIT(TEXTURE1D_LAYERED_WIDTH), kNoSide, LIMIT(TEXTURE1D_LAYERED_LAYERS)},
    {kLayered, LIMIT(TEXTURE2D_LAYERED_WIDTH), LIMIT(TEXTURE2D_LAYERED_HEIGHT), LIMIT(TEXTURE2D_LAYERED_LAYERS)},
    {CUDA_ARRAY3D_SURFACE_LDST, LIMIT(SURFACE1D_WIDTH), kNoSide, kNoSide},
    {CUDA_ARRAY3D_SURFACE_LDST, LIMIT(SURFACE2D_WIDTH), LIMIT(SURFACE2D_HEIGHT), kNoSide},
    {CUDA_ARRAY3D_TEXTURE_GATHER, LIMIT(TEXTURE2D_GATHER_WIDTH), LIMIT(TEXTURE2D_GATHER_HEIGHT), kNoSide},
};

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) {
    primary_context();
    // It stays, so that the driver keeps a block and the calls are quick.
    const CUDA_ARRAY_DESCRIPTOR shape{8, 8, CU_AD_FORMAT_FLOAT, 1};
    SETUP(cuArrayCreate(&kept, &shape));
  }

  void create() {
    CUarray made = nullptr;
    if (g.percent(35)) {
      const CUDA_ARRAY3D_DESCRIPTOR whole = shape_of(kKinds[g.below(2)]);
      const CUDA_ARRAY_DESCRIPTOR shape{whole.Width, whole.Height, whole.Format, whole.NumChannels};
      g.tried(cuArrayCreate(or_null(&made, 4), or_null(&shape, 4)));
    } else {
      CUDA_ARRAY3D_DESCRIPTOR shape = g.percent(20) ? cubemap() : shape_of(any_of(kKinds));
      if (g.percent(15)) shape.Flags ^= g.one_of({1, 2, 4, 8, 1 << 12, 1 << 20});
      g.tried(cuArray3DCreate(or_null(&made, 4), or_null(&shape, 4)));
    }
    if (g.percent(25)) describe(made ? made : kept);
    if (made && g.percent(70)) {
      SETUP(cuArrayDestroy(made));
    } else if (made || g.percent(5)) {
      g.tried(cuArrayDestroy(made));
    }
  }

 private:
  void describe(CUarray array) {
    CUDA_ARRAY_DESCRIPTOR flat;
    CUDA_ARRAY3D_DESCRIPTOR deep;
    if (g.percent(50)) {
      g.tried(cuArrayGetDescriptor(or_null(&flat), or_null(array)));
    } else {
      g.tried(cuArray3DGetDescriptor(or_null(&deep), or_null(array)));
    }
  }

  CUDA_ARRAY3D_DESCRIPTOR texels(unsigned flags) {
    const int format = g.percent(93) ? g.one_of({1, 2, 3, 8, 9, 10, 16, 32}) : g.one_of({0, 0, 4, 33, 4096});
    const unsigned channels = g.percent(90) ? g.one_of({1, 2, 4}) : g.one_of({0, 3, 3, 5, 8});
    return {0, 0, 0, static_cast<CUarray_format>(format), channels, flags};
  }

  size_t side(CUdevice_attribute limit, bool at_limit) {
    if (limit == kNoSide) return g.percent(5) ? g.between(1, 4) : 0;
    if (!at_limit) return g.percent(4) ? 0 : g.between(1, 6);
    int most = 0;
    SETUP(cuDeviceGetAttribute(&most, limit, 0));
    return g.near(most);
  }

  CUDA_ARRAY3D_DESCRIPTOR shape_of(const Kind& kind) {
    CUDA_ARRAY3D_DESCRIPTOR shape = texels(kind.flags);
    const auto longest = g.below(5);
    shape.Width = side(kind.width, longest == 0);
    shape.Height = side(kind.height, longest == 1);
    shape.Depth = side(kind.depth, longest == 2);
    return shape;
  }

  CUDA_ARRAY3D_DESCRIPTOR cubemap() {
    CUDA_ARRAY3D_DESCRIPTOR shape = texels(g.one_of({kCubemap, kCubemap | kLayered}));
    shape.Width = g.between(1, 32);
    shape.Height = g.percent(80) ? shape.Width : g.near(shape.Width);
    shape.Depth = g.percent(75) ? g.one_of({6, 6, 6, 12}) : g.near(6);
    return shape;
  }

  CUarray kept = nullptr;
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
  maker.create();
}
