// What probes can learn of the traced process. A trace keeps each answer, so that it replays on any machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/device.hpp"
#include "model/gpu_code.hpp"
#include "model/machine.hpp"
#include "model/stack.hpp"

namespace cuwhy {

struct Driver {
  std::string path;           // of libcuda; empty when none is loaded or found
  int version = 0;            // the newest CUDA that it runs: 13000 for 13.0; 0 when unknown
  std::string kernel_module;  // "580.178.04"; empty when none is loaded
  bool stub = false;          // the toolkit's link-time stand-in, which runs nothing
};

struct Environment {
  Driver driver;
  std::string library_path;                    // LD_LIBRARY_PATH, kept only when there is no working driver
  std::optional<std::string> visible_devices;  // CUDA_VISIBLE_DEVICES when the runtime read it
  std::optional<int> device_count;             // the devices that the program can see
  std::optional<int> installed_devices;        // also the hidden ones
  bool simulated = false;
};

enum class Region : std::uint8_t {
  Unmapped,
  Stack,
  Heap,      // also anonymous mappings
  Static,    // a loaded object's writable data
  Constant,  // a loaded object's read-only data, such as a string literal
  Code,
  Reserved,  // mapped with no access, as the driver keeps the GPU's address space
  // What the driver knows, also of memory that did not come from the runtime:
  Device,
  Managed,
  Pinned,
};

struct PointerFact {
  Region region = Region::Unmapped;
  Address start = 0;  // of the mapping or the driver's allocation
  std::uint64_t size = 0;
  std::string symbol;  // the variable or function there, when there is one
};

// What a program has given the driver as a module.
struct ImageFact {
  enum class Form : std::uint8_t {
    Code,  // PTX, machine code or a fat binary
    Damaged,
    Empty,
    Unreadable,  // the memory or the file
    FileName,
    Source,
    HostObject,
    Other,
  };

  Form form = Form::Other;
  bool bare = false;  // not in a fat binary
  std::vector<Target> targets;
  std::string file;     // that it was read from, or that it names
  std::string problem;  // why it is damaged or unreadable; for PTX, a mistake that no compiler lets pass
};

// Whether a module has a kernel or a variable of some name.
struct NameFact {
  bool found = false;
  std::uint64_t count = 0;           // of that kind
  std::vector<std::string> nearest;  // as the GPU code names them; first one that the source calls so
  bool is_kernel = false;            // where a variable was sought
};

struct Module;
struct Kernel;

// Each answer may be missing. Pointers that come back stay valid until the next call of the process is handled.
class Facts {
 public:
  virtual ~Facts() = default;

  virtual const Environment* environment() = 0;
  virtual const Device* device(int ordinal) = 0;
  virtual const GpuCode* code(const Module& module) = 0;
  // Null where the module has no code for that device that can be read.
  virtual const KernelResources* resources(const Module& module, const Kernel& kernel, int device) = 0;
  // The installed package that holds the module: "the Python package torch 1.13.1".
  virtual std::optional<std::string> package_of(const Module& module) = 0;
  // The frames at a return address, inlined ones first.
  virtual const std::vector<Site>* frames(Address address) = 0;

  // These change as the program runs, and each costs system calls.
  virtual std::optional<PointerFact> pointer(Address address) = 0;
  virtual std::optional<std::uint64_t> free_memory(int device) = 0;
  // The identifier that `address` points to. Other text is the program's data, and stays out of reports.
  virtual std::optional<std::string> identifier_at(Address address) = 0;
  // A registered texture reference's filterMode, which the runtime reads again at each launch.
  virtual std::optional<int> filter_mode_of(Address texture_reference) = 0;
  // What the driver has logged since this was last asked.
  virtual std::optional<std::vector<std::string>> driver_log() = 0;

  // These are for a real machine on which CUDA did not start, or ran out of memory.
  virtual std::optional<System> machine() { return {}; }
  virtual std::optional<std::vector<ManagedGpu>> managed_gpus() { return {}; }

  // Only calls of the driver and the libraries ask these.
  // The calling thread's; 0 for none.
  virtual std::optional<Address> current_context() { return {}; }
  // By op::LoadCode::copy.
  virtual std::optional<ImageFact> image(Address /*copy*/) { return {}; }
  virtual std::optional<NameFact> name_in(const Module& /*module*/, const Call& /*lookup*/) { return {}; }
  // Of the compiler that has just refused: NVRTC, or the driver's in a call that loads a module.
  virtual std::optional<std::string> compiler_log() { return {}; }
  // The real paths of the loaded files of that library.
  virtual std::optional<std::vector<std::string>> files_of(Interface /*library*/) { return {}; }
};

// The frames of a stack, innermost first.
std::vector<Site> sites_of(std::span<const Address> stack, Facts& facts);
// The innermost frame that is the program's own.
Site user_site(std::span<const Address> stack, Facts& facts);
// The frames of Python that the stack ends in; none for most calls.
std::vector<Site> python_sites(const Stack& stack, Facts& facts);
// Where its user would look for the call: at the line of Python, if that is known.
Site site_of(const Origin& origin, Facts& facts);

}  // namespace cuwhy
