// What nvcc's generated code registers, or the program loads with the driver API: modules, and the kernels, variables
// and references in them.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "model/shapes.hpp"
#include "model/state/contexts.hpp"

namespace cuwhy {

struct Module {
  std::uint64_t number = 0;  // never used again, unlike the handle
  Address handle = 0;
  Address fat_binary = 0;  // the wrapper that was passed to __cudaRegisterFatBinary, or that of the image's copy
  std::uint8_t runtime = 0;
  Origin made;
  bool loaded = false;                         // by the driver API
  std::optional<CurrentContext> context = {};  // that it was loaded into; none for a CUlibrary, which is in all
};

// A module of the driver API's, or a kernel of one, that is gone.
struct Unloaded {
  std::string symbol;  // empty for a module
  Origin origin;
};

// Something of a module that the host knows by an address.
struct Registered {
  Address address = 0;
  Address module = 0;  // its handle
  std::string symbol;  // as the GPU code names it: mangled

  // As the source names it: "advect", "filters::blur<3>".
  std::string name() const;
};

// What the program has set for a kernel on one device.
struct KernelSettings {
  std::optional<int> max_dynamic_shared_bytes;
  int shared_carveout = -1;  // in percent; -1 leaves it to the driver
  int cache_preference = 0;  // a cudaFuncCache
  Dim3 required_cluster;
  bool non_portable_cluster = false;
  int cluster_scheduling = 0;
  int unknown_attribute = 0;  // one that the runtime accepted, and whose effect is not known
};

// The calls that raised or lowered one limit of a kernel on one device.
struct OptIns {
  struct Step {
    int value = 0;
    Origin origin;
  };

  Step latest;
  Step highest;
  std::optional<Origin> reset;  // which undid them
};

struct Kernel : Registered {
  std::map<int, KernelSettings> settings;         // by device
  std::map<std::pair<int, int>, OptIns> opt_ins;  // by cudaFuncAttribute and device
  // The program holds the driver's handle of it, and may have changed its settings unseen.
  bool handed_to_driver_api = false;

  KernelSettings settings_on(int device) const;
};

struct Variable : Registered {
  std::uint64_t size = 0;
  bool constant = false;
  bool managed = false;  // `address` is then that of the pointer that the runtime fills in
};

// A texture<> or surface<> at file scope.
struct Reference : Registered {
  bool surface = false;
  int type = 0;  // cudaTextureType2D and its like
  bool normalized_read = false;
};

class CodeState {
 public:
  static bool follows(Api api);
  void apply(const Call& call, const Origin& origin, const CurrentContext* context);

  // For a trace that leaves out modules which had been unloaded, so that the others keep their numbers.
  void skip_modules(std::uint64_t count) { modules_made_ += count; }

  // By the host function's address, or by a handle.
  const Kernel* kernel(Address function) const;
  const Variable* variable(Address symbol) const { return find(variables_, symbol); }
  // By the address on the GPU that cuModuleGetGlobal or its like gave.
  const Variable* loaded_variable(Address start) const { return find(loaded_variables_, start); }
  const Reference* reference(Address address) const { return find(references_, address); }
  const Module* module_of(const Registered& member) const { return find(modules_, member.module); }
  // By its handle, or by the one that cuLibraryGetModule gave.
  const Module* module(Address handle) const;
  const Unloaded* unloaded(Address handle) const { return find(unloaded_, handle); }

  template <class Item>
  using Table = std::unordered_map<Address, Item>;
  const Table<Module>& modules() const { return modules_; }
  const Table<Kernel>& kernels() const { return kernels_; }
  const Table<Variable>& variables() const { return variables_; }
  const Table<Reference>& references() const { return references_; }

 private:
  template <class Item>
  static const Item* find(const Table<Item>& table, Address key) {
    const auto found = table.find(key);
    return found == table.end() ? nullptr : &found->second;
  }

  void load(const Call& call, const Origin& origin, const CurrentContext* context);
  void use_loaded(const Call& call, const Origin& origin);
  void unload(Address module, const Origin& origin);
  void unload_contexts(const Call& call, const Origin& origin);
  void unregister(Address module);
  void restore_kernel(Address address, Address unloaded_module);
  void change_kernel(const Call& call, const Origin& origin);

  Table<Module> modules_;
  Table<Kernel> kernels_;
  std::unordered_multimap<Address, Registered> displaced_kernels_;  // by a later module's at the same address
  Table<Variable> variables_;
  Table<Variable> loaded_variables_;
  Table<Reference> references_;
  Table<Address> kernel_handles_;
  Table<Address> module_handles_;  // the libraries', by their modules'
  Table<Unloaded> unloaded_;
  Table<std::vector<Address>> members_;  // by module, so that unloading one does not search them all
  std::uint64_t modules_made_ = 0;
};

}  // namespace cuwhy
