// Copies and fills: linear, 2D and 3D; arrays, symbols, peers and graph nodes.
//
// Left out, because the runtime crashes or faults where it should fail: running off pageable memory, a wild pointer
// that it takes for pageable, a negative size in a fill or in a pool's memory, and one row with pitch 0 beside an
// array.
#include <algorithm>
#include <vector>

#include "generator.h"

__constant__ float coefficients[61];
__device__ char table[5000];
__device__ int counter;
__managed__ int managed_counts[100];

namespace {

enum Mistake {
  kOverrun,
  kBadPointer,
  kWrongMemory,
  kWrongKind,
  kShortPitch,
  kHugePitch,
  kShortSlice,
  kNegativeSize,
  kEmpty,
  kArrayWidth,
  kArrayHeight,
  kArrayDepth,
  kPartOfTexel,
  kOperands,
  kOrdinal,
};

struct Buffer {
  char* start;
  size_t size;
};

struct Array {
  cudaArray_t handle;
  size_t texel, width, height, depth;
  size_t row() const { return texel * width; }
};

constexpr size_t kPageable = 4 << 20;
constexpr size_t kUnpooled = 5;  // the device buffers before the one from a pool

struct World {
  std::vector<Buffer> device, pinned;
  std::vector<Array> arrays;
  char* pageable = static_cast<char*>(std::calloc(kPageable, 1));
  char* freed = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphNode_t copy_node = nullptr, fill_node = nullptr;
  int nodes = 0;

  World() {
    SETUP(cudaStreamCreate(&stream));
    add(device, 70001, [](void** made, size_t size) { return cudaMalloc(made, size); });
    add(device, 65536, [](void** made, size_t size) { return cudaMalloc(made, size); });
    add(device, 2 << 20, [](void** made, size_t size) { return cudaMalloc(made, size); });
    add(device, 66000, [](void** made, size_t size) { return cudaMallocManaged(made, size); });

    add(device, 1024 * 70, [](void** made, size_t size) { return cudaMallocPitch(made, &size, 1000, 70); });
    add(device, 67000, [&](void** made, size_t size) { return cudaMallocAsync(made, size, stream); });
    add(pinned, 68000, [](void** made, size_t size) { return cudaMallocHost(made, size); });
    add(pinned, 69000, [](void** made, size_t size) {
      return cudaHostRegister(*made = static_cast<char*>(std::calloc(kPageable, 1)) + 100000, size, 0);
    });
    SETUP(cudaStreamSynchronize(stream));
    add_array<float>(100, 0, 0);
    add_array<uchar2>(50, 20, 0);
    add_array<unsigned char>(33, 7, 0);
    add_array<float4>(16, 9, 0);
    add_array<float>(20, 10, 6);
    add_array<short>(17, 5, 4);
    add_array<float>(12, 8, 3, cudaArrayLayered);
    add_array<float>(24, 0, 3, cudaArrayLayered);
    add_array<uchar4>(8, 8, 6, cudaArrayCubemap);
    SETUP(cudaMalloc(&freed, 70000));
    SETUP(cudaFree(freed));
    new_graph();
  }

  template <class Allocate>
  static void add(std::vector<Buffer>& buffers, size_t size, Allocate allocate) {
    void* start = nullptr;
    SETUP(allocate(&start, size));
    buffers.push_back({static_cast<char*>(start), size});
  }

  template <class Texel>
  void add_array(size_t width, size_t height, size_t depth, unsigned flags = 0) {
    const auto format = cudaCreateChannelDesc<Texel>();
    cudaArray_t handle = nullptr;
    SETUP(cudaMalloc3DArray(&handle, &format, {width, height, depth}, flags));
    arrays.push_back({handle, sizeof(Texel), width, std::max<size_t>(height, 1), std::max<size_t>(depth, 1)});
  }

  void new_graph() {
    if (graph) SETUP(cudaGraphExecDestroy(executable));
    if (graph) SETUP(cudaGraphDestroy(graph));
    SETUP(cudaGraphCreate(&graph, 0));
    const cudaMemsetParams fill{device[0].start, 0, 0, 1, 64, 1};
    SETUP(cudaGraphAddMemsetNode(&fill_node, graph, nullptr, 0, &fill));
    SETUP(cudaGraphAddMemcpyNode1D(&copy_node, graph, nullptr, 0, device[0].start, device[1].start, 64,
                                   cudaMemcpyDeviceToDevice));
    SETUP(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    nodes = 0;
  }
};

// One end of the call that is being made.
struct End {
  bool on_device;  // as the kind has it
  bool blamed;     // a mistake that needs one end goes here
};

// Makes one call, with the mistakes that it draws from those that the call can have.
class Maker {
 public:
  Maker(Generator& generator, World& world) : g(generator), w(world) {}

