// Short scenes of reserving addresses, mapping physical memory to them, using it and undoing it all.
// Handles that were released are left out. So are access that only reads, and copies that leave their granule: they
// could fault the GPU.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include <algorithm>

#include "driver_generator.h"

namespace {

constexpr size_t kGranule = 2 << 20;

struct Range {
  CUdeviceptr start;  // or a handle
  size_t size;
};

class Scene : DriverCalls {
 public:
  explicit Scene(Generator& generator) : DriverCalls(generator) {
    CUdeviceptr start = 0;
    SETUP(cuMemAddressReserve(&start, 8 * kGranule, 0, 0, 0));
    reservations.push_back({start, 8 * kGranule});
  }

  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;

  ~Scene() {
    SETUP(cuCtxSynchronize());
    for (const Range& mapping : mappings) cuMemUnmap(mapping.start, mapping.size);
    for (const Range& memory : handles) cuMemRelease(memory.start);
    for (const Range& reservation : reservations) cuMemAddressFree(reservation.start, reservation.size);
  }

  void play() {
    constexpr void (Scene::*kSteps[])() = {&Scene::reserve, &Scene::create, &Scene::map,     &Scene::set_access,
                                           &Scene::use,     &Scene::unmap,  &Scene::release, &Scene::free_addresses,
                                           &Scene::ask};
    for (int steps = 40; steps > 0 && !reservations.empty(); --steps) {
      const int step = g.one_of({0, 0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8});
      (this->*kSteps[step >= 2 && step < 7 && handles.empty()    ? 1
                     : step >= 3 && step < 6 && mappings.empty() ? 2
                                                                 : step])();
    }
  }

 private:
  void reserve() {
    CUdeviceptr start = 0;
    const size_t size = any_size();
    const size_t alignment = g.percent(75) ? 0 : g.one_of<size_t>({1, 4096, kGranule, 2 * kGranule, 3, 3 * kGranule});
    const CUdeviceptr wanted =
        g.percent(85) ? 0 : any_of(reservations).start + g.one_of<size_t>({0, 1, 4096, 64 * kGranule});
    if (!g.tried(cuMemAddressReserve(or_null(&start, 4), size, alignment, wanted, g.percent(5))))
      reservations.push_back({start, size});
  }

  void create() {
    const CUmemAllocationProp properties = any_properties();
    CUmemGenericAllocationHandle handle = 0;
    const size_t size = g.percent(5) ? size_t{1} << 40 : any_size();
    if (!g.tried(cuMemCreate(or_null(&handle, 4), size, or_null(&properties, 4), g.percent(5))))
      handles.push_back({handle, size});
  }

  void map() {
    const Range reservation = g.percent(70) ? reservations.front() : any_of(reservations), memory = any_of(handles);
    CUdeviceptr start = reservation.start + g.below(reservation.size / kGranule) * kGranule;
    if (g.percent(8)) start = g.one_of<CUdeviceptr>({0, start + 1, start + 4096, address_of(host)});
    const size_t size = g.percent(85) ? memory.size : off(memory.size);
    const size_t offset = g.percent(95) ? 0 : g.one_of<size_t>({4096, kGranule});
    if (!g.tried(cuMemMap(start, size, offset, or_null(memory.start, 3), g.percent(3))))
      mappings.push_back({start, size});
  }

  void set_access() {
    const Range range = around(mappings);
    CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (g.percent(12)) access.flags = static_cast<CUmemAccess_flags>(g.one_of({0, 0, 2, 4}));
    if (g.percent(4)) access.location.type = CU_MEM_LOCATION_TYPE_INVALID;
    if (g.percent(15)) access.location.id = device();
    g.tried(cuMemSetAccess(range.start, range.size, or_null(&access, 3), g.percent(96)));
  }

  void use() {
    const Range range = g.percent(85) ? any_of(mappings) : reservations.front();
    const size_t count = g.between(1, sizeof host / 2);
    const CUdeviceptr granule = range.start + g.below(range.size / kGranule) * kGranule;
    const CUdeviceptr start = granule + g.one_of<size_t>({0, g.below(kGranule - count), kGranule - count});
    switch (g.below(3)) {
      case 0:
        g.tried(cuMemsetD8(start, 0, count));
        break;
      case 1:
        g.tried(cuMemcpyHtoD(start, host, count));
        break;
      default:
        g.tried(cuMemcpyDtoH(host, start, count));
    }
    SETUP(cuCtxSynchronize());
  }

  void unmap() {
    const Range range = around(mappings);
    if (!g.tried(cuMemUnmap(range.start, range.size))) forget(mappings, range);
  }

  void release() {
    const CUmemGenericAllocationHandle handle = or_null(any_of(handles).start, 15);
    if (!g.tried(cuMemRelease(handle))) forget(handles, {handle, 1});
  }

  void free_addresses() {
    const Range range = around(reservations);
    if (!g.tried(cuMemAddressFree(range.start, range.size))) forget(reservations, range);
  }

  void ask() {
    const CUmemAllocationProp properties = any_properties();
    const auto option = static_cast<CUmemAllocationGranularity_flags>(g.one_of({0, 0, 0, 1, 1, 1, 2}));
    size_t granularity = 0;
    g.tried(cuMemGetAllocationGranularity(or_null(&granularity), or_null(&properties), option));
  }

  CUmemAllocationProp any_properties() {
    CUmemAllocationProp properties{};
    properties.type = static_cast<CUmemAllocationType>(g.percent(94) ? 1 : g.one_of({0, 9}));
    properties.location.type = static_cast<CUmemLocationType>(g.percent(94) ? 1 : g.one_of({0, 9}));
    if (g.percent(25)) properties.location.id = device();
    return properties;
  }

  size_t any_size() {
    const size_t size = g.between(1, 2) * kGranule;
    return g.percent(85) ? size : off(size);
  }

  size_t off(size_t size) {
    const size_t step = g.one_of<size_t>({1, 4096, kGranule / 2, kGranule, kGranule, kGranule});
    return g.percent(50) ? size + step : size - std::min(size, step);
  }

  Range around(const std::vector<Range>& ranges) {
    Range range = any_of(ranges);
    if (g.percent(15)) range.size = off(range.size);
    if (g.percent(10)) range.start = g.percent(20) ? 0 : off(range.start);
    return range;
  }

  static void forget(std::vector<Range>& ranges, const Range& gone) {
    const auto inside = [&](const Range& range) { return range.start - gone.start < gone.size; };
    ranges.erase(std::remove_if(ranges.begin(), ranges.end(), inside), ranges.end());
  }

  std::vector<Range> reservations, handles, mappings;
  char host[8192]{};
};

}  // namespace

void generate(Generator& generator) {
  static CUcontext context = primary_context();
  Scene(generator).play();
}
