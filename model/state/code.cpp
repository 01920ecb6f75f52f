#include "model/state/code.hpp"

#include "base/text.hpp"

namespace cuwhy {
namespace {

constexpr int kFirstToKeepSettingsOverReset = 13000;

void set_attribute(KernelSettings& settings, int attribute, int value) {
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      settings.max_dynamic_shared_bytes = value;
      break;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      settings.shared_carveout = value;
      break;
    case cudaFuncAttributeRequiredClusterWidth:
      settings.required_cluster.x = static_cast<std::uint32_t>(value);
      break;
    case cudaFuncAttributeRequiredClusterHeight:
      settings.required_cluster.y = static_cast<std::uint32_t>(value);
      break;
    case cudaFuncAttributeRequiredClusterDepth:
      settings.required_cluster.z = static_cast<std::uint32_t>(value);
      break;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      settings.non_portable_cluster = value != 0;
      break;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      settings.cluster_scheduling = value;
      break;
    default:
      settings.unknown_attribute = attribute;
  }
}

void remember_opt_in(Kernel& kernel, int device, int attribute, int value, const Origin& origin) {
  const bool is_switch = attribute == cudaFuncAttributeNonPortableClusterSizeAllowed;
  if (!is_switch && attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
  OptIns& opt_ins = kernel.opt_ins[{attribute, device}];
  opt_ins.latest = {is_switch && value != 0 ? 1 : value, origin};
  if (opt_ins.reset || opt_ins.latest.value >= opt_ins.highest.value) opt_ins.highest = opt_ins.latest;
  opt_ins.reset.reset();
}

void forget_settings(Kernel& kernel, int device, const Origin& reset) {
  kernel.settings.erase(device);
  for (auto& [key, opt_ins] : kernel.opt_ins) {
    if (key.second == device && !opt_ins.reset) opt_ins.reset = reset;
  }
}

}  // namespace

KernelSettings Kernel::settings_on(int device) const {
  const auto found = settings.find(device);
  return found == settings.end() ? KernelSettings{} : found->second;
}

// nvcc registers a reference at file scope as "::image".
std::string Registered::name() const { return plain_name(symbol.starts_with("::") ? symbol.substr(2) : symbol); }

bool CodeState::follows(Api api) {
  using enum Api;
  return can_be<op::LoadCode, op::UseCode>(api) ||
         is_one_of(api, {cuKernelGetFunction, cuCtxDestroy, cuCtxDetach, cudaRegisterFatBinary, cudaUnregisterFatBinary,
                         cudaRegisterFunction, cudaRegisterVar, cudaRegisterManagedVar, cudaRegisterTexture,
                         cudaRegisterSurface, cudaGetKernel, cudaGetFuncBySymbol, cudaFuncSetAttribute,
                         cudaKernelSetAttributeForDevice, cudaFuncSetCacheConfig});
}

void CodeState::apply(const Call& call, const Origin& origin, const CurrentContext* context) {
  if (call.is<op::LoadCode>()) return load(call, origin, context);
  if (call.is<op::UseCode>()) return use_loaded(call, origin);
  const auto* given = call.as_if<op::RegisterCode>();
  const auto add = [&](auto& table) -> auto& {
    const Address address = given->host_address.value_or(0);
    auto& member = table[address];
    static_cast<Registered&>(member) = {address, given->module.value_or(0), call.text};
    members_[member.module].push_back(address);
    return member;
  };
  switch (call.api()) {
    case Api::cudaRegisterFatBinary:
      modules_[call.returned] = {++modules_made_, call.returned, given->fat_cubin.value_or(0), call.runtime, origin};
      break;
    case Api::cudaUnregisterFatBinary:
      unregister(given->module.value_or(0));
      break;
    case Api::cudaRegisterFunction:
      // A framework registers tens of thousands, and each growth of the table visits them all.
      if (constexpr std::size_t kGrowth = 8; kernels_.size() >= kernels_.bucket_count())
        kernels_.reserve(kGrowth * kernels_.size());
      if (const Kernel* earlier = find(kernels_, given->host_address.value_or(0)))
        displaced_kernels_.emplace(earlier->address, *earlier);
      add(kernels_);
      break;
    case Api::cudaRegisterVar:
    case Api::cudaRegisterManagedVar: {
      Variable& variable = add(variables_);
      variable.size = given->size.value_or(0);
      variable.constant = given->constant.value_or(0) != 0;
      variable.managed = call.api() == Api::cudaRegisterManagedVar;
      break;
    }
    case Api::cudaRegisterTexture:
    case Api::cudaRegisterSurface: {
      Reference& reference = add(references_);
      reference.surface = call.api() == Api::cudaRegisterSurface;
      reference.type = given->dim.value_or(0);
      reference.normalized_read = given->norm.value_or(0) != 0;
      break;
    }
    case Api::cudaGetKernel:
    case Api::cudaGetFuncBySymbol:
    case Api::cuKernelGetFunction:
      if (const Address handle = call.made.value_or(0)) {
        const Kernel* known = kernel(call.kernel.value_or(0));
        kernel_handles_[handle] = known ? known->address : call.kernel.value_or(0);
      }
      if (call.function->of_runtime() && !call.function->internal()) change_kernel(call, origin);
      break;
    case Api::cuCtxDestroy:
    case Api::cuCtxDetach:
      unload_contexts(call, origin);
      break;
    case Api::cudaFuncSetAttribute:
    case Api::cudaKernelSetAttributeForDevice:
    case Api::cudaFuncSetCacheConfig:
      change_kernel(call, origin);
      break;
    case Api::cudaDeviceReset:
    case Api::cudaThreadExit:
      unload_contexts(call, origin);
      if (call.runtime_version >= kFirstToKeepSettingsOverReset) break;
      for (auto& entry : kernels_) forget_settings(entry.second, call.device, origin);
      break;
    default:
      break;
  }
}

void CodeState::load(const Call& call, const Origin& origin, const CurrentContext* context) {
  const Address handle = call.made.value_or(0);
  unregister(handle);
  unloaded_.erase(handle);
  module_handles_.erase(handle);
  Module& module = modules_[handle] = {++modules_made_, handle, call.as<op::LoadCode>().copy.value_or(0), 0, origin};
  module.loaded = true;
  if (context && call.has_trait(Trait::InContext)) module.context = *context;
}

void CodeState::use_loaded(const Call& call, const Origin& origin) {
  using enum Api;
  const Address given = call.as<op::UseCode>().module;
  const Module* known = module(given);
  const Address owner = known ? known->handle : given;
  const Address made = call.made.value_or(0);
  if (is_one_of(call.api(), {cuModuleUnload, cuLibraryUnload})) return unload(owner, origin);
  if (call.api() == cuLibraryGetModule) {
    unloaded_.erase(made);
    module_handles_[made] = owner;
  }
  if (const auto& size = call.as<op::UseCode>().size; size && made && known) {
    if (loaded_variables_.insert_or_assign(made, Variable{{made, owner, call.text}, *size}).second)
      members_[owner].push_back(made);
  }
  if (!is_one_of(call.api(), {cuModuleGetFunction, cuLibraryGetKernel})) return;
  // A second look-up gives the same handle, and the kernel keeps its settings.
  const Kernel* earlier = find(kernels_, made);
  if (earlier && earlier->module == owner && earlier->symbol == call.text) return;
  unloaded_.erase(made);
  kernel_handles_.erase(made);
  kernels_[made] = {{made, owner, call.text}};
  members_[owner].push_back(made);
}

void CodeState::unload(Address module, const Origin& origin) {
  constexpr std::size_t kRemembered = 4096;
  if (unloaded_.size() >= kRemembered) unloaded_.clear();
  unloaded_[module] = {"", origin};
  for (const Address address : members_[module]) {
    const Kernel* member = find(kernels_, address);
    if (member && member->module == module) unloaded_[address] = {member->symbol, origin};
  }
  unregister(module);
  if (module_handles_.empty()) return;
  std::erase_if(module_handles_, [&](const auto& entry) { return entry.second == module; });
}

// The call ends one context, or all that its device has.
void CodeState::unload_contexts(const Call& call, const Origin& origin) {
  std::vector<Address> ended;
  for (const auto& [handle, module] : modules_) {
    if (module.context &&
        (call.context ? module.context->handle == *call.context : module.context->device == call.device))
      ended.push_back(handle);
  }
  for (const Address handle : ended) unload(handle, origin);
}

const Module* CodeState::module(Address handle) const {
  const Address* library = find(module_handles_, handle);
  return find(modules_, library ? *library : handle);
}

const Kernel* CodeState::kernel(Address function) const {
  const Address* host_function = find(kernel_handles_, function);
  return find(kernels_, host_function ? *host_function : function);
}

void CodeState::change_kernel(const Call& call, const Origin& origin) {
  const Kernel* known = kernel(call.kernel.value_or(0));
  if (!known) return;
  Kernel& changed = kernels_[known->address];
  if (call.attribute) {
    const int device = call.ordinal.value_or(call.device);
    const int attribute = call.attribute.value_or(0);
    const int value = call.as<op::ManageKernel>().value.value_or(0);
    set_attribute(changed.settings[device], attribute, value);
    remember_opt_in(changed, device, attribute, value, origin);
  } else if (call.get(&op::ManageKernel::cache_config)) {
    changed.settings[call.device].cache_preference = call.as<op::ManageKernel>().cache_config.value_or(0);
  } else {
    changed.handed_to_driver_api = true;
  }
}

// Two modules can register one template kernel. The later one owns the entry, and the other gets it back.
void CodeState::restore_kernel(Address address, Address unloaded_module) {
  auto [displaced, end] = displaced_kernels_.equal_range(address);
  while (displaced != end) {
    const bool unloaded = displaced->second.module == unloaded_module;
    const bool restored = !unloaded && !kernels_.contains(address);
    if (restored) static_cast<Registered&>(kernels_[address]) = displaced->second;
    displaced = unloaded || restored ? displaced_kernels_.erase(displaced) : std::next(displaced);
  }
}

void CodeState::unregister(Address module) {
  const auto erase = [&](auto& table, Address address) {
    const auto found = table.find(address);
    if (found != table.end() && found->second.module == module) table.erase(found);
  };
  for (const Address address : members_[module]) {
    erase(kernels_, address);
    restore_kernel(address, module);
    erase(variables_, address);
    erase(loaded_variables_, address);
    erase(references_, address);
  }
  members_.erase(module);
  modules_.erase(module);
}

}  // namespace cuwhy
