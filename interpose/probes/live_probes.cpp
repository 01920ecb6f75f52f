#include "interpose/probes/live_probes.hpp"

#include <cstdlib>

#include "base/input_error.hpp"
#include "base/own_memory.hpp"
#include "base/text.hpp"
#include "binaries/code_image.hpp"
#include "binaries/fat_binary.hpp"
#include "binaries/package.hpp"
#include "interpose/binding/nvidia_libraries.hpp"
#include "interpose/mappings.hpp"
#include "interpose/probes/python.hpp"
#include "interpose/thread_record.hpp"
#include "kernels/ptx/module.hpp"
#include "machine/nvml.hpp"
#include "machine/system.hpp"
#include "model/compatibility.hpp"

namespace cuwhy {
namespace {

std::optional<PointerFact> mapping_at(Address address) {
  const std::vector<PointerFact> mappings = LiveProbes::mappings();
  if (mappings.empty()) return std::nullopt;
  for (const PointerFact& mapping : mappings) {
    if (address - mapping.start < mapping.size) return mapping;
  }
  return PointerFact{};
}

bool is_identifier_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
         letter == '_' || letter == ':';
}

NameFact name_among(const std::vector<std::string>& names, const std::string& wanted) {
  // The distance between two names costs the product of their lengths.
  constexpr std::size_t kMostCompared = 256;
  constexpr std::size_t kLongestCompared = 200;
  if (std::ranges::count(names, wanted) > 0) return {true, names.size()};
  const auto same = std::ranges::find_if(
      names, [&](const std::string& name) { return name != plain_name(name) && is_called(plain_name(name), wanted); });
  if (same != names.end()) return {false, names.size(), {*same}};
  std::vector<std::string> some;
  for (const std::string& name : names) {
    if (some.size() < kMostCompared) some.push_back(name.substr(0, kLongestCompared));
  }
  return {false, names.size(), nearest_words(wanted.substr(0, kLongestCompared), some)};
}

}  // namespace

void LiveProbes::read_visible_devices() {
  const char* value = std::getenv("CUDA_VISIBLE_DEVICES");
  visible_devices_ = value ? std::optional<std::string>(value) : std::nullopt;
}

void LiveProbes::keep_python_place(Address place) {
  constexpr std::size_t kMostPlaces = 16384;
  if (python_places_.size() == kMostPlaces || python_places_.contains(place)) return;
  python_places_[place] = python_stack().value_or(std::vector<Site>{});
}

std::vector<PointerFact> LiveProbes::mappings() {
  std::vector<PointerFact> facts;
  for (const Mapping& mapping : own_mappings()) {
    const Region region = !mapping.accessible         ? Region::Reserved
                          : mapping.name == "[stack]" ? Region::Stack
                                                      : Region::Heap;
    facts.push_back({region, mapping.start, mapping.end - mapping.start});
  }
  return facts;
}