  void linear() {
    plan({kOverrun, kOverrun, kBadPointer, kBadPointer, kWrongMemory, kWrongKind, kNegativeSize, kEmpty});
    size_t count = size(30000);
    char *dst = pointer(to, count), *src = pointer(from, count);
    count = spoiled(count);
    switch (g.below(12)) {
      case 0:
        return tried(cudaGraphAddMemcpyNode1D(new_node(), w.graph, nullptr, 0, dst, src, count, kind));
      case 1:
        return tried(cudaGraphMemcpyNodeSetParams1D(w.copy_node, dst, src, count, kind));
      case 2:
        return tried(cudaGraphExecMemcpyNodeSetParams1D(w.executable, w.copy_node, dst, src, count, kind));
      default:
        return tried(async() ? cudaMemcpyAsync(dst, src, count, kind, w.stream) : cudaMemcpy(dst, src, count, kind));
    }
  }

  void peer() {
    plan({kOverrun, kBadPointer, kNegativeSize, kEmpty, kOrdinal}, true, true);
    kind = cudaMemcpyDeviceToDevice;
    size_t count = size(30000);
    char *dst = pointer(to, count), *src = pointer(from, count);
    count = spoiled(count);
    tried(async() ? cudaMemcpyPeerAsync(dst, ordinal(to), src, ordinal(from), count, w.stream)
                  : cudaMemcpyPeer(dst, ordinal(to), src, ordinal(from), count));
  }

  void rectangle() {
    plan({kOverrun, kOverrun, kBadPointer, kWrongMemory, kWrongKind, kShortPitch, kShortPitch, kHugePitch, kEmpty});
    const size_t width = size(300), height = size(40), dpitch = pitch(to, width), spitch = pitch(from, width);
    char *dst = pointer(to, span(dpitch, width, height)), *src = pointer(from, span(spitch, width, height));
    const size_t rows = spoiled(height);
    tried(async() ? cudaMemcpy2DAsync(dst, dpitch, src, spitch, width, rows, kind, w.stream)
                  : cudaMemcpy2D(dst, dpitch, src, spitch, width, rows, kind));
  }

  void array_rectangle() {
    const bool upload = g.percent(50);
    plan({kOverrun, kBadPointer, kWrongMemory, kWrongKind, kShortPitch, kEmpty, kArrayWidth, kArrayHeight, kPartOfTexel,
          kOperands},
         upload, !upload);
    End& memory = blame(upload ? from : to);
    const Array array = any_array();
    size_t width = size(array.width) * array.texel;
    const size_t height = size(array.height), y = start(array.height, height, kArrayHeight);
    size_t x = start(array.width, width / array.texel, kArrayWidth) * array.texel;
    split_texel(g.percent(50) ? x : width);
    const size_t step = std::max<size_t>(pitch(memory, width), height == 1 ? 1 : 0);
    char* data = pointer(memory, span(step, width, height));
    const size_t rows = spoiled(height);
    const cudaArray_t handle = makes(kOperands) ? nullptr : array.handle;
    if (upload) {
      return tried(async() ? cudaMemcpy2DToArrayAsync(handle, x, y, data, step, width, rows, kind, w.stream)
                           : cudaMemcpy2DToArray(handle, x, y, data, step, width, rows, kind));
    }
    tried(async() ? cudaMemcpy2DFromArrayAsync(data, step, handle, x, y, width, rows, kind, w.stream)
                  : cudaMemcpy2DFromArray(data, step, handle, x, y, width, rows, kind));
  }

