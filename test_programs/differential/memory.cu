// Allocation, release and registration; mapped, managed and pool memory; IPC handles.
//
// Left out, because the runtime crashes on them: attaching with flags 0, a null value for cudaMemPoolSetAttribute, and
// a null handle for cudaIpcGetMemHandle. Managed sizes stay small, to keep the machine safe.
#include <sys/mman.h>

#include <vector>

#include "generator.h"

__device__ int device_table[64];

namespace {

enum Kind { kDevice, kManaged, kPooled, kPinned, kRegistered };

struct Block {
  char* start;
  size_t size;
  Kind kind;
};

constexpr size_t kArena = 1 << 20;
constexpr size_t kPage = 4096;

char* mapped(size_t size, int protection) {
  return static_cast<char*>(mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

class Maker {
 public:
  explicit Maker(Generator& generator) : g(generator) {
    SETUP(cudaStreamCreate(&stream));
    SETUP(cudaDeviceGetDefaultMemPool(&default_pool, 0));
    const cudaMemPoolProps properties = pool_properties();
    SETUP(cudaMemPoolCreate(&own_pool, &properties));
    SETUP(cudaGetSymbolAddress(&symbol_memory, device_table));
    const auto format = cudaCreateChannelDesc<float>();
    SETUP(cudaMallocArray(&array, &format, 8, 8));
    size_t free = 0;
    SETUP(cudaMemGetInfo(&free, &total));
    // These stay, so that the driver keeps a block of each kind and the calls are quick.
    void* kept = nullptr;
    SETUP(cudaMalloc(&kept, 256));
    SETUP(cudaMallocManaged(&kept, 256));
    SETUP(cudaMallocHost(&kept, 256));
  }

  void allocate() {
    void* made = nullptr;
    void** result = g.percent(10) ? nullptr : &made;
    const size_t small = g.percent(5) ? 0 : g.between(1, 20000);
    const size_t host_size = g.percent(15) ? negative() : small;
    const size_t size = g.percent(20) ? total + g.one_of<size_t>({1, 1 << 20, total, total << 8}) : host_size;
    const size_t pool_size = g.percent(5) ? total << 8 : host_size;
    size_t pitch = 0;
    switch (g.below(9)) {
      case 0:
      case 1:
        return keep(cudaMalloc(result, size), made, size, kDevice);
      case 2:
        return keep(cudaMallocPitch(result, g.percent(8) ? nullptr : &pitch, size, g.below(4)), made, size, kDevice);
      case 3: {
        cudaPitchedPtr pitched{};
        const cudaExtent extent{small, g.below(4), g.percent(35) ? total + 1 : g.below(3)};
        const cudaError_t error = cudaMalloc3D(result ? &pitched : nullptr, extent);
        return keep(error, pitched.ptr, small, kDevice);
      }
      case 4:
        return keep(cudaMallocManaged(result, small, g.one_of({1, 1, 1, 2, 2, 0, 3, 4, 8})), made, small, kManaged);
      case 5:
        return keep(cudaMallocHost(result, host_size), made, host_size, kPinned);
      case 6:
        return keep(cudaHostAlloc(result, host_size, g.percent(70) ? g.below(4) : 8 << g.below(6)), made, small,
                    kPinned);
      case 7:
        return keep(cudaMallocAsync(result, pool_size, stream), made, pool_size, kPooled);
      default:
        return keep(cudaMallocFromPoolAsync(result, pool_size, pool(), stream), made, pool_size, kPooled);
    }
  }

  void release() {
    const Block block = g.percent(80) || live.size() > 40 ? any_block() : Block{stray(), 2, Kind(g.below(5))};
    char* pointer = g.percent(85) ? block.start : block.start + inside(block);
    cudaError_t error = cudaSuccess;
    switch (g.percent(80) ? block.kind : g.below(6)) {
      case kDevice:
      case kManaged:
        error = cudaFree(pointer);
        break;
      case kPooled:
        error = cudaFreeAsync(pointer, stream);
        break;
      case kPinned:
        error = cudaFreeHost(pointer);
        break;
      case kRegistered:
        error = cudaHostUnregister(pointer);
        break;
      default:
        error = cudaIpcCloseMemHandle(pointer);
    }
    if (g.tried(error) != cudaSuccess) return;
    SETUP(cudaStreamSynchronize(stream));
    for (Block& each : live) {
      if (each.start != pointer) continue;
      freed = pointer;
      each = live.back();
      live.pop_back();
      break;
    }
  }

  void register_range() {
    char* start = arena + g.below(kArena / 2 / kPage) * kPage + (g.percent(50) ? 0 : g.below(kPage));
    size_t size = g.percent(6) ? 0 : g.between(1, 3 * kPage);
    if (g.percent(45)) {
      const Block block = g.percent(60) ? block_of(kRegistered) : any_block();
      const bool in_arena = block.start >= arena + 4 * kPage && block.start < arena + kArena / 2;
      start = block.start + inside(block);
      if (in_arena && g.percent(70))
        start = g.percent(50) ? block.start + g.near(block.size) : block.start - g.near(size);
      if (!in_arena) size = g.between(1, block.start + block.size - start);
    } else if (g.percent(15)) {
      start = g.one_of<char*>({nullptr, read_only, no_access});
    }
    const unsigned flags = g.percent(88) ? g.below(4) : 16 << g.below(5);
    keep(cudaHostRegister(start, size, flags), start, size, kRegistered);
  }

  void ask_of_host_memory() {
    const Block block = g.percent(50) ? block_of(g.one_of({kPinned, kRegistered})) : any_block();
    char* pointer = g.percent(25) ? stray() : block.start + (g.percent(50) ? 0 : inside(block));
    void* alias = nullptr;
    unsigned flags = 0;
    g.tried(g.percent(65) ? cudaHostGetDevicePointer(g.percent(6) ? nullptr : &alias, pointer, g.percent(10) ? 1 : 0)
                          : cudaHostGetFlags(g.percent(6) ? nullptr : &flags, pointer));
  }

  void manage() {
    const Block block = g.percent(75) ? block_of(kManaged) : g.percent(60) ? any_block() : Block{stray(), 64, kDevice};
    const size_t offset = g.percent(65) ? 0 : inside(block), rest = block.size - offset;
    char* start = block.start + offset;
    const size_t count = g.percent(6) ? 0 : g.percent(60) ? rest : g.near(rest, g.one_of<size_t>({1, kPage}));
    const int device = g.percent(85) ? g.one_of({0, cudaCpuDeviceId}) : g.one_of({-2, -3, 8, 64});
    const auto advice = static_cast<cudaMemoryAdvise>(g.percent(92) ? g.between(1, 6) : g.one_of({0, 7, 100}));
#if CUDART_VERSION >= 13000
    cudaMemLocation place{device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
    if (g.percent(5)) place.type = static_cast<cudaMemLocationType>(g.one_of({0, 9}));
#else
    const int place = device;
#endif
    int answer[4];
    switch (g.below(4)) {
      case 0:
#if CUDART_VERSION >= 13000
        return tried(cudaMemPrefetchAsync(start, count, place, g.percent(6) ? 1 : 0, stream));
#else
        return tried(cudaMemPrefetchAsync(start, count, place, stream));
#endif
      case 1:
        return tried(cudaMemAdvise(start, count, advice, place));
      case 2:
        return tried(cudaStreamAttachMemAsync(g.percent(85) ? stream : nullptr, start, g.percent(40) ? 0 : count,
                                              g.one_of({1, 1, 2, 2, 4, 4, 4, 3, 8})));
      default:
        return tried(cudaMemRangeGetAttribute(
            g.percent(5) ? nullptr : answer, g.one_of({4, 4, 4, 4, 4, 8, 0, 6}),
            static_cast<cudaMemRangeAttribute>(g.percent(92) ? g.between(1, 4) : g.one_of({0, 50})), start, count));
    }
  }

  void use_pool() {
    std::uint64_t value = 0;
    const auto attribute = static_cast<cudaMemPoolAttr>(g.percent(85) ? g.between(1, 8) : g.one_of({0, 99}));
    cudaMemPool_t made = nullptr;
    switch (g.below(7)) {
      case 0:
        return tried(cudaMemPoolGetAttribute(pool(), attribute, g.percent(10) ? nullptr : &value));
      case 1:
      case 2:
        return tried(cudaMemPoolSetAttribute(pool(), attribute, &value));
      case 3:
        return tried(cudaMemPoolTrimTo(pool(), 1 << 30));
      case 4:
        return tried(cudaMemPoolDestroy(g.percent(50) ? default_pool : nullptr));
      default:
        break;
    }
    cudaMemPoolProps properties = pool_properties();
    if (g.percent(15)) properties.allocType = cudaMemAllocationTypeInvalid;
    if (g.percent(15)) properties.location.type = cudaMemLocationTypeInvalid;
    if (g.percent(15)) properties.location.id = g.one_of({-1, 8, 64});
    if (g.tried(cudaMemPoolCreate(g.percent(8) ? nullptr : &made, g.percent(8) ? nullptr : &properties))) return;
    tried(cudaMemPoolDestroy(made));
  }

  void share() {
    const Block block = g.percent(50) ? block_of(kDevice) : any_block();
    char* pointer = g.percent(15) ? stray() : block.start + (g.percent(80) ? 0 : inside(block));
    cudaIpcMemHandle_t handle{};
    cudaPointerAttributes attributes{};
    if (g.percent(25)) return tried(cudaPointerGetAttributes(g.percent(20) ? nullptr : &attributes, pointer));
    g.tried(cudaIpcGetMemHandle(&handle, pointer));
    void* opened = nullptr;
    if (g.percent(20)) tried(cudaIpcOpenMemHandle(&opened, handle, g.one_of({1, 1, 1, 0, 2})));
  }

 private:
  static cudaMemPoolProps pool_properties() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    return properties;
  }

  void tried(cudaError_t error) { g.tried(error); }

  // `start` is a reference so that it is read after the call that fills it in.
  template <class Pointer>
  void keep(cudaError_t error, Pointer& start, size_t size, Kind kind) {
    if (g.tried(error) == cudaSuccess && start && size) live.push_back({static_cast<char*>(start), size, kind});
  }

  size_t negative() { return static_cast<size_t>(-static_cast<long>(g.between(1 << 22, 1U << 31))); }
  size_t inside(const Block& block) { return g.percent(30) ? block.size - 1 : g.below(block.size); }
  cudaMemPool_t pool() { return g.percent(12) ? nullptr : g.one_of({default_pool, own_pool}); }
  Block any_block() { return block_of(Kind(g.below(5))); }

  Block block_of(Kind kind) {
    const size_t first = g.below(live.size());
    for (size_t step = 0; step < live.size(); ++step) {
      if (const Block& block = live[(first + step) % live.size()]; block.kind == kind) return block;
    }
    void* start = arena + kArena - 4 * kPage;
    const size_t size = g.between(1, 3 * kPage);
    SETUP(kind == kDevice    ? cudaMalloc(&start, size)
          : kind == kManaged ? cudaMallocManaged(&start, size)
          : kind == kPooled  ? cudaMallocAsync(&start, size, stream)
          : kind == kPinned  ? cudaMallocHost(&start, size)
                             : cudaHostRegister(start, size, 0));
    return live.emplace_back(Block{static_cast<char*>(start), size, kind});
  }

  char* stray() {
    static char host_variable[256];
    return static_cast<char*>(g.one_of<void*>({nullptr, freed, freed, freed, heap, host_variable, array, symbol_memory,
                                               device_table, reinterpret_cast<void*>(4096)}));
  }

  Generator& g;
  std::vector<Block> live;
  char* arena = mapped(kArena, PROT_READ | PROT_WRITE);
  char* read_only = mapped(4 * kPage, PROT_READ);
  char* no_access = mapped(4 * kPage, PROT_NONE);
  void* heap = std::calloc(4 * kPage, 1);
  char* freed = nullptr;
  void* symbol_memory = nullptr;
  cudaArray_t array = nullptr;
  cudaStream_t stream = nullptr;
  cudaMemPool_t default_pool = nullptr, own_pool = nullptr;
  size_t total = 0;
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
  constexpr void (Maker::*kCalls[])() = {
      &Maker::allocate, &Maker::release,  &Maker::register_range, &Maker::ask_of_host_memory,
      &Maker::manage,   &Maker::use_pool, &Maker::share};
  (maker.*kCalls[generator.one_of({0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 4, 4, 5, 6})])();
}
