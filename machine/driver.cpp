#include "machine/driver.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <set>
#include <thread>

#include "base/split.hpp"
#include "base/text.hpp"
#include "machine/system.hpp"

namespace cuwhy {
namespace {

constexpr const char* kDriverName = "libcuda.so.1";
constinit std::atomic<const DriverApi*> found_driver = nullptr;
constinit std::atomic<const char*> last_loaded_path = nullptr;

std::string path_of(void* library) {
  link_map* map = nullptr;
  std::array<char, PATH_MAX> resolved{};
  if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return "";
  return realpath(map->l_name, resolved.data()) ? resolved.data() : map->l_name;
}

}  // namespace

void DriverApi::find() {
  if (found()) return;
  auto* driver = new DriverApi;
  driver->identity_.kernel_module = kernel_module_version();
  void* in_use = dlopen(kDriverName, RTLD_LAZY | RTLD_NOLOAD);
  const char* tried = last_loaded_path;
  if (void* library = in_use ? in_use : dlopen(tried ? tried : kDriverName, RTLD_LAZY)) {
    driver->identity_.path = path_of(library);
    if (const auto version = reinterpret_cast<Entry<int*>>(dlsym(library, "cuDriverGetVersion"))) {
      driver->identity_.stub = version(&driver->identity_.version) == cudaErrorStubLibrary;
    }
    if (in_use) {
      driver->resolve(library);
    } else {
      dlclose(library);
    }
  }
  dlerror();  // The program must not find our message there.
  // Two threads can get here together.
  if (const DriverApi* none = nullptr; !found_driver.compare_exchange_strong(none, driver)) delete driver;
}

const DriverApi* DriverApi::found() { return found_driver.load(std::memory_order_acquire); }

void DriverApi::note_loaded(const char* path) {
  // Another thread may be reading an earlier one, so each is kept.
  static auto* const paths = new std::set<std::string>;
  last_loaded_path = paths->emplace(path).first->c_str();
  // A library can fail before it has loaded any. Another thread may be using what was found then, so that is kept.
  static auto* const outdated = new std::vector<const DriverApi*>;
  if (const DriverApi* known = found(); known && !known->in_use_) outdated->push_back(found_driver.exchange(nullptr));
}

void DriverApi::resolve(void* library) {
  in_use_ = true;
  const auto look_up = [&]<class Pointer>(Pointer& entry, const char* name) {
    entry = reinterpret_cast<Pointer>(dlsym(library, name));
  };
  look_up(device_count_, "cuDeviceGetCount");
  look_up(device_handle_, "cuDeviceGet");
  look_up(device_name_, "cuDeviceGetName");
  look_up(total_memory_, "cuDeviceTotalMem_v2");
  look_up(device_attribute_, "cuDeviceGetAttribute");
  look_up(pointer_attributes_, "cuPointerGetAttributes");
  look_up(current_context_, "cuCtxGetCurrent");
  look_up(context_device_, "cuCtxGetDevice");
  look_up(memory_info_, "cuMemGetInfo_v2");
  look_up(dump_log_, "cuLogsDumpToMemory");
  look_up(log_position_, "cuLogsCurrent");
  look_up(is_capturing_, "cuStreamIsCapturing");
  look_up(exchange_capture_mode_, "cuThreadExchangeStreamCaptureMode");
  look_up(synchronize_stream_, "cuStreamSynchronize");
  look_up(load_module_, "cuModuleLoadDataEx");
  look_up(unload_module_, "cuModuleUnload");
  look_up(primary_state_, "cuDevicePrimaryCtxGetState");
  look_up(retain_primary_, "cuDevicePrimaryCtxRetain");
  look_up(release_primary_, "cuDevicePrimaryCtxRelease_v2");
  look_up(push_context_, "cuCtxPushCurrent_v2");
  look_up(pop_context_, "cuCtxPopCurrent_v2");
  look_up(create_stream_, "cuStreamCreate");
  look_up(query_stream_, "cuStreamQuery");
  look_up(allocate_, "cuMemAlloc_v2");
  look_up(fill_, "cuMemsetD8Async");
}

std::optional<int> DriverApi::device_count() const {
  int count = 0;
  return device_count_ && device_count_(&count) == 0 ? std::optional(count) : std::nullopt;
}

std::optional<Device> DriverApi::device(int ordinal) const {
  int handle = 0;
  if (ordinal >= device_count().value_or(0) || !device_handle_ || !device_name_ || !total_memory_ ||
      !device_attribute_ || device_handle_(&handle, ordinal) != 0) {
    return std::nullopt;
  }
  Device device;
  std::array<char, 256> name{};
  device_name_(name.data(), static_cast<int>(name.size()) - 1, handle);
  device.name = name.data();
  total_memory_(&device.total_memory, handle);
  // The driver numbers attributes as the runtime does. One that it does not know would show in its log.
  for (const Enumerator& attribute : enumeration("cudaDeviceAttr").values) {
    int value = 0;
    if (attribute.value > cudaDevAttrHostNumaMultinodeIpcSupported) continue;
    if (device_attribute_(&value, attribute.value, handle) == 0) {
      device.attributes[static_cast<cudaDeviceAttr>(attribute.value)] = value;
    }
  }
  return device;
}

std::optional<PointerFact> DriverApi::pointer(Address address) const {
  // CU_POINTER_ATTRIBUTE_MEMORY_TYPE, _IS_MANAGED, _RANGE_START_ADDR and _RANGE_SIZE.
  constexpr std::array kAttributes{2, 8, 11, 12};
  constexpr unsigned kHostMemory = 1;
  unsigned type = 0;
  unsigned managed = 0;
  PointerFact fact;
  const std::array<void*, 4> answers{&type, &managed, &fact.start, &fact.size};
  if (!pointer_attributes_ ||
      pointer_attributes_(kAttributes.size(), kAttributes.data(), answers.data(), address) != 0 || type == 0) {
    return std::nullopt;
  }
  fact.region = managed ? Region::Managed : type == kHostMemory ? Region::Pinned : Region::Device;
  return fact;
}

std::optional<std::uint64_t> DriverApi::free_memory(int device) const {
  void* context = nullptr;
  int current = -1;
  std::uint64_t free = 0;
  std::uint64_t total = 0;
  const bool known = current_context_ && context_device_ && memory_info_ && current_context_(&context) == 0 &&
                     context && context_device_(&current) == 0 && current == device && memory_info_(&free, &total) == 0;
  return known ? std::optional(free) : std::nullopt;
}

std::optional<Address> DriverApi::current_context() const {
  void* context = nullptr;
  return current_context_ && current_context_(&context) == 0 ? std::optional(reinterpret_cast<Address>(context))
                                                             : std::nullopt;
}

std::optional<std::string> DriverApi::compiler_log(const void* image) const {
  constexpr std::size_t kLogBytes = 8192;
  // CU_JIT_ERROR_LOG_BUFFER and its size.
  std::array options{5, 6};
  std::string log(kLogBytes, '\0');
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(kLogBytes - 1)};
  void* module = nullptr;
  if (!load_module_ || !unload_module_) return std::nullopt;
  if (load_module_(&module, image, options.size(), options.data(), values.data()) == 0) unload_module_(module);
  return log.c_str();
}