  void array_run() {
    const bool upload = g.percent(50);
    plan({kOverrun, kBadPointer, kWrongMemory, kWrongKind, kEmpty, kArrayWidth, kArrayHeight, kArrayHeight,
          kPartOfTexel, kOperands},
         upload, !upload);
    const Array array = any_array();
    const size_t texels = array.width * array.height;
    size_t count = size(texels) * array.texel;
    const size_t first = start(texels, count / array.texel, kArrayHeight), y = first / array.width;
    size_t x = makes(kArrayWidth) ? g.near(array.width) * array.texel : first % array.width * array.texel;
    split_texel(g.percent(50) ? x : count);
    if (makes(kOverrun)) name_direction();
    char* data = pointer(blame(upload ? from : to), count);
    count = spoiled(count);
    const cudaArray_t handle = makes(kOperands) ? nullptr : array.handle;
    if (upload) {
      return tried(async() ? cudaMemcpyToArrayAsync(handle, x, y, data, count, kind, w.stream)
                           : cudaMemcpyToArray(handle, x, y, data, count, kind));
    }
    tried(async() ? cudaMemcpyFromArrayAsync(data, handle, x, y, count, kind, w.stream)
                  : cudaMemcpyFromArray(data, handle, x, y, count, kind));
  }

  void between_arrays() {
    plan({kWrongKind, kEmpty, kArrayWidth, kArrayHeight, kPartOfTexel, kOperands}, true, true);
    const Array dst = any_array(), src = g.percent(70) ? array_like(dst) : any_array();
    const size_t unit = std::max(dst.texel, src.texel);
    size_t width = size(std::min(dst.row(), src.row()) / unit) * unit;
    const size_t height = size(std::min(dst.height, src.height));
    size_t dst_x = start(dst.width, width / dst.texel, kArrayWidth, to) * dst.texel;
    const size_t src_x = start(src.width, width / src.texel, kArrayWidth, from) * src.texel;
    const size_t dst_y = start(dst.height, height, kArrayHeight, to);
    const size_t src_y = start(src.height, height, kArrayHeight, from);
    split_texel(g.percent(50) ? dst_x : width);
    const cudaArray_t source = makes(kOperands) ? nullptr : src.handle;
    const size_t rows = spoiled(height);
    tried(g.percent(60) ? cudaMemcpy2DArrayToArray(dst.handle, dst_x, dst_y, source, src_x, src_y, width, rows, kind)
                        : cudaMemcpyArrayToArray(dst.handle, dst_x, dst_y, source, src_x, src_y, width * rows, kind));
  }

  void volume() {
    const bool to_array = g.percent(40), from_array = g.percent(30), peers = g.percent(12);
    plan({kOverrun, kBadPointer, kWrongMemory, kWrongKind, kShortPitch, kShortSlice, kEmpty, kArrayWidth, kArrayHeight,
          kArrayDepth, kOperands, peers ? kOrdinal : kOverrun},
         to_array || peers, from_array || peers);
    if (peers) kind = cudaMemcpyDeviceToDevice;
    const Array dst = any_array(), src = to_array && g.percent(85) ? array_like(dst) : any_array();
    cudaExtent most{60, 10, 5};
    for (const Array* array : {to_array ? &dst : nullptr, from_array ? &src : nullptr}) {
      if (!array) continue;
      most = {std::min(most.width, array->width), std::min(most.height, array->height),
              std::min(most.depth, array->depth)};
    }
    cudaMemcpy3DParms p{};
    p.extent = {size(most.width), size(most.height), size(most.depth)};
    p.kind = kind;
    const size_t texel = to_array ? dst.texel : from_array ? src.texel : 1;
    volume_end(to, to_array ? &dst : nullptr, p.extent, texel, p.dstArray, p.dstPos, p.dstPtr);
    volume_end(from, from_array ? &src : nullptr, p.extent, texel, p.srcArray, p.srcPos, p.srcPtr);
    if (makes(kEmpty)) *g.one_of({&p.extent.width, &p.extent.height, &p.extent.depth}) = 0;
    if (peers) {
      const cudaMemcpy3DPeerParms q{p.srcArray, p.srcPos, p.srcPtr,    ordinal(from), p.dstArray,
                                    p.dstPos,   p.dstPtr, ordinal(to), p.extent};
      return tried(async() ? cudaMemcpy3DPeerAsync(&q, w.stream) : cudaMemcpy3DPeer(&q));
    }
    const cudaMemcpy3DParms* parameters = g.percent(1) ? nullptr : &p;
    switch (g.below(16)) {
      case 0:
      case 1:
        return tried(cudaGraphAddMemcpyNode(new_node(), w.graph, nullptr, 0, parameters));
      case 2:
        return tried(cudaGraphMemcpyNodeSetParams(w.copy_node, parameters));
      case 3:
        return tried(cudaGraphExecMemcpyNodeSetParams(w.executable, w.copy_node, parameters));
      default:
        return tried(async() ? cudaMemcpy3DAsync(parameters, w.stream) : cudaMemcpy3D(parameters));
    }
  }

