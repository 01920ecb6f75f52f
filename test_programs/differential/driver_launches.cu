// The driver's launches, and the attributes and occupancy of its kernels. No kernel touches global memory.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include <array>

#include "driver_generator.h"

namespace {

struct Kernel {
  const char* name;
  const char* declaration;
  unsigned most_threads, static_bytes;
  CUfunction function = nullptr;
  unsigned dynamic_bytes = 48 * 1024 - static_bytes;
};

using Sides = std::array<unsigned, 3>;

constexpr unsigned kMostShared = 227 * 1024;

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) {
    primary_context();
    SETUP(cuStreamCreate(&own_stream, 0));
    for (const Kernel& kernel : kernels)
      ptx += std::string(".visible .entry ") + kernel.name + kernel.declaration + "\nret;\n}\n";
    CUmodule module = nullptr;
    SETUP(cuModuleLoadData(&module, ptx.c_str()));
    for (Kernel& kernel : kernels) SETUP(cuModuleGetFunction(&kernel.function, module, kernel.name));
#if CUDA_VERSION >= 12000
    CUlibrary library = nullptr;
    SETUP(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    SETUP(cuLibraryGetKernel(&of_library, library, "plain"));
#endif
  }

  void launch() {
    const Kernel kernel = any_of(kernels);
    const bool cooperative = g.percent(15);
    Sides grid = any_grid(cooperative);
    const Sides block = any_block(kernel);
    const unsigned shared = g.percent(80) ? 0 : g.near(g.percent(70) ? kernel.dynamic_bytes : kMostShared);
    std::uint64_t values[2]{};
    void* list[] = {&values[0], &values[1]};
    size_t size = sizeof values;
    void* packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, values, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    const bool packs = kernel.declaration[1] != ')' && g.percent(25);
    void** arguments = packs && g.percent(80) ? nullptr : or_null(+list);
    void** extra = packs ? packed : nullptr;
    if (cooperative) {
      g.tried(cuLaunchCooperativeKernel(or_null(kernel.function, 3), grid[0], grid[1], grid[2], block[0], block[1],
                                        block[2], shared, stream(), arguments));
    } else if (g.percent(60)) {
      g.tried(cuLaunchKernel(or_null(kernel.function, 3), grid[0], grid[1], grid[2], block[0], block[1], block[2],
                             shared, stream(), arguments, extra));
    } else {
      CUlaunchAttribute cluster{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
      cluster.value.clusterDim = {g.one_of({1U, 2U, 2U, 2U, 4U, 8U, 9U, 16U, 17U}), 1, 1};
      const unsigned count = g.percent(50);
      if (count && grid[0] < 100 && g.percent(75)) grid[0] *= cluster.value.clusterDim.x;
      const CUlaunchConfig config{grid[0],  grid[1], grid[2],  block[0], block[1],
                                  block[2], shared,  stream(), &cluster, count};
      g.tried(cuLaunchKernelEx(&config, or_null(kernel.function, 3), arguments, extra));
    }
  }

  void change() {
    Kernel& kernel = kernels[g.below(kernels.size())];
    const Sides block = any_block(kernel);
    const int bytes = g.percent(10) ? -1 : g.near(g.one_of({1024U, 48 * 1024U, kMostShared - kernel.static_bytes}));
    switch (g.below(6)) {
      case 0:
        g.tried(cuFuncSetCacheConfig(or_null(kernel.function), static_cast<CUfunc_cache>(g.below(6))));
        break;
      case 1:
        g.tried(cuFuncSetBlockShape(or_null(kernel.function), block[0], block[1], block[2]));
        break;
      case 2:
      case 3:
        if (!g.tried(
                cuFuncSetAttribute(or_null(kernel.function), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes)))
          kernel.dynamic_bytes = bytes < 0 ? 0 : bytes;
        break;
      default:
        g.tried(cuFuncSetAttribute(or_null(kernel.function), attribute_to_set(), value_to_set()));
    }
  }

  void ask() {
    const Kernel kernel = any_of(kernels);
    const int threads = g.percent(80) ? g.near(kernel.most_threads) : g.one_of({0, -1});
    const size_t shared = g.percent(70) ? 0 : g.near(kMostShared);
    int answer = 0, second = 0;
    switch (g.below(5)) {
      case 0:
        g.tried(
            cuOccupancyMaxActiveBlocksPerMultiprocessor(or_null(&answer), or_null(kernel.function), threads, shared));
        break;
      case 1:
        g.tried(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(or_null(&answer), or_null(kernel.function),
                                                                     threads, shared, g.one_of({0, 0, 1, 1, 2, 256})));
        break;
      case 2:
        g.tried(cuOccupancyMaxPotentialBlockSize(or_null(&answer), or_null(&second), or_null(kernel.function), nullptr,
                                                 shared, threads));
        break;
      default:
        g.tried(cuFuncGetAttribute(or_null(&answer), attribute_to_get(), or_null(kernel.function)));
    }
  }

#if CUDA_VERSION >= 12000
  void use_kernel_of_library() {
    const Sides block = any_block(kernels[0]);
    int answer = 0;
    switch (g.below(3)) {
      case 0:
        g.tried(cuKernelGetAttribute(or_null(&answer), attribute_to_get(), or_null(of_library), device()));
        break;
      case 1:
        g.tried(cuKernelSetAttribute(attribute_to_set(), value_to_set(), or_null(of_library), device()));
        break;
      default:
        g.tried(cuLaunchKernel(reinterpret_cast<CUfunction>(of_library), 1, 1, 1, block[0], block[1], block[2], 0,
                               stream(), nullptr, nullptr));
    }
  }
#endif

 private:
  CUstream stream() { return g.one_of<CUstream>({own_stream, nullptr, CU_STREAM_PER_THREAD}); }

  CUfunction_attribute attribute_to_get() {
    return static_cast<CUfunction_attribute>(g.percent(80) ? g.below(16) : g.one_of({-1, 50, 1000}));
  }

  // The driver crashes on a negative one.
  CUfunction_attribute attribute_to_set() {
    return static_cast<CUfunction_attribute>(g.percent(75) ? g.one_of({9, 9, 14, 15}) : g.one_of({0, 1, 4, 7, 10, 50}));
  }

  int value_to_set() { return g.one_of({0, 0, 0, 1, 1, 1, 2, 3, -1, -2, 100, 101}); }

  // The longest x that is allowed would run for seconds.
  Sides any_grid(bool cooperative) {
    Sides grid{static_cast<unsigned>(g.between(1, 4)), g.one_of({1U, 1U, 2U}), 1};
    if (g.percent(4)) grid[g.below(3)] = 0;
    if (g.percent(3)) grid[0] = (1U << 31) + g.below(2);
    if (g.percent(8)) grid[g.between(1, 2)] = g.near(65535);
    if (cooperative && g.percent(40)) grid = {static_cast<unsigned>(g.near(132 * g.one_of({2, 8, 32}))), 1, 1};
    return grid;
  }

  Sides any_block(const Kernel& kernel) {
    Sides block{64, 1, 1};
    if (g.percent(70)) return block;
    block = {1, 1, 1};
    const auto side = g.below(3);
    if (g.percent(25)) return {32, static_cast<unsigned>(g.near(kernel.most_threads / 32)), 1};
    block[side] = g.percent(10) ? 0 : g.near(side == 2 ? 64 : kernel.most_threads);
    return block;
  }

  std::string ptx = ptx_heading("7.8", "sm_90");
  std::vector<Kernel> kernels{
      {"plain", "() {", 1024, 0},
      {"takes_two", "(.param .u64 first, .param .u64 second) {", 1024, 0},
      {"bounded", "() .maxntid 256, 1, 1 {", 256, 0},
      {"exact", "() .reqntid 64, 1, 1 {", 64, 0},
      {"paired", "() .explicitcluster .reqnctapercluster 2, 1, 1 {", 1024, 0},
      {"tiled", "() {\n.shared .align 4 .b8 tile[16384];\nst.volatile.shared.u32 [tile], 1;", 1024, 16384},
  };
  CUstream own_stream = nullptr;
#if CUDA_VERSION >= 12000
  CUkernel of_library = nullptr;
#endif
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
#if CUDA_VERSION >= 12000
  if (generator.percent(8)) return maker.use_kernel_of_library();
#endif
  generator.percent(60) ? maker.launch() : generator.percent(50) ? maker.change() : maker.ask();
}
