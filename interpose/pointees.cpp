#include "interpose/pointees.hpp"

#include "api/lists.hpp"
#include "base/own_memory.hpp"
#include "interpose/aside.hpp"
#include "interpose/kept_images.hpp"
#include "interpose/session.hpp"
#include "interpose/valgrind.hpp"
#include "model/call.hpp"

namespace cuwhy {
namespace {

// Not memcpy: AddressSanitizer intercepts that, and would blame the program for the bytes past a short argument.
[[gnu::no_sanitize_address]] void copy_directly(Address address, void* into, std::size_t size) {
  using Word = std::uint32_t __attribute__((aligned(1), may_alias));
  const auto* from = reinterpret_cast<const volatile Word*>(address);
  for (std::size_t index = 0; index < size / sizeof(Word); ++index) static_cast<Word*>(into)[index] = from[index];
  // Nor is memcheck to blame it for those that were never set.
  tell_valgrind(ValgrindRequest::MarkDefined, reinterpret_cast<Address>(into), size);
}

bool read_from_stack(Address address, void* into, std::size_t size, const StackBounds& live_stack) {
  if (!live_stack.holds(address) || size > live_stack.high - address) return false;
  copy_directly(address, into, size);
  return true;
}

bool read_argument(Address address, void* into, std::size_t size, const StackBounds& live_stack) {
  return address && (read_from_stack(address, into, size, live_stack) || read_memory(address, into, size));
}

// nvcc's stubs keep the arguments and the list of them on the stack. The list has no end mark, so reading stops at the
// first entry that leads elsewhere.
[[gnu::no_sanitize_address]] void read_kernel_arguments(Address list, LaunchDetails& details,
                                                        const StackBounds& live_stack) {
  using Word = Address __attribute__((aligned(1), may_alias));
  const auto read = [&](Address address, Address & word) __attribute__((no_sanitize_address)) {
    if (!live_stack.holds(address) || live_stack.high - address < sizeof word) return false;
    word = *reinterpret_cast<const volatile Word*>(address);
    tell_valgrind(ValgrindRequest::MarkDefined, reinterpret_cast<Address>(&word), sizeof word);
    return true;
  };
  std::size_t count = 0;
  for (Address place = 0; count < kKeptKernelArguments; ++count) {
    if (!read(list + count * sizeof place, place) || !read(place, details.arguments[count])) break;
  }
  details.argument_count = count;
}

// Where the list is on the heap, as CuPy's is. It costs a system call for each argument.
void fetch_kernel_arguments(Address list, LaunchDetails& details) {
  std::array<Address, kKeptKernelArguments> places{};
  if (!list || !read_memory(list, places.data(), sizeof places)) return;
  std::uint64_t& count = details.argument_count;
  while (count < places.size() && read_argument(places[count], &details.arguments[count], sizeof(Address), {})) ++count;
}

void keep_attribute(int id, const Dim3& value, LaunchDetails& details) {
  // Not the table's last: a new attribute may lift a limit, so it is unknown until the rules have taken it in.
  constexpr int kLastKnown = cudaLaunchAttributeSharedMemoryMode;
  constexpr int kUnassigned = 15;
  const auto first = static_cast<int>(value.x);
  if (id == cudaLaunchAttributeClusterDimension) details.cluster = value;
  if (id == cudaLaunchAttributeCooperative) details.cooperative = first;
  if (id == cudaLaunchAttributeSharedMemoryMode) details.shared_mode = first;
  if (id == cudaLaunchAttributePortableClusterSizeMode) details.cluster_mode = first;
  if (id == cudaLaunchAttributePreferredSharedMemoryCarveout) details.carveout = first;
  if (id < 0 || id > kLastKnown || id == kUnassigned) details.unknown_attribute = id;
}

void read_launch_attributes(const RawCall& call, LaunchDetails& details, const StackBounds& live_stack) {
  constexpr std::size_t kAttributeBytes = 72;
  constexpr std::uint64_t kMostAttributes = 32;
  struct {
    int id;
    int padding;
    Dim3 value;
  } attribute{};
  const Call decoded(call);
  const Address list = decoded.as<op::Launch>().attributes.value_or(0);
  const std::uint64_t count = decoded.as<op::Launch>().attribute_count.value_or(0);
  for (std::uint64_t index = 0; index < count; ++index) {
    if (index == kMostAttributes ||
        !read_argument(list + index * kAttributeBytes, &attribute, sizeof attribute, live_stack)) {
      if (!details.unknown_attribute) details.unknown_attribute = kUnreadAttribute;
      return;
    }
    keep_attribute(attribute.id, attribute.value, details);
  }
}

void keep_extra(RawCall& call, const Pointee& pointee, const StackBounds& live_stack) {
  void* into = &call.bytes[pointee.offset];
  if (call.api() == Api::cudaThreadExchangeStreamCaptureMode) {
    // The runtime overwrites its one argument with the mode that was.
    if (!read_argument(call.word_at(0), into, pointee.size, live_stack)) std::memset(into, 0xff, pointee.size);
    return;
  }
  if (can_be<op::LoadCode>(call.api())) {
    Address copy = 0;
    aside([&] { copy = KeptImages::copy_for(call); });
    std::memcpy(into, &copy, sizeof copy);
    return;
  }
  std::memset(into, 0, offsetof(LaunchDetails, arguments));
  auto& details = *static_cast<LaunchDetails*>(into);
  if (pointee.pointer_offset) read_kernel_arguments(call.word_at(pointee.pointer_offset), details, live_stack);
  if (pointee.pointer_offset && details.argument_count == 0 && session().locates())
    fetch_kernel_arguments(call.word_at(pointee.pointer_offset), details);
  if (is_one_of(call.api(), {Api::cudaLaunchKernelExC, Api::cudaOccupancyMaxActiveClusters,
                             Api::cudaOccupancyMaxPotentialClusterSize})) {
    read_launch_attributes(call, details, live_stack);
  }
}

bool is_recorded(const RawCall& call, const Pointee& pointee) {
  return (call.kept >> (&pointee - call.function->pointees.data()) & 1) != 0;
}

void copy_list(RawCall& call, const Pointee& list, const StackBounds& live_stack) {
  std::vector<Address>& copy = this_thread->list_copies[&list - call.function->pointees.data()];
  copy.resize(length_to_record(call, list));
  if (!copy.empty() &&
      read_argument(call.word_at(list.pointer_offset), copy.data(), copy.size() * sizeof(Address), live_stack)) {
    lend_items(call, list, copy.data());
  }
}

// As in cudaGraphAddEmptyNode(&last, graph, &last, 1).
bool result_overwrites(const RawCall& call, const Pointee& list) {
  return call.function->pointees.front().role == PointeeRole::Out &&
         call.word_at(0) - call.word_at(list.pointer_offset) < length_to_record(call, list) * sizeof(Address);
}

}  // namespace

void keep_inputs(RawCall& call, const StackBounds& live_stack) {
  std::uint8_t bit = 1;
  for (const Pointee& pointee : call.function->pointees) {
    if (pointee.role == PointeeRole::Extra) {
      keep_extra(call, pointee, live_stack);
      call.kept |= bit;
    } else if (pointee.role == PointeeRole::List && result_overwrites(call, pointee)) {
      copy_list(call, pointee, live_stack);
    } else if (pointee.role == PointeeRole::In &&
               read_argument(call.word_at(pointee.pointer_offset), &call.bytes[pointee.offset], pointee.size,
                             live_stack)) {
      call.kept |= bit;
    }
    bit <<= 1;
  }
}

void keep_name(RawCall& call, Address name) {
  constexpr std::size_t kLongestName = 1 << 16;
  aside([&] {
    const std::string text = read_text(name, kLongestName).value_or("");
    call.text = text.size() < kLongestName ? this_thread->names.keep(text) : "";
  });
}

void keep_results(RawCall& call, const StackBounds& live_stack) {
  std::uint8_t bit = 1;
  for (const Pointee& pointee : call.function->pointees) {
    const Address address = call.word_at(pointee.pointer_offset);
    if (pointee.role == PointeeRole::Out && address) {
      if (is_certain_result(*call.function, pointee)) {
        copy_directly(address, &call.bytes[pointee.offset], pointee.size);
        call.kept |= bit;
      } else if (read_argument(address, &call.bytes[pointee.offset], pointee.size, live_stack)) {
        call.kept |= bit;
      }
    } else if (pointee.role == PointeeRole::List && address && !is_recorded(call, pointee) &&
               length_to_record(call, pointee) > 0 && !result_overwrites(call, pointee)) {
      // The runtime has just read it, so it needs neither a copy nor a system call.
      lend_items(call, pointee, reinterpret_cast<const Address*>(address));
    }
    bit <<= 1;
  }
}

void keep_lists(RawCall& call, const StackBounds& live_stack) {
  for (const Pointee& pointee : call.function->pointees) {
    if (pointee.role == PointeeRole::List && !is_recorded(call, pointee)) copy_list(call, pointee, live_stack);
  }
}

}  // namespace cuwhy