  void symbol() {
    const bool upload = g.percent(50);
    plan({kOverrun, kBadPointer, kWrongMemory, kWrongKind, kEmpty, kNegativeSize, kArrayWidth, kArrayWidth, kOperands},
         upload, !upload);
    const Buffer variable = g.one_of<Buffer>({{reinterpret_cast<char*>(coefficients), sizeof coefficients},
                                              {table, sizeof table},
                                              {reinterpret_cast<char*>(&counter), sizeof counter},
                                              {reinterpret_cast<char*>(managed_counts), sizeof managed_counts}});
    size_t count = size(variable.size);
    const size_t offset = start(variable.size, count, kArrayWidth);
    if (offset >= variable.size) name_direction();
    const void* name = makes(kOperands) ? no_symbol() : variable.start;
    char* data = pointer(blame(upload ? from : to), count);
    count = spoiled(count);
    const auto node = w.copy_node;
    switch (g.below(10) * 2 + (upload ? 1 : 0)) {
      case 0:
        return tried(
            cudaGraphAddMemcpyNodeFromSymbol(new_node(), w.graph, nullptr, 0, data, name, count, offset, kind));
      case 1:
        return tried(cudaGraphAddMemcpyNodeToSymbol(new_node(), w.graph, nullptr, 0, name, data, count, offset, kind));
      case 2:
        return tried(g.percent(50) ? cudaGraphMemcpyNodeSetParamsFromSymbol(node, data, name, count, offset, kind)
                                   : cudaGraphExecMemcpyNodeSetParamsFromSymbol(w.executable, node, data, name, count,
                                                                                offset, kind));
      case 3:
        return tried(g.percent(50) ? cudaGraphMemcpyNodeSetParamsToSymbol(node, name, data, count, offset, kind)
                                   : cudaGraphExecMemcpyNodeSetParamsToSymbol(w.executable, node, name, data, count,
                                                                              offset, kind));
      default:
        break;
    }
    if (upload) {
      return tried(async() ? cudaMemcpyToSymbolAsync(name, data, count, offset, kind, w.stream)
                           : cudaMemcpyToSymbol(name, data, count, offset, kind));
    }
    tried(async() ? cudaMemcpyFromSymbolAsync(data, name, count, offset, kind, w.stream)
                  : cudaMemcpyFromSymbol(data, name, count, offset, kind));
  }

  void symbol_query() {
    const void* name = g.percent(50) ? no_symbol() : g.one_of<const void*>({coefficients, table, &counter});
    void* address = nullptr;
    size_t bytes = 0;
    tried(g.percent(50) ? cudaGetSymbolAddress(&address, name) : cudaGetSymbolSize(&bytes, name));
  }

  void fill() {
    const auto dimensions = g.between(1, 3);
    plan({kOverrun, kOverrun, kBadPointer, kEmpty, dimensions > 1 ? kShortPitch : kOverrun,
          dimensions > 2 ? kShortSlice : kBadPointer},
         true, true);
    kind = cudaMemcpyDeviceToDevice;
    blame(to);
    const int value = static_cast<int>(g.below(1000));
    const size_t width = size(dimensions == 1 ? 30000 : 200), height = dimensions > 1 ? size(10) : 1;
    const size_t depth = dimensions > 2 ? size(5) : 1, step = pitch(to, width), rows = slice_rows(to, height);
    to.on_device = g.percent(85) || makes(kBadPointer);
    char* dst = pointer(to, span(step, width, rows * (depth - 1) + height));
    const size_t bytes = spoiled(width);
    if (dimensions == 1)
      return tried(async() ? cudaMemsetAsync(dst, value, bytes, w.stream) : cudaMemset(dst, value, bytes));
    if (dimensions == 2) {
      return tried(async() ? cudaMemset2DAsync(dst, step, value, bytes, height, w.stream)
                           : cudaMemset2D(dst, step, value, bytes, height));
    }
    const cudaPitchedPtr pitched{dst, step, g.percent(70) ? width : g.below(300), rows};
    const cudaExtent extent{bytes, height, depth};
    tried(async() ? cudaMemset3DAsync(pitched, value, extent, w.stream) : cudaMemset3D(pitched, value, extent));
  }