std::optional<std::vector<std::string>> DriverApi::new_log_lines() const {
  constexpr std::size_t kWholeLog = 25600;
  constexpr std::size_t kMostLines = 6;
  if (!dump_log_ || !log_position_) return std::nullopt;
  std::string log(kWholeLog, '\0');
  std::size_t size = log.size();
  if (dump_log_(log_read_to_ ? &*log_read_to_ : nullptr, log.data(), &size, 0) != 0) return std::nullopt;
  if (unsigned position = 0; log_position_(&position, 0) == 0) log_read_to_ = position;

  // "[12:00:01.234][THREAD][CUDA][E] text"
  const std::string own_thread = fmt::format("[{}]", pthread_self());
  std::vector<std::string> lines;
  for (const std::string_view line : split({log.data(), strnlen(log.data(), size)}, '\n')) {
    if (line.find(own_thread) == std::string_view::npos) continue;
    // Each failure in the driver ends with a "Returning" line, and only the last can be this call's.
    if (!lines.empty() && lines.back().starts_with("Returning ")) lines.clear();
    if (lines.size() == kMostLines) lines.erase(lines.begin());
    lines.emplace_back(trimmed(line.substr(line.find("] ") + 1)));
  }
  // The runtime asks for the current context as a matter of course, and makes one when there is none.
  if (!lines.empty() && lines.back().find("from cuCtxGetDevice") != std::string::npos) lines.clear();
  return lines;
}

cudaError DriverApi::wait_for(Address stream) const {
  int capture_status = cudaStreamCaptureStatusNone;
  if (!synchronize_stream_) return cudaSuccess;
  if (is_capturing_ && is_capturing_(stream, &capture_status) == 0 && capture_status != cudaStreamCaptureStatusNone)
    return cudaSuccess;
  // Or the wait would spoil another stream's capture.
  int mode = cudaStreamCaptureModeRelaxed;
  const bool relaxed = exchange_capture_mode_ && exchange_capture_mode_(&mode) == 0;
  const int result = synchronize_stream_(stream);
  if (relaxed) exchange_capture_mode_(&mode);
  return static_cast<cudaError>(result);
}

std::optional<Address> DriverApi::primary_context(int device) const {
  unsigned flags = 0;
  int active = 0;
  Address context = 0;
  if (!primary_state_ || !retain_primary_ || !release_primary_ || primary_state_(device, &flags, &active) != 0 ||
      !active || retain_primary_(&context, device) != 0) {
    return std::nullopt;
  }
  release_primary_(device);
  return context;
}

cudaError DriverApi::run_some_kernel(Address context, std::chrono::seconds patience) const {
  // A small fill might be left to a copy engine. Freeing it would wait for the program's kernels, which may never end.
  constexpr std::size_t kBytes = 8 << 20;
  if (!push_context_ || !pop_context_ || !create_stream_ || !query_stream_ || !allocate_ || !fill_)
    return cudaErrorNotSupported;
  if (const int refusal = push_context_(context)) return static_cast<cudaError>(refusal);
  Address stream = 0, memory = 0;
  int result = create_stream_(&stream, cudaStreamNonBlocking);
  if (result == 0) result = allocate_(&memory, kBytes);
  if (result == 0) result = fill_(memory, 0, kBytes, stream);
  if (result == 0) {
    const auto end = std::chrono::steady_clock::now() + patience;
    while ((result = query_stream_(stream)) == cudaErrorNotReady && std::chrono::steady_clock::now() < end)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  pop_context_(&context);
  return static_cast<cudaError>(result);
}

Environment environment_of(const Driver& identity, const DriverApi* usable,
                           std::optional<std::string> visible_devices) {
  Environment environment{
      .driver = identity, .visible_devices = std::move(visible_devices), .installed_devices = gpu_node_count()};
  if (usable) environment.device_count = usable->device_count();
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  if (library_path && usable && !environment.device_count) environment.library_path = library_path;
  return environment;
}

}  // namespace cuwhy
