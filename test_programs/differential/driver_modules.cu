// Loading good and bad images with the driver API, from memory and from files, and looking up names in them.
// Machine code that is cut short is left out: the driver reads past its end.
// FLAGS: -lcuda
// TOOLKITS: 11.8 13.0
#include <unistd.h>

#include <fstream>

#include "../examples/ptx_module.h"
#include "driver_generator.h"

namespace {

const std::string kBody =
    ".global .align 4 .b8 table[16];\n.const .align 4 .u32 factor;\n"
    ".visible .entry work() {\nret;\n}\n.visible .entry _Z4markPi(.param .u64 out) {\nret;\n}\n";

std::string fat_binary(std::initializer_list<Ptx> targets) {
  std::string entries;
  for (const Ptx& ptx : targets) entries += entry_of(ptx);
  FatHeader header;
  header.size = entries.size();
  return bytes_of(header) + entries;
}

// PTX where there is no linker, as in a simulation.
std::string machine_code(std::uintptr_t architecture) {
  std::string ptx = ptx_heading() + kBody;
  CUjit_option option = CU_JIT_TARGET;
  void* value = reinterpret_cast<void*>(architecture);
  CUlinkState linker = nullptr;
  void* code = nullptr;
  size_t size = 0;
  if (cuLinkCreate(1, &option, &value, &linker) != CUDA_SUCCESS || !linker) return ptx;
  cuLinkAddData(linker, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "code", 0, nullptr, nullptr);
  std::string image = cuLinkComplete(linker, &code, &size) ? ptx : std::string(static_cast<char*>(code), size);
  SETUP(cuLinkDestroy(linker));
  return image;
}

class Maker : DriverCalls {
 public:
  explicit Maker(Generator& generator) : DriverCalls(generator) {
    for (auto& module : modules) SETUP(cuModuleLoadData(&module, good_image().c_str()));
#if CUDA_VERSION >= 12000
    for (auto& library : libraries)
      SETUP(cuLibraryLoadData(&library, good_image().c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
#endif
  }

  ~Maker() { unlink(file.c_str()); }

  void load_module() {
    const bool good = g.percent(45);
    const std::string image = good ? good_image() : doubtful_image();
    CUmodule made = nullptr;
    const bool is_fat = image.rfind(bytes_of(FatHeader{}.magic), 0) == 0;
    switch (is_fat && g.percent(60) ? 2 : g.one_of({0, 1, 3, 3})) {
      case 0:
        g.tried(cuModuleLoad(or_null(&made, 4), or_null(file_of(image), 4)));
        break;
      case 1:
        g.tried(cuModuleLoadDataEx(or_null(&made, 4), or_null(image.c_str(), 4), 0, nullptr, nullptr));
        break;
      case 2:
        g.tried(cuModuleLoadFatBinary(or_null(&made, 4), or_null(image.c_str(), 4)));
        break;
      default:
        g.tried(cuModuleLoadData(or_null(&made, 4), or_null(image.c_str(), 4)));
    }
    if (made) std::swap(made, modules[g.below(modules.size())]);
    if (made || g.percent(10)) g.tried(cuModuleUnload(made));
  }

  void look_up() {
    CUfunction function = nullptr;
    CUdeviceptr start = 0;
    size_t size = 0;
    if (g.percent(55)) {
      g.tried(cuModuleGetFunction(or_null(&function, 4), or_null(any_of(modules), 5), or_null(kernel_name(), 4)));
    } else {
      g.tried(cuModuleGetGlobal(or_null(&start, 15), or_null(&size, 15), or_null(any_of(modules), 5),
                                or_null(variable_name(), 4)));
    }
  }

#if CUDA_VERSION >= 12000
  void load_library() {
    const std::string image = g.percent(45) ? good_image() : doubtful_image();
    CUlibrary made = nullptr;
    if (g.percent(30)) {
      g.tried(cuLibraryLoadFromFile(or_null(&made, 4), or_null(file_of(image), 4), nullptr, nullptr, 0, nullptr,
                                    nullptr, 0));
    } else {
      g.tried(
          cuLibraryLoadData(or_null(&made, 4), or_null(image.c_str(), 4), nullptr, nullptr, 0, nullptr, nullptr, 0));
    }
    if (made) use_library(made);
    if (made || g.percent(10)) g.tried(cuLibraryUnload(made));
  }

  void look_up_in_library() { use_library(any_of(libraries)); }
#endif

 private:
#if CUDA_VERSION >= 12000
  void use_library(CUlibrary library) {
    CUkernel kernel = nullptr;
    CUfunction function = nullptr;
    CUmodule module = nullptr;
    CUdeviceptr start = 0;
    size_t size = 0;
    switch (g.below(4)) {
      case 0:
        g.tried(cuLibraryGetGlobal(or_null(&start, 15), or_null(&size, 15), or_null(library, 5),
                                   or_null(variable_name(), 4)));
        break;
      case 1:
        g.tried(cuLibraryGetModule(or_null(&module), or_null(library)));
        if (module) g.tried(cuModuleGetFunction(&function, module, kernel_name()));
        break;
      default:
        g.tried(cuLibraryGetKernel(or_null(&kernel, 4), or_null(library, 5), or_null(kernel_name(), 4)));
        if (kernel || g.percent(20)) g.tried(cuKernelGetFunction(or_null(&function), kernel));
    }
  }

  std::vector<CUlibrary> libraries{3, nullptr};
#endif

  const char* kernel_name() {
    return g.percent(65) ? g.one_of({"work", "work", "_Z4markPi"})
                         : g.one_of({"mark", "Work", "wor", "work ", "table", ""});
  }

  const char* variable_name() {
    return g.percent(65) ? g.one_of({"table", "table", "factor"}) : g.one_of({"tables", "Factor", "work", ""});
  }

  std::string good_image() {
    if (g.percent(35)) return fitting_code;
    if (g.percent(35)) return g.percent(50) ? fat_binary({{75, 70}}) : fat_binary({{80, 70}, {120, 87}});
    return ptx_heading("7.8", g.one_of({"sm_70", "sm_80", "sm_90"})) + kBody;
  }

  std::string doubtful_image() {
    const std::string ptx = ptx_heading() + kBody;
    switch (g.below(8)) {
      case 0:
        return ptx_heading(g.one_of({"6.0", "7.0", "8.8", "9.0", "9.1", "9.9", "19.0"}), g.one_of({"sm_70", "sm_90"})) +
               kBody;
      case 1:
        return ptx_heading("8.8", g.one_of({"sm_89", "sm_90a", "sm_100", "sm_100a", "sm_120"})) + kBody;
      case 2:
        return ptx + ".visible .entry wrong() {\n.reg .b32 %r;\n" +
               g.one_of({"move.b32 %r, 1;", "mov.b32 %q, 1;", "mov.b32 %r, 1", "add.s32 %r, %r;", "bra nowhere;"}) +
               "\nret;\n}\n";
      case 3:
        return g.percent(50) ? ptx.substr(0, ptx.size() - 3) : kBody;
      case 4:
        return g.percent(50) ? fat_binary({{100, 86}, {120, 87}}) : fat_binary({{80, 190}});
      case 5:
        return older_code;
      default:
        return g.one_of(
            {"", "kernels.ptx", "__global__ void work() {}", "hello, world", "\x01\x02\x03\x04 and so on and on"});
    }
  }

  const char* file_of(const std::string& image) {
    if (g.percent(20)) return g.one_of({"absent.ptx", "/absent/kernels.cubin", ""});
    std::ofstream(file, std::ios::binary) << image;
    return file.c_str();
  }

  CUcontext context = primary_context();
  const std::string fitting_code = machine_code(90), older_code = machine_code(80);
  const std::string file = "image-" + std::to_string(getpid());
  std::vector<CUmodule> modules{4, nullptr};
};

}  // namespace

void generate(Generator& generator) {
  static Maker maker(generator);
#if CUDA_VERSION >= 12000
  if (generator.percent(35)) return generator.percent(30) ? maker.load_library() : maker.look_up_in_library();
#endif
  generator.percent(30) ? maker.load_module() : maker.look_up();
}