  void fill_node() {
    plan({kOverrun, kBadPointer, kEmpty, kShortPitch, kOperands, kPartOfTexel}, true, true);
    kind = cudaMemcpyDeviceToDevice;
    blame(to);
    const unsigned element = g.one_of({1U, 2U, 4U});
    const size_t width = size(100), height = size(10);
    size_t step = pitch(to, width) * element;
    char* dst = pointer(to, span(step, width * element, height));
    if (makes(kPartOfTexel)) {
      step += g.below(2);
    } else {
      dst -= reinterpret_cast<size_t>(dst) % element;
    }
    const unsigned value = static_cast<unsigned>(g.below(g.percent(90) ? 256 : 100000));
    cudaMemsetParams p{dst, step, value, makes(kOperands) ? g.one_of({0U, 3U, 8U}) : element, width, height};
    if (makes(kEmpty)) *g.one_of({&p.width, &p.height}) = 0;
    if (g.percent(60)) return tried(cudaGraphAddMemsetNode(new_node(), w.graph, nullptr, 0, &p));
    tried(g.percent(60) ? cudaGraphMemsetNodeSetParams(w.fill_node, &p)
                        : cudaGraphExecMemsetNodeSetParams(w.executable, w.fill_node, &p));
  }

 private:
  void plan(std::initializer_list<Mistake> possible, bool to_device = false, bool from_device = false) {
    if (g.percent(70)) mistakes = 1U << g.one_of(possible);
    if (g.percent(6)) mistakes |= 1U << g.one_of(possible);
    to = {to_device || g.percent(60), g.percent(50)};
    from = {from_device || g.percent(50), !to.blamed};
    // Only a range on the device stops a huge size before the runtime reads that far on the host.
    if (makes(kNegativeSize) || makes(kHugePitch)) (to.blamed ? to : from).on_device = true;
    if (!g.percent(15)) name_direction();
    if (makes(kWrongKind)) kind = static_cast<cudaMemcpyKind>(g.one_of({0, 1, 1, 2, 2, 3, 3, 5, -1, 1024}));
  }

  void name_direction() {
    if (kind == cudaMemcpyDefault)
      kind = static_cast<cudaMemcpyKind>((to.on_device ? 1 : 0) + (from.on_device ? 2 : 0));
  }

  bool makes(Mistake mistake) const { return (mistakes >> mistake & 1) != 0; }
  bool async() { return g.percent(40); }
  void tried(cudaError_t result) { g.tried(result); }

  End& blame(End& end) {
    to.blamed = from.blamed = false;
    end.blamed = true;
    return end;
  }

  size_t size(size_t most) {
    return g.percent(15) ? 1 : g.percent(25) ? most : g.between(1, std::max<size_t>(most, 1));
  }
  size_t step_over() { return g.one_of<size_t>({1, 1, 1, 2, 16}); }
  static size_t span(size_t pitch, size_t width, size_t rows) {
    return pitch > 9999 ? width : pitch * (rows - 1) + width;
  }

  size_t spoiled(size_t count) {
    if (makes(kEmpty)) return 0;
    return makes(kNegativeSize) ? static_cast<size_t>(-static_cast<long>(g.between(1 << 20, 1U << 31))) : count;
  }

  // Where `length` starts so that it ends at or near `limit`.
  size_t start(size_t limit, size_t length, Mistake beyond, const End& end = {true, true}) {
    const size_t last = limit - std::min(length, limit);
    if (makes(beyond) && end.blamed) return last + step_over();
    return g.percent(40) ? last : g.percent(50) ? 0 : g.below(last + 1);
  }

  void split_texel(size_t& bytes) {
    if (makes(kPartOfTexel) && bytes > 1) --bytes;
  }

  size_t pitch(const End& end, size_t width) {
    if (end.blamed && makes(kShortPitch)) return g.one_of<size_t>({width - 1, width - 1, width / 4, 0});
    if (end.blamed && makes(kHugePitch)) return g.near(0x7fffffff) | 1 << 30;
    return width + g.one_of<size_t>({0, 0, 1, 12, 100});
  }

