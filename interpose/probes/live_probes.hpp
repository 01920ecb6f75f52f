// Answers the rules' questions from this process, and from its driver or the simulator.
#pragma once

#include <atomic>
#include <chrono>
#include <map>

#include "interpose/probes/symbols.hpp"
#include "investigation/fact_log.hpp"
#include "machine/driver.hpp"
#include "simulator/simulator.hpp"

namespace cuwhy {

class LiveProbes final : public Probes {
 public:
  void use(Simulator* simulator) { simulator_ = simulator; }
  // After a fork the driver is not this process's own, and after a crash it may hold its locks.
  void leave_driver_alone() { driver_usable_ = false; }
  // Called when the runtime reads the variable.
  void read_visible_devices();
  const DriverApi* driver() const { return driver_usable_ && !simulator_ ? DriverApi::found() : nullptr; }

  // Before the session's lock is taken, for a load that has failed.
  std::string ask_for_compiler_log(const RawCall& load) const;
  // NVML is asked before the session's lock is taken, for a failure that it may help to explain.
  std::optional<std::vector<ManagedGpu>> ask_for_managed_gpus(const RawCall& call);
  void keep(std::vector<ManagedGpu> gpus) { managed_gpus_ = std::move(gpus); }

  // Of the calling thread.
  void keep_python_place(Address place);
  static std::vector<PointerFact> mappings();

  std::optional<Environment> environment() override;
  std::optional<System> machine() override;
  std::optional<std::vector<ManagedGpu>> managed_gpus() override { return managed_gpus_; }
  std::optional<Device> device(int ordinal) override;
  std::optional<GpuCode> code(const Module& module) override;
  std::optional<KernelResources> resources(const Module& module, const Kernel& kernel, int capability) override;
  std::optional<std::string> package_of(const Module& module) override;
  std::optional<std::vector<Site>> frames(Address address) override;
  std::optional<PointerFact> pointer(Address address) override;
  std::optional<std::uint64_t> free_memory(int device) override;
  std::optional<std::string> identifier_at(Address address) override;
  std::optional<int> filter_mode_of(Address texture_reference) override;
  std::optional<std::vector<std::string>> driver_log() override;
  std::optional<Address> current_context() override { return driver() ? driver()->current_context() : std::nullopt; }
  std::optional<ImageFact> image(Address copy) override;
  std::optional<NameFact> name_in(const Module& module, const Call& lookup, int capability) override;
  std::optional<std::string> compiler_log() override;
  std::optional<std::vector<std::string>> files_of(Interface library) override;
  std::optional<std::vector<Site>> python_stack() override;

 private:
  // Throws InputError.
  const std::map<std::string, KernelResources>& kernels_of(const Module& module, int capability);

  Simulator* simulator_ = nullptr;
  bool driver_usable_ = true;
  std::atomic<std::chrono::steady_clock::time_point> nvml_due_{};
  std::optional<std::vector<ManagedGpu>> managed_gpus_;
  std::optional<std::string> visible_devices_;
  Symbols symbols_;
  std::map<Address, std::vector<Site>> python_places_;
  std::map<std::pair<std::uint64_t, int>, std::map<std::string, KernelResources>> kernels_;  // by module and capability
};

}  // namespace cuwhy
