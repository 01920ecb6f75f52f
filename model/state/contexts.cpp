#include "model/state/contexts.hpp"

#include "model/state.hpp"

namespace cuwhy {
namespace {

bool makes_stream_or_event(Api api) {
  using enum Api;
  return is_one_of(api, {cudaStreamCreate, cudaStreamCreateWithFlags, cudaStreamCreateWithPriority, cudaEventCreate,
                         cudaEventCreateWithFlags});
}

bool destroys_stream_or_event(Api api) { return is_one_of(api, {Api::cudaStreamDestroy, Api::cudaEventDestroy}); }

}  // namespace

bool binds_context(const Function& function) {
  using enum Api;
  return function.of_runtime() && uses_driver(function) &&
         !is_one_of(function.api, {cudaGetDevice, cudaGetDeviceCount, cudaGetDeviceProperties, cudaDeviceGetAttribute,
                                   cudaPointerGetAttributes, cudaDeviceReset, cudaThreadExit, cudaGetKernel});
}

bool ContextState::follows(Api api) {
  return can_be<op::ChangeContext>(api) || api == Api::cuCtxGetCurrent || has_trait(api, Trait::Resets) ||
         makes_stream_or_event(api) || destroys_stream_or_event(api);
}

const CurrentContext* ContextState::home_of(Address handle) const {
  const auto found = homes_.find(handle);
  return found == homes_.end() ? nullptr : &found->second;
}

bool ContextState::differ(const CurrentContext& one, const CurrentContext& other) const {
  const auto is_primary = [&](Address handle) { return !find(handle) || find(handle)->primary; };
  return one.device != other.device ||
         (one.handle != other.handle && !(is_primary(one.handle) && is_primary(other.handle)));
}

const CurrentContext* ContextState::current(std::uint32_t thread) const {
  const auto found = threads_.find(thread);
  return found == threads_.end() || found->second.stack.empty() ? nullptr : &found->second.stack.back();
}

const Origin* ContextState::reset_of(int device) const {
  const auto found = resets_.find(device);
  return found == resets_.end() ? nullptr : &found->second;
}

const Context* ContextState::live_primary(int device) const {
  for (const auto& [handle, context] : contexts_.live()) {
    if (context.primary && context.device == device) return &context;
  }
  return nullptr;
}

std::optional<int> ContextState::device_cleared_by(const Call& call) const {
  const Context* ending = nullptr;
  int device = call.ordinal.value_or(0);
  if (is_one_of(call.api(), {Api::cuCtxDestroy, Api::cuCtxDetach})) {
    ending = find(call.context.value_or(0));
    if (!ending || !ending->live() || runtime_devices_.contains(ending->device)) return std::nullopt;
    device = ending->device;
  } else if (call.api() == Api::cuDevicePrimaryCtxRelease) {
    ending = live_primary(device);
    if (!ending || ending->retains != 1 || runtime_devices_.contains(device)) return std::nullopt;
  } else if (call.api() == Api::cuDevicePrimaryCtxReset) {
    ending = live_primary(device);
  } else {
    return std::nullopt;
  }
  const auto remains = [&](const auto& entry) { return &entry.second != ending && entry.second.device == device; };
  return std::ranges::any_of(contexts_.live(), remains) ? std::nullopt : std::optional(device);
}

ThreadContexts& ContextState::stack_of(std::uint32_t thread) {
  // No call says that a thread has ended.
  if (threads_.size() == kRememberedThreads && !threads_.contains(thread)) threads_.erase(std::next(threads_.begin()));
  return threads_[thread];
}

void ContextState::bind(const Call& call, const Origin& origin) {
  bound_thread_ = call.thread;
  std::vector<CurrentContext>& stack = stack_of(call.thread).stack;
  const bool chooses = call.api() == Api::cudaSetDevice;
  const int device = chooses ? call.ordinal.value_or(0) : call.device;
  const Context* own = stack.empty() ? nullptr : find(stack.back().handle);
  // The runtime works in a context of the program's own, if that is current.
  if (own && !own->primary && (!chooses || own->device == device)) return;
  runtime_devices_.insert(device);
  resets_.erase(device);
  if (stack.empty()) {
    stack_of(call.thread).device_below = device;
    stack.emplace_back();
  }
  if (!own || !own->live() || own->device != device) stack.back() = {0, device, origin};
}

Context& ContextState::primary(Address handle, int device, const Origin& origin) {
  Context* context = contexts_.find_live(handle);
  if (!context) context = &contexts_.add(handle, device, origin);
  context->primary = true;
  return *context;
}

void ContextState::push(const Call& call, Address handle, const Origin& origin) {
  constexpr std::size_t kDeepest = 1024;
  ThreadContexts& own = stack_of(call.thread);
  std::vector<CurrentContext>& stack = own.stack;
  if (stack.size() == kDeepest) stack.erase(stack.begin());
  // A cudaSetDevice need not have reached the State.
  if (stack.empty()) own.device_below = call.device;
  if (call.api() != Api::cuCtxSetCurrent && !stack.empty() && stack.back().device != call.device)
    stack.back() = {0, call.device, origin};
  const Context* known = find(handle);
  stack.push_back({handle, known ? known->device : call.device, origin});
  new_device_ = stack.back().device;
}

void ContextState::pop(const Call& call, const Origin& origin) {
  ThreadContexts& own = stack_of(call.thread);
  if (own.stack.empty()) return;
  own.stack.pop_back();
  own.emptied = origin;
  new_device_ = own.stack.empty() ? own.device_below : own.stack.back().device;
}

void ContextState::release_primary(int device, const Origin& origin) {
  const Context* known = live_primary(device);
  if (!known) return;
  Context& context = *contexts_.find_live(known->address);
  if (--context.retains <= 0 && !runtime_devices_.contains(device)) contexts_.release(context.address, origin);
}

void ContextState::apply(const Call& call, const Origin& origin) {
  using enum Api;
  const Address made = call.made.value_or(0);
  const Address given = call.context.value_or(0);
  const CurrentContext* top = current(call.thread);
  if (makes_stream_or_event(call.api()) || destroys_stream_or_event(call.api())) {
    homes_.erase(made ? made : call.word_at(0));
    if (made && top) homes_.emplace(made, *top);
    return;
  }
  // The program learns the handle of the runtime's context in this way.
  if (made && top && !top->handle && is_one_of(call.api(), {cuCtxGetCurrent, cuCtxPopCurrent}))
    primary(made, top->device, top->since);
  bound_thread_ = 0;
  new_device_.reset();
  switch (call.api()) {
    case cuCtxCreate:
      contexts_.add(made, call.ordinal.value_or(0), origin);
      return push(call, made, origin);
    case cudaDeviceReset:
    case cudaThreadExit:
    case cuDevicePrimaryCtxReset:
      resets_.insert_or_assign(call.ordinal.value_or(call.device), origin);
      return;
    case cuDevicePrimaryCtxRetain:
      resets_.erase(call.ordinal.value_or(0));
      ++primary(made, call.ordinal.value_or(0), origin).retains;
      return;
    case cuDevicePrimaryCtxRelease:
      return release_primary(call.ordinal.value_or(0), origin);
    case cuCtxDestroy:
    case cuCtxDetach:
      if (top && top->handle == given) pop(call, origin);
      return contexts_.release(given, origin);
    case cuCtxSetCurrent:
      pop(call, origin);
      return given ? push(call, given, origin) : void();
    case cuCtxPushCurrent:
      return push(call, given, origin);
    case cuCtxPopCurrent:
      return pop(call, origin);
    default:
      return;
  }
}

}  // namespace cuwhy