  size_t slice_rows(const End& end, size_t height) {
    if (end.blamed && makes(kShortSlice)) return g.one_of<size_t>({height - 1, height - 1, 0});
    return height + g.one_of<size_t>({0, 0, 1, 3});
  }

  int ordinal(const End& end) { return end.blamed && makes(kOrdinal) ? g.one_of({-1, 8, 64}) : 0; }

  const Array& any_array() { return w.arrays[g.below(g.percent(50) ? 4 : w.arrays.size())]; }

  const Array& array_like(const Array& other) {
    for (;;) {
      if (const Array& array = any_array(); array.texel == other.texel) return array;
    }
  }

  const void* no_symbol() {
    static int host_variable;
    return g.one_of<const void*>({"table", "no_such_name", nullptr, &host_variable, w.pageable, table + 8});
  }

  char* pointer(const End& end, size_t bytes) {
    const bool said_device = kind != cudaMemcpyDefault && (kind & (&end == &to ? 1 : 2)) != 0;
    char* const pageable = w.pageable + (&end == &to ? 0 : kPageable / 2) + g.below(64);
    if (end.blamed && makes(kBadPointer)) {
      if (!said_device) return nullptr;
      const Buffer& first = w.device[0];
      return g.one_of<char*>({nullptr, w.freed, w.freed + 512, pageable, reinterpret_cast<char*>(64), table,
                              first.start + first.size + 8, reinterpret_cast<char*>(w.arrays[0].handle)});
    }
    const bool wrong = end.blamed && makes(kWrongMemory) && !makes(kNegativeSize) && !makes(kHugePitch);
    const bool on_device = end.on_device != wrong;
    if (!on_device && g.percent(50)) return pageable;
    const auto& buffers = on_device ? w.device : w.pinned;
    const Buffer& buffer = buffers[g.below(makes(kNegativeSize) && on_device ? kUnpooled : buffers.size())];
    if (end.blamed && makes(kOverrun)) return buffer.start + buffer.size - bytes + std::min(step_over(), bytes - 1);
    return buffer.start + (g.percent(40) ? buffer.size - bytes : g.percent(50) ? 0 : g.below(buffer.size - bytes));
  }

  void volume_end(const End& end, const Array* array, const cudaExtent& extent, size_t texel, cudaArray_t& handle,
                  cudaPos& position, cudaPitchedPtr& pitched) {
    if (array) {
      handle = array->handle;
      position = {start(array->width, extent.width, kArrayWidth, end),
                  start(array->height, extent.height, kArrayHeight, end),
                  start(array->depth, extent.depth, kArrayDepth, end)};
      if (end.blamed && makes(kOperands)) pitched = {w.device[0].start, 1024, 1024, 10};
      return;
    }
    if (g.percent(30)) position = {g.below(3), g.below(3), g.below(2)};
    const size_t width = (position.x + extent.width) * texel, height = position.y + extent.height;
    const size_t step = pitch(end, width), rows = slice_rows(end, height);
    char* data = pointer(end, span(step, width, rows * (position.z + extent.depth - 1) + height));
    pitched = {end.blamed && makes(kOperands) ? nullptr : data, step, g.percent(70) ? width : g.below(100), rows};
  }

  cudaGraphNode_t* new_node() {
    ++w.nodes;
    return &added;
  }

  Generator& g;
  World& w;
  unsigned mistakes = 0;
  End to{}, from{};
  cudaMemcpyKind kind = cudaMemcpyDefault;
  cudaGraphNode_t added = nullptr;
};

}  // namespace

void generate(Generator& generator) {
  static World world;
  if (world.nodes > 200) world.new_graph();
  constexpr void (Maker::*kCalls[])() = {
      &Maker::linear,       &Maker::peer,           &Maker::rectangle, &Maker::array_rectangle,
      &Maker::array_run,    &Maker::between_arrays, &Maker::volume,    &Maker::symbol,
      &Maker::symbol_query, &Maker::fill,           &Maker::fill_node};
  Maker maker(generator, world);
  (maker.*kCalls[generator.one_of({0, 0, 0, 0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 6, 6, 6, 7, 7, 7, 8, 9, 9, 9, 10})])();
}
