// Facts that are probed once and written to the trace, or read back from one.
#pragma once

#include <functional>
#include <unordered_map>

#include "reports/json/model.hpp"

namespace cuwhy {

// The questions of Facts, put to a live process.
class Probes {
 public:
  virtual ~Probes() = default;

  virtual std::optional<Environment> environment() = 0;
  virtual std::optional<System> machine() = 0;
  virtual std::optional<std::vector<ManagedGpu>> managed_gpus() = 0;
  virtual std::optional<Device> device(int ordinal) = 0;
  virtual std::optional<GpuCode> code(const Module& module) = 0;
  virtual std::optional<KernelResources> resources(const Module& module, const Kernel& kernel, int capability) = 0;
  virtual std::optional<std::string> package_of(const Module& module) = 0;
  virtual std::optional<std::vector<Site>> frames(Address address) = 0;
  virtual std::optional<PointerFact> pointer(Address address) = 0;
  virtual std::optional<std::uint64_t> free_memory(int device) = 0;
  virtual std::optional<std::string> identifier_at(Address address) = 0;
  virtual std::optional<int> filter_mode_of(Address texture_reference) = 0;
  virtual std::optional<std::vector<std::string>> driver_log() = 0;
  virtual std::optional<Address> current_context() = 0;
  virtual std::optional<ImageFact> image(Address copy) = 0;
  virtual std::optional<NameFact> name_in(const Module& module, const Call& lookup, int capability) = 0;
  virtual std::optional<std::string> compiler_log() = 0;
  virtual std::optional<std::vector<std::string>> files_of(Interface library) = 0;
  virtual std::optional<std::vector<Site>> python_stack() = 0;
};

class FactLog final : public Facts {
 public:
  using LineSink = std::function<void(std::string_view line)>;

  // For a replay: it answers from what it has been given.
  FactLog() = default;
  // For a live process. `sink` may be empty.
  FactLog(Probes& probes, LineSink sink) : probes_(&probes), sink_(std::move(sink)) {}

  // Takes a trace's "fact" record.
  void learn(const Json& record);
  void learn_pointer(Address address, const PointerFact& fact) { pointers_[address] = fact; }
  // These are probed again when next asked for.
  void forget_machine();
  void forget_places() { frames_.clear(); }
  void forget_all();

  bool knows_pointer(Address address) const { return pointers_.contains(address); }
  // What is known already, with no new probe.
  const Environment* known_environment() const;
  std::vector<Device> known_devices() const;

  const Environment* environment() override;
  std::optional<System> machine() override;
  std::optional<std::vector<ManagedGpu>> managed_gpus() override;
  const Device* device(int ordinal) override;
  const GpuCode* code(const Module& module) override;
  const KernelResources* resources(const Module& module, const Kernel& kernel, int device) override;
  std::optional<std::string> package_of(const Module& module) override;
  const std::vector<Site>* frames(Address address) override;
  std::optional<PointerFact> pointer(Address address) override;
  std::optional<std::uint64_t> free_memory(int device) override;
  std::optional<std::string> identifier_at(Address address) override;
  std::optional<int> filter_mode_of(Address texture_reference) override;
  std::optional<std::vector<std::string>> driver_log() override;
  std::optional<Address> current_context() override;
  std::optional<ImageFact> image(Address copy) override;
  std::optional<NameFact> name_in(const Module& module, const Call& lookup) override;
  std::optional<std::string> compiler_log() override;
  std::optional<std::vector<std::string>> files_of(Interface library) override;
  // Of the thread that made the call in hand. No rule asks for it.
  std::vector<Site> python_stack();

 private:
  template <class Answer>
  using Table = std::unordered_map<std::uint64_t, std::optional<Answer>>;

  template <class Answer, class Probe>
  const Answer* lasting(Table<Answer>& table, const char* name, std::uint64_t key, Probe probe);
  template <class Answer, class Probe>
  std::optional<Answer> changing(Table<Answer>& table, const char* name, std::uint64_t key, Probe probe);

  Probes* probes_ = nullptr;
  LineSink sink_;
  Table<Environment> environment_;
  Table<Device> devices_;
  Table<GpuCode> code_;
  Table<KernelResources> resources_;
  Table<std::string> packages_;
  Table<std::vector<Site>> frames_;
  Table<PointerFact> pointers_;
  Table<std::uint64_t> free_memory_;
  Table<std::string> identifiers_;
  Table<int> filter_modes_;
  Table<std::vector<std::string>> driver_log_;
  Table<System> machine_;
  Table<std::vector<ManagedGpu>> managed_gpus_;
  Table<Address> current_context_;
  Table<ImageFact> images_;
  Table<NameFact> names_;
  Table<std::string> compiler_logs_;
  Table<std::vector<std::string>> files_;
  Table<std::vector<Site>> python_stack_;
};

}  // namespace cuwhy
