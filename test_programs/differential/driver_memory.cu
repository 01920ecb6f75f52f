// The driver's allocation, release and registration, its pools, and questions about pointers.
// Managed sizes stay small, to keep the machine safe.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include <sys/mman.h>

#include "driver_generator.h"

namespace {

enum Kind { kDevice, kManaged, kPooled, kPinned, kRegistered };

struct Block {
  CUdeviceptr start;
  size_t size;
  Kind kind;
};

constexpr size_t kArena = 1 << 20;
constexpr size_t kPage = 4096;

CUdeviceptr mapped(size_t size, int protection) {
  return address_of(mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) {
    primary_context();
    SETUP(cuStreamCreate(&stream, 0));
    SETUP(cuDeviceGetDefaultMemPool(&default_pool, 0));
    const CUmemPoolProps properties = pool_properties();
    SETUP(cuMemPoolCreate(&own_pool, &properties));
    SETUP(cuDeviceTotalMem(&total, 0));
    // These stay, so that the driver keeps a block of each kind and the calls are quick.
    for (const Kind kind : {kDevice, kManaged, kPinned}) new_block(kind);
  }

  void allocate() {
    CUdeviceptr made = 0;
    auto* const host = reinterpret_cast<void**>(&made);
    const size_t small = g.percent(8) ? 0 : g.between(1, 20000);
    const size_t host_size = g.percent(12) ? negative() : small;
    const size_t size = g.percent(15) ? total + g.one_of<size_t>({1, 1 << 20, total, total << 8}) : host_size;
    const size_t pool_size = g.percent(5) ? total << 8 : host_size;
    const unsigned element = g.percent(80) ? g.one_of({4, 8, 16}) : g.one_of({0, 1, 2, 3, 12, 32});
    const unsigned attach = g.one_of({1, 1, 1, 1, 2, 2, 0, 3, 4, 8});
    const unsigned flags = g.percent(75) ? g.below(4) : 8 << g.below(6);
    size_t pitch = 0;
    switch (g.below(8)) {
      case 0:
      case 1:
        return keep(g.tried(cuMemAlloc(or_null(&made), size)), made, size, kDevice);
      case 2:
        return keep(g.tried(cuMemAllocPitch(or_null(&made), or_null(&pitch), size, g.below(8), element)), made, size,
                    kDevice);
      case 3:
        return keep(g.tried(cuMemAllocManaged(or_null(&made), small, attach)), made, small, kManaged);
      case 4:
        return keep(g.tried(cuMemAllocHost(or_null(host), host_size)), made, host_size, kPinned);
      case 5:
        return keep(g.tried(cuMemHostAlloc(or_null(host), host_size, flags)), made, host_size, kPinned);
      case 6:
        return keep(g.tried(cuMemAllocAsync(or_null(&made), pool_size, stream)), made, pool_size, kPooled);
      default:
        return keep(g.tried(cuMemAllocFromPoolAsync(or_null(&made), pool_size, pool(), stream)), made, pool_size,
                    kPooled);
    }
  }

  void release() {
    const Block block = g.percent(80) || live.size() > 40 ? any_block() : Block{stray(), 2, Kind(g.below(5))};
    const CUdeviceptr pointer = g.percent(85) ? block.start : block.start + inside(block);
    if (release_as(g.percent(80) ? block.kind : Kind(g.below(5)), pointer) != CUDA_SUCCESS) return;
    SETUP(cuStreamSynchronize(stream));
    for (Block& each : live) {
      if (each.start != pointer) continue;
      freed = pointer;
      each = live.back();
      live.pop_back();
      break;
    }
  }

  void register_range() {
    CUdeviceptr start = arena + g.below(kArena / 2 / kPage) * kPage + (g.percent(50) ? 0 : g.below(kPage));
    size_t size = g.percent(6) ? 0 : g.between(1, 3 * kPage);
    if (g.percent(40)) {
      const Block block = g.percent(60) ? block_of(kRegistered) : any_block();
      const bool in_arena = block.start >= arena + 4 * kPage && block.start < arena + kArena / 2;
      start = block.start + inside(block);
      if (in_arena && g.percent(70))
        start = g.percent(50) ? block.start + g.near(block.size) : block.start - g.near(size);
      if (!in_arena) size = g.between(1, block.start + block.size - start);
    } else if (g.percent(15)) {
      start = g.one_of<CUdeviceptr>({0, read_only, no_access});
    }
    const unsigned flags = g.percent(88) ? g.below(4) : 16 << g.below(5);
    keep(g.tried(cuMemHostRegister(pointer_to(start), size, flags)), start, size, kRegistered);
  }

  void ask_of_host_memory() {
    char* pointer = pointer_to(g.percent(60) ? somewhere_in(block_of(g.one_of({kPinned, kRegistered}))) : anywhere());
    CUdeviceptr alias = 0;
    unsigned flags = 0;
    if (g.percent(60)) {
      g.tried(cuMemHostGetDevicePointer(or_null(&alias), pointer, g.percent(10) ? 1 : 0));
    } else {
      g.tried(cuMemHostGetFlags(or_null(&flags), pointer));
    }
  }

  void ask_of_pointer() {
    std::uint64_t answers[2][8]{};
    void* places[] = {answers[0], answers[1]};
    CUpointer_attribute attributes[] = {pointer_attribute(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE};
    CUdeviceptr base = 0;
    size_t size = 0, free = 0;
    switch (g.below(8)) {
      case 0:
      case 1:
        g.tried(cuMemGetAddressRange(or_null(&base, 20), or_null(&size, 20), anywhere()));
        break;
      case 2:
        g.tried(cuMemGetInfo(or_null(&free, 20), or_null(&size, 20)));
        break;
      case 3:
        attributes[0] = g.one_of({CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_IS_MANAGED});
        g.tried(cuPointerGetAttributes(g.below(3), or_null(+attributes), or_null(+places), anywhere()));
        break;
      default:
        g.tried(cuPointerGetAttribute(or_null(places[0]), attributes[0], anywhere()));
    }
  }

  void use_pool() {
    std::uint64_t value = 0;
    const auto attribute = static_cast<CUmemPool_attribute>(g.percent(85) ? g.between(1, 8) : g.one_of({0, 99}));
    CUmemoryPool made = nullptr;
    switch (g.below(9)) {
      case 0:
        g.tried(cuMemPoolGetAttribute(pool(), attribute, or_null(&value)));
        break;
      case 1:
        g.tried(cuMemPoolSetAttribute(pool(), attribute, &value));
        break;
      case 2:
        g.tried(cuMemPoolTrimTo(pool(), 1 << 30));
        break;
      case 3:
        g.tried(cuMemPoolDestroy(or_null(default_pool, 50)));
        break;
      case 4:
        g.tried(cuDeviceGetDefaultMemPool(or_null(&made), device()));
        break;
      case 5:
        g.tried(cuDeviceGetMemPool(or_null(&made), device()));
        break;
      case 6:
        g.tried(cuDeviceSetMemPool(device(), pool()));
        break;
      default:
        make_pool();
    }
  }

 private:
  void make_pool() {
    CUmemPoolProps properties = pool_properties();
    if (g.percent(15)) properties.allocType = CU_MEM_ALLOCATION_TYPE_INVALID;
    if (g.percent(15)) properties.location.type = CU_MEM_LOCATION_TYPE_INVALID;
    properties.location.id = device();
    CUmemoryPool made = nullptr;
    if (g.tried(cuMemPoolCreate(or_null(&made), or_null(&properties))) != CUDA_SUCCESS) return;
    g.tried(cuMemPoolDestroy(made));
  }

  CUresult release_as(Kind kind, CUdeviceptr pointer) {
    if (kind == kPooled) return g.tried(cuMemFreeAsync(pointer, stream));
    if (kind == kPinned) return g.tried(cuMemFreeHost(pointer_to(pointer)));
    if (kind == kRegistered) return g.tried(cuMemHostUnregister(pointer_to(pointer)));
    return g.tried(cuMemFree(pointer));
  }

  // `start` is a reference so that it is read after the call that fills it in.
  void keep(CUresult error, const CUdeviceptr& start, size_t size, Kind kind) {
    if (error == CUDA_SUCCESS && start && size) live.push_back({start, size, kind});
  }

  // Without the tokens of peer-to-peer transfers, which pin the memory.
  CUpointer_attribute pointer_attribute() {
    const int number =
        g.percent(90) ? g.one_of({1, 2, 2, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17}) : g.one_of({0, 99});
    return static_cast<CUpointer_attribute>(number);
  }

  size_t inside(const Block& block) { return g.percent(30) ? block.size - 1 : g.below(block.size); }
  CUdeviceptr somewhere_in(const Block& block) { return block.start + (g.percent(50) ? 0 : inside(block)); }
  CUdeviceptr anywhere() { return g.percent(30) ? stray() : somewhere_in(any_block()); }
  CUmemoryPool pool() { return or_null(g.one_of({default_pool, own_pool}), 12); }
  Block any_block() { return block_of(Kind(g.below(5))); }

  Block block_of(Kind kind) {
    const size_t first = g.below(live.size());
    for (size_t step = 0; step < live.size(); ++step) {
      if (const Block& block = live[(first + step) % live.size()]; block.kind == kind) return block;
    }
    return live.emplace_back(new_block(kind));
  }

  Block new_block(Kind kind) {
    CUdeviceptr start = arena + kArena - 4 * kPage;
    const size_t size = g.between(1, 3 * kPage);
    SETUP(kind == kDevice    ? cuMemAlloc(&start, size)
          : kind == kManaged ? cuMemAllocManaged(&start, size, CU_MEM_ATTACH_GLOBAL)
          : kind == kPooled  ? cuMemAllocAsync(&start, size, stream)
          : kind == kPinned  ? cuMemAllocHost(reinterpret_cast<void**>(&start), size)
                             : cuMemHostRegister(pointer_to(start), size, 0));
    return {start, size, kind};
  }

  CUdeviceptr stray() {
    static char host_variable[256];
    return g.one_of<CUdeviceptr>({0, freed, freed, freed, heap, address_of(host_variable), address_of(stream), 4096});
  }

  std::vector<Block> live;
  CUdeviceptr arena = mapped(kArena, PROT_READ | PROT_WRITE);
  CUdeviceptr read_only = mapped(4 * kPage, PROT_READ);
  CUdeviceptr no_access = mapped(4 * kPage, PROT_NONE);
  CUdeviceptr heap = address_of(std::calloc(4 * kPage, 1));
  CUdeviceptr freed = 0;
  CUstream stream = nullptr;
  CUmemoryPool default_pool = nullptr, own_pool = nullptr;
  size_t total = 0;
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
  constexpr void (Maker::*kCalls[])() = {&Maker::allocate,           &Maker::release,        &Maker::register_range,
                                         &Maker::ask_of_host_memory, &Maker::ask_of_pointer, &Maker::use_pool};
  (maker.*kCalls[generator.one_of({0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 5})])();
}
