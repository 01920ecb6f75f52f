// The driver's copies and fills, between every kind of memory and arrays.
// Pageable memory is always large enough, since the driver cannot check it, and no array is null.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include <algorithm>

#include "driver_generator.h"

namespace {

constexpr size_t kPageable = 16 << 20;

struct Buffer {
  CUdeviceptr start;
  size_t size;
};

struct Array {
  CUarray handle;
  size_t texel, row_bytes, rows, slices;
};

struct Box {
  size_t width, height, depth;
};

// One end of a CUDA_MEMCPY2D or CUDA_MEMCPY3D.
struct End {
  CUmemorytype type{};
  CUdeviceptr pointer = 0;
  CUarray array = nullptr;
  size_t x = 0, y = 0, z = 0, pitch = 0, rows = 0;
};

template <class Copy>
Copy copy_between(const End& from, const End& to, const Box& box) {
  Copy copy{};
  copy.srcMemoryType = from.type;
  copy.srcHost = from.type == CU_MEMORYTYPE_HOST ? pointer_to(from.pointer) : nullptr;
  copy.srcDevice = from.type == CU_MEMORYTYPE_HOST ? 0 : from.pointer;
  copy.srcArray = from.array;
  copy.srcXInBytes = from.x;
  copy.srcY = from.y;
  copy.srcPitch = from.pitch;
  copy.dstMemoryType = to.type;
  copy.dstHost = to.type == CU_MEMORYTYPE_HOST ? pointer_to(to.pointer) : nullptr;
  copy.dstDevice = to.type == CU_MEMORYTYPE_HOST ? 0 : to.pointer;
  copy.dstArray = to.array;
  copy.dstXInBytes = to.x;
  copy.dstY = to.y;
  copy.dstPitch = to.pitch;
  copy.WidthInBytes = box.width;
  copy.Height = box.height;
  return copy;
}

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) {
    primary_context();
    SETUP(cuStreamCreate(&own_stream, 0));
    for (int each = 0; each < 3; ++each) add_buffers(g.between(20000, 60000));
    for (int each = 0; each < 9; ++each) add_array(each % 3 + 1);
    // It shares its pages with live memory, so that the driver puts none of its own there for a fill to destroy.
    SETUP(cuMemAlloc(&freed, 70000));
    SETUP(cuMemFree(freed));
  }

  void copy_bytes() {
    const size_t count = g.percent(5) ? 0 : g.between(1, 8000);
    switch (g.below(8)) {
      case 0:
        g.tried(cuMemcpy(unified(count), unified(count), count));
        break;
      case 1:
        g.tried(cuMemcpyAsync(unified(count), unified(count), count, stream()));
        break;
      case 2:
        g.tried(cuMemcpyHtoD(on_device(count), pointer_to(on_host(count)), count));
        break;
      case 3:
        g.tried(cuMemcpyHtoDAsync(on_device(count), pointer_to(on_host(count)), count, stream()));
        break;
      case 4:
        g.tried(cuMemcpyDtoH(pointer_to(on_host(count)), on_device(count), count));
        break;
      case 5:
        g.tried(cuMemcpyDtoHAsync(pointer_to(on_host(count)), on_device(count), count, stream()));
        break;
      case 6:
        g.tried(cuMemcpyDtoD(on_device(count), on_device(count), count));
        break;
      default:
        g.tried(cuMemcpyDtoDAsync(on_device(count), on_device(count), count, stream()));
    }
  }

  void copy_row_of_array() {
    const Array array = g.percent(75) ? arrays[g.below(3) * 3] : any_of(arrays);
    const size_t offset = g.percent(50) ? 0 : g.below(array.row_bytes / array.texel) * array.texel + g.percent(10);
    const size_t rest = array.row_bytes - std::min(offset, array.row_bytes);
    const size_t count = g.percent(60) ? g.below(rest / array.texel + 1) * array.texel
                                       : g.near(rest, g.one_of<size_t>({1, array.texel}));
    switch (g.below(4)) {
      case 0:
        g.tried(cuMemcpyHtoA(array.handle, offset, pointer_to(on_host(count)), count));
        break;
      case 1:
        g.tried(cuMemcpyAtoH(pointer_to(on_host(count)), array.handle, offset, count));
        break;
      case 2:
        g.tried(cuMemcpyDtoA(array.handle, offset, on_device(count), count));
        break;
      default:
        g.tried(cuMemcpyAtoD(on_device(count), array.handle, offset, count));
    }
  }

  void copy_rows() {
    const Box box = any_box(1);
    const auto copy = copy_between<CUDA_MEMCPY2D>(end_for(box, false), end_for(box, false), box);
    switch (g.below(3)) {
      case 0:
        g.tried(cuMemcpy2D(or_null(&copy, 2)));
        break;
      case 1:
        g.tried(cuMemcpy2DUnaligned(or_null(&copy, 2)));
        break;
      default:
        g.tried(cuMemcpy2DAsync(or_null(&copy, 2), stream()));
    }
  }

  void copy_slices() {
    const Box box = any_box(g.percent(3) ? 0 : g.between(1, 3));
    const End from = end_for(box, true), to = end_for(box, true);
    auto copy = copy_between<CUDA_MEMCPY3D>(from, to, box);
    copy.srcZ = from.z;
    copy.srcHeight = from.rows;
    copy.dstZ = to.z;
    copy.dstHeight = to.rows;
    copy.Depth = box.depth;
    if (g.percent(50)) {
      g.tried(cuMemcpy3D(or_null(&copy, 2)));
    } else {
      g.tried(cuMemcpy3DAsync(or_null(&copy, 2), stream()));
    }
  }

  void fill() {
    const size_t unit = 1 << g.below(3), count = g.percent(5) ? 0 : g.between(1, 2000);
    const CUdeviceptr start = aligned(on_device(count * unit, unit), unit);
    if (g.percent(50)) {
      g.tried(unit == 1   ? cuMemsetD8(start, 1, count)
              : unit == 2 ? cuMemsetD16(start, 1, count)
                          : cuMemsetD32(start, 1, count));
    } else {
      g.tried(unit == 1   ? cuMemsetD8Async(start, 1, count, stream())
              : unit == 2 ? cuMemsetD16Async(start, 1, count, stream())
                          : cuMemsetD32Async(start, 1, count, stream()));
    }
  }

  void fill_rows() {
    const size_t unit = 1 << g.below(3), width = g.below(40), height = g.below(12);
    const size_t pitch = aligned(g.percent(30) ? g.near(width * unit, unit) : g.one_of({160, 256, 512}), unit);
    const CUdeviceptr start = aligned(on_device((height ? height - 1 : 0) * pitch + width * unit, unit), unit);
    if (g.percent(50)) {
      g.tried(unit == 1   ? cuMemsetD2D8(start, pitch, 1, width, height)
              : unit == 2 ? cuMemsetD2D16(start, pitch, 1, width, height)
                          : cuMemsetD2D32(start, pitch, 1, width, height));
    } else {
      g.tried(unit == 1   ? cuMemsetD2D8Async(start, pitch, 1, width, height, stream())
              : unit == 2 ? cuMemsetD2D16Async(start, pitch, 1, width, height, stream())
                          : cuMemsetD2D32Async(start, pitch, 1, width, height, stream()));
    }
  }

 private:
  void add_buffers(size_t size) {
    CUdeviceptr start = 0;
    SETUP(cuMemAlloc(&start, size));
    device_buffers.push_back({start, size});
    SETUP(cuMemAllocManaged(&start, size, CU_MEM_ATTACH_GLOBAL));
    managed_buffers.push_back({start, size});
    SETUP(cuMemAllocHost(reinterpret_cast<void**>(&start), size));
    pinned_buffers.push_back({start, size});
  }

  void add_array(int dimensions) {
    const bool floats = g.percent(50);
    const unsigned channels = g.one_of({1, 2, 4});
    const CUDA_ARRAY3D_DESCRIPTOR shape{g.between(64, 100),
                                        dimensions > 1 ? g.between(8, 16) : 0,
                                        dimensions > 2 ? g.between(3, 6) : 0,
                                        floats ? CU_AD_FORMAT_FLOAT : CU_AD_FORMAT_UNSIGNED_INT8,
                                        channels,
                                        0};
    CUarray handle = nullptr;
    SETUP(cuArray3DCreate(&handle, &shape));
    const size_t texel = channels * (floats ? 4 : 1);
    arrays.push_back(
        {handle, texel, shape.Width * texel, std::max<size_t>(shape.Height, 1), std::max<size_t>(shape.Depth, 1)});
  }

  CUstream stream() { return g.one_of<CUstream>({own_stream, own_stream, nullptr, CU_STREAM_PER_THREAD}); }
  size_t aligned(size_t value, size_t unit) { return g.percent(90) ? value / unit * unit : value; }

  // Where `bytes` fit into one of the buffers, or just do or do not.
  CUdeviceptr place_in(const std::vector<Buffer>& buffers, size_t bytes, size_t step = 1) {
    const Buffer buffer = any_of(buffers);
    const size_t last = buffer.size - std::min(bytes, buffer.size);
    if (g.percent(65)) return buffer.start + (g.percent(50) ? 0 : g.below(last + 1));
    return buffer.start + std::min(g.near(last, step), buffer.size - 1);
  }

  CUdeviceptr on_device(size_t bytes, size_t step = 1) {
    if (g.percent(9)) return g.one_of<CUdeviceptr>({0, freed, pageable});
    return place_in(g.percent(75) ? device_buffers : g.percent(50) ? managed_buffers : pinned_buffers, bytes, step);
  }

  CUdeviceptr on_host(size_t bytes) {
    if (g.percent(50)) return or_null(pageable, 6);
    return place_in(g.percent(80) ? pinned_buffers : managed_buffers, bytes);
  }

  CUdeviceptr unified(size_t bytes) { return g.percent(40) ? on_host(bytes) : place_in(device_buffers, bytes); }

  Box any_box(size_t depth) {
    const size_t width = g.percent(3) ? 0 : g.percent(85) ? 16 * g.between(1, 4) : g.between(1, 64);
    return {width, g.percent(3) ? 0 : g.between(1, 8), depth};
  }

  size_t position(size_t extent, size_t size, size_t step = 1) {
    const size_t last = size - std::min(extent, size);
    return g.percent(88) ? g.one_of<size_t>({0, g.below(last / step + 1) * step})
                         : g.near(last, g.one_of<size_t>({1, step}));
  }

  End array_end(const Box& box, bool has_depth) {
    const Array array = g.percent(80) ? arrays[g.below(3) * 3 + (has_depth ? 2 : 1)] : any_of(arrays);
    End end{CU_MEMORYTYPE_ARRAY, 0, array.handle};
    end.x = position(box.width, array.row_bytes, array.texel);
    end.y = position(box.height, array.rows);
    if (has_depth) end.z = position(box.depth, array.slices);
    return end;
  }

  End end_for(const Box& box, bool has_depth) {
    if (g.percent(25)) return array_end(box, has_depth);
    End end{g.one_of({CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_UNIFIED})};
    if (g.percent(25)) end.x = g.below(20);
    if (g.percent(25)) end.y = g.below(4);
    if (has_depth && g.percent(25)) end.z = g.below(3);
    end.pitch = g.percent(80)   ? g.one_of({96, 128, 512})
                : g.percent(15) ? 0
                                : g.near(box.width + (g.percent(50) ? end.x : 0));
    if (has_depth) end.rows = g.percent(80) ? 12 : g.percent(20) ? 0 : g.near(box.height + (g.percent(50) ? end.y : 0));
    const size_t rows =
        (end.z + std::max<size_t>(box.depth, 1) - 1) * end.rows + end.y + std::max<size_t>(box.height, 1) - 1;
    const size_t reach = rows * end.pitch + end.x + box.width;
    end.pointer = end.type == CU_MEMORYTYPE_HOST     ? on_host(reach)
                  : end.type == CU_MEMORYTYPE_DEVICE ? on_device(reach)
                                                     : unified(reach);
    // Null and a position would make a host pointer to no memory.
    if (!end.pointer) end.x = end.y = end.z = 0;
    if (g.percent(2)) end.type = static_cast<CUmemorytype>(g.one_of({0, 0, 5}));
    return end;
  }

  std::vector<Buffer> device_buffers, managed_buffers, pinned_buffers;
  std::vector<Array> arrays;  // of 1, 2 and 3 dimensions in turn
  CUdeviceptr pageable = address_of(std::calloc(kPageable, 1));
  CUdeviceptr freed = 0;
  CUstream own_stream = nullptr;
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
  constexpr void (Maker::*kCalls[])() = {&Maker::copy_bytes, &Maker::copy_row_of_array,
                                         &Maker::copy_rows,  &Maker::copy_slices,
                                         &Maker::fill,       &Maker::fill_rows};
  (maker.*kCalls[generator.one_of({0, 0, 0, 1, 2, 2, 3, 3, 4, 5})])();
}