std::optional<std::vector<Site>> LiveProbes::frames(Address address) {
  if (!is_python_place(address)) return symbols_.frames(address);
  const auto found = python_places_.find(address);
  return found == python_places_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Environment> LiveProbes::environment() {
  if (simulator_) return simulator_->environment();
  if (!DriverApi::found()) return std::nullopt;
  return environment_of(DriverApi::found()->identity(), driver(), visible_devices_);
}

std::optional<System> LiveProbes::machine() { return simulator_ ? std::nullopt : std::optional(read_machine()); }

std::optional<std::vector<ManagedGpu>> LiveProbes::ask_for_managed_gpus(const RawCall& call) {
  using Clock = std::chrono::steady_clock;
  constexpr std::array kErrors{cudaErrorMemoryAllocation, cudaErrorNoDevice, cudaErrorDevicesUnavailable};
  if (call.injected || std::ranges::count(kErrors, call.error) == 0 || !driver()) return std::nullopt;
  const Clock::time_point start = Clock::now();
  Clock::time_point due = nvml_due_;
  if (start < due || !nvml_due_.compare_exchange_strong(due, Clock::time_point::max())) return std::nullopt;
  std::optional<std::vector<ManagedGpu>> gpus = ask_nvml();
  // It can take seconds to wake idle GPUs, and an allocator that retries must lose little of its time.
  constexpr int kIdleForEachBusy = 100;
  nvml_due_ =
      Clock::now() + std::max<Clock::duration>(std::chrono::seconds(5), kIdleForEachBusy * (Clock::now() - start));
  return gpus;
}

std::optional<Device> LiveProbes::device(int ordinal) {
  if (simulator_) return simulator_->device(ordinal);
  return driver() ? driver()->device(ordinal) : std::nullopt;
}

std::optional<GpuCode> LiveProbes::code(const Module& module) {
  try {
    GpuCode code = read_gpu_code(fat_binaries_at(module.fat_binary));
    if (const auto object = object_at(module.fat_binary)) code.binary = object->path;
    return code;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

const std::map<std::string, KernelResources>& LiveProbes::kernels_of(const Module& module, int capability) {
  // A program that compiles as it runs may load modules for ever.
  constexpr std::size_t kMostModules = 1024;
  if (kernels_.size() > kMostModules) kernels_.clear();
  const auto [entry, is_new] = kernels_.try_emplace({module.number, capability});
  if (is_new) entry->second = read_kernels(fat_binaries_at(module.fat_binary), capability);
  return entry->second;
}

std::optional<KernelResources> LiveProbes::resources(const Module& module, const Kernel& kernel, int capability) try {
  const auto& kernels = kernels_of(module, capability);
  const auto found = kernels.find(kernel.symbol);
  return found == kernels.end() ? std::nullopt : std::optional(found->second);
} catch (const InputError&) {
  return std::nullopt;
}

std::optional<ImageFact> LiveProbes::image(Address copy) { return CodeImage::at(copy).fact(); }

std::optional<NameFact> LiveProbes::name_in(const Module& module, const Call& lookup, int capability) try {
  std::vector<std::string> names;
  const auto& kernels = kernels_of(module, capability);
  if (lookup.as<op::UseCode>().size_place.field) {
    if (kernels.contains(lookup.text)) return NameFact{.is_kernel = true};
    Ptx ptx = read_ptx(fat_binaries_at(module.fat_binary), capability);
    if (ptx.parts.empty()) {
      const auto in_machine_code = read_variable_names(fat_binaries_at(module.fat_binary), capability);
      return in_machine_code ? std::optional(name_among(*in_machine_code, lookup.text)) : std::nullopt;
    }
    for (const kernels::Module code(std::move(ptx.parts)); const kernels::Variable& variable : code.variables) {
      if (variable.space == kernels::Space::Global || variable.space == kernels::Space::Const)
        names.emplace_back(variable.name);
    }
    return name_among(names, lookup.text);
  }
  if (kernels.contains(lookup.text)) return NameFact{true, kernels.size()};
  // Nothing was read, which is not to say that nothing is there.
  if (kernels.empty() && !runs(fit_of(read_gpu_code(fat_binaries_at(module.fat_binary)).targets, capability)))
    return std::nullopt;
  for (const auto& [name, resources] : kernels) names.push_back(name);
  return name_among(names, lookup.text);
} catch (const InputError&) {
  return std::nullopt;
}

std::string LiveProbes::ask_for_compiler_log(const RawCall& load) const {
  const Address copy = Call(load).as<op::LoadCode>().copy.value_or(0);
  return copy && driver() ? driver()->compiler_log(CodeImage::at(copy).original()).value_or("") : "";
}

std::optional<std::string> LiveProbes::compiler_log() {
  constexpr std::size_t kLongest = 16 << 10;
  return this_thread && this_thread->running && (!simulator_ || this_thread->running->function->of_library())
             ? std::optional<std::string>(this_thread->compiler_log.substr(0, kLongest).c_str())
             : std::nullopt;
}

std::optional<std::vector<std::string>> LiveProbes::files_of(Interface library) {
  std::vector<std::string> paths;
  for (const Mapping& mapping : own_mappings()) {
    const Library* owner = mapping.executable ? traced_library(base_name(mapping.name)) : nullptr;
    if (owner && owner->interface == library && std::ranges::count(paths, mapping.name) == 0)
      paths.push_back(mapping.name);
  }
  return paths;
}

std::optional<std::string> LiveProbes::package_of(const Module& module) {
  const auto object = object_at(module.fat_binary);
  return object ? package_holding(object->path) : std::nullopt;
}

std::optional<PointerFact> LiveProbes::pointer(Address address) {
  if (auto known = simulator_ ? simulator_->pointer(address) : driver() ? driver()->pointer(address) : std::nullopt)
    return known;
  if (this_thread && this_thread->stack.holds(address) && address >= this_thread->running_frame) {
    return PointerFact{Region::Stack, this_thread->stack.low, this_thread->stack.high - this_thread->stack.low};
  }
  std::optional<PointerFact> fact = mapping_at(address);
  if (const auto object = object_at(address); object && fact) {
    fact->region = object->writable ? Region::Static : object->executable ? Region::Code : Region::Constant;
    fact->symbol = symbols_.symbol_at(address);
  }
  return fact;
}

std::optional<std::uint64_t> LiveProbes::free_memory(int device) {
  if (simulator_) return simulator_->free_memory(device);
  return driver() ? driver()->free_memory(device) : std::nullopt;
}

std::optional<std::string> LiveProbes::identifier_at(Address address) {
  constexpr std::size_t kLongest = 128;
  const std::string name = read_text(address, kLongest).value_or("");
  const bool is_one = !name.empty() && name.size() < kLongest && std::ranges::all_of(name, is_identifier_letter);
  return is_one ? std::optional(name) : std::nullopt;
}

std::optional<int> LiveProbes::filter_mode_of(Address texture_reference) {
  int mode = 0;
  return read_memory(texture_reference + sizeof(int), &mode, sizeof mode) ? std::optional(mode) : std::nullopt;
}

std::optional<std::vector<std::string>> LiveProbes::driver_log() {
  return driver() ? driver()->new_log_lines() : std::nullopt;
}

std::optional<std::vector<Site>> LiveProbes::python_stack() { return cuwhy::python_stack(); }

}  // namespace cuwhy
