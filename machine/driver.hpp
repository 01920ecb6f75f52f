// Questions to the CUDA driver. None starts it or makes a context, and none touches the runtime's last error.
#pragma once

#include <chrono>

#include "model/facts.hpp"

namespace cuwhy {

class DriverApi {
 public:
  // Finds the driver that the runtime loaded, or the one that it tried and gave up. It uses the dynamic loader, whose
  // lock is held while libraries register their kernels, so the caller must not hold the session's.
  static void find();
  // Null before `find`.
  static const DriverApi* found();
  // Remembers where a libcuda was loaded from, since the runtime unloads one that it cannot use.
  static void note_loaded(const char* path);

  const Driver& identity() const { return identity_; }
  std::optional<int> device_count() const;
  std::optional<Device> device(int ordinal) const;
  std::optional<PointerFact> pointer(Address address) const;
  std::optional<std::uint64_t> free_memory(int device) const;
  std::optional<Address> current_context() const;
  // Gives it the image that it has just refused once more, and this time asks why.
  std::optional<std::string> compiler_log(const void* image) const;
  // What this thread's calls have added to the driver's log.
  std::optional<std::vector<std::string>> new_log_lines() const;
  // Waits for the stream unless it is being captured, and gives the error that this ends in.
  cudaError wait_for(Address stream) const;
  // Empty for a device whose primary context is not active.
  std::optional<Address> primary_context(int device) const;
  // Has the GPU run a kernel of the driver's in that context, and waits for it. The context keeps its memory.
  cudaError run_some_kernel(Address context, std::chrono::seconds patience) const;

 private:
  template <class... Arguments>
  using Entry = int (*)(Arguments...);

  void resolve(void* library);

  Driver identity_;
  Entry<int*> device_count_ = nullptr;
  Entry<int*, int> device_handle_ = nullptr;
  Entry<char*, int, int> device_name_ = nullptr;
  Entry<std::uint64_t*, int> total_memory_ = nullptr;
  Entry<int*, int, int> device_attribute_ = nullptr;
  Entry<unsigned, const int*, void* const*, Address> pointer_attributes_ = nullptr;
  Entry<void**> current_context_ = nullptr;
  Entry<int*> context_device_ = nullptr;
  Entry<std::uint64_t*, std::uint64_t*> memory_info_ = nullptr;
  Entry<unsigned*, char*, std::size_t*, unsigned> dump_log_ = nullptr;
  Entry<unsigned*, unsigned> log_position_ = nullptr;
  Entry<Address, int*> is_capturing_ = nullptr;
  Entry<int*> exchange_capture_mode_ = nullptr;
  Entry<Address> synchronize_stream_ = nullptr;
  Entry<void**, const void*, unsigned, int*, void**> load_module_ = nullptr;
  Entry<void*> unload_module_ = nullptr;
  Entry<int, unsigned*, int*> primary_state_ = nullptr;
  Entry<Address*, int> retain_primary_ = nullptr;
  Entry<int> release_primary_ = nullptr;
  Entry<Address> push_context_ = nullptr;
  Entry<Address*> pop_context_ = nullptr;
  Entry<Address*, unsigned> create_stream_ = nullptr;
  Entry<Address> query_stream_ = nullptr;
  Entry<Address*, std::size_t> allocate_ = nullptr;
  Entry<Address, unsigned char, std::size_t, Address> fill_ = nullptr;
  bool in_use_ = false;
  mutable std::optional<unsigned> log_read_to_;
};

// `usable` is null where the driver must not be called.
Environment environment_of(const Driver& identity, const DriverApi* usable, std::optional<std::string> visible_devices);

}  // namespace cuwhy
