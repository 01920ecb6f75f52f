#include <algorithm>
#include <array>

#include "binaries/stripped_runtime.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kLongestFunction = 512;
constexpr std::size_t kFarthestFromNamed = 4000;  // functions; about 700 in the runtimes seen
constexpr std::size_t kSureAfter = 5;             // functions that match in a row

// What a function does, as far as it stays the same from one build of the runtime to the next.
struct Shape {
  std::vector<std::uint64_t> calls;
  std::optional<std::uint64_t> tail_call;
  int stack_arguments = 0;  // pushed after the first call, for a later one
  bool branches = false;
};

// The functions that shapes are told by.
struct Landmarks {
  std::uint64_t global_state = 0;  // returns the runtime's state
  std::uint64_t thread_state = 0;  // returns the calling thread's
  std::uint64_t launch = 0;
  std::uint64_t per_thread_launch = 0;
};

bool is_push(Bytes bytes) {
  if (bytes.size() > 1 && bytes[0] == 0x41) bytes = bytes.subspan(1);
  return (bytes[0] & 0xf8) == 0x50 || (bytes[0] == 0xff && bytes.size() > 1 && (bytes[1] & 0x38) == 0x30);
}

Shape shape_of(const FunctionCode& function, Decoder& decoder) {
  Shape shape;
  if (function.bytes.size() > kLongestFunction) return shape;
  for (const auto& instruction : decoder.decode_all(function.bytes, function.address)) {
    const std::uint64_t target = instruction.direct ? instruction.target.value_or(0) : 0;
    if (instruction.flow == Flow::Call) shape.calls.push_back(target);
    if (instruction.flow == Flow::ConditionalJump) shape.branches = true;
    if (instruction.flow == Flow::Jump && target - function.address >= function.bytes.size()) shape.tail_call = target;
    if (!shape.calls.empty() && is_push(instruction.bytes)) ++shape.stack_arguments;
  }
  return shape;
}

bool calls_first(const Shape& shape, std::uint64_t callee) { return !shape.calls.empty() && shape.calls[0] == callee; }

bool calls(const Shape& shape, std::uint64_t callee) {
  return std::find(shape.calls.begin(), shape.calls.end(), callee) != shape.calls.end();
}

// Fetches the runtime's state, and calls one method of it.
template <int StackArguments>
bool calls_method(const Shape& shape, const Landmarks& known) {
  return calls_first(shape, known.global_state) && shape.calls.size() == 2 && !shape.branches && !shape.tail_call &&
         shape.stack_arguments == StackArguments;
}

template <bool Branches>
bool jumps_to_method(const Shape& shape, const Landmarks& known) {
  return calls_first(shape, known.global_state) && shape.calls.size() == 1 && shape.tail_call &&
         shape.branches == Branches;
}

// Early releases of 11 also end the process when registration fails.
template <bool (*Usual)(const Shape&, const Landmarks&)>
bool or_exits(const Shape& shape, const Landmarks& known) {
  return Usual(shape, known) || (calls_first(shape, known.global_state) && shape.calls.size() == 3 && shape.branches &&
                                 !shape.tail_call && shape.stack_arguments == 0);
}

template <int StackArguments>
bool uses_thread_state(const Shape& shape, const Landmarks& known) {
  return calls_first(shape, known.thread_state) && !calls(shape, known.global_state) &&
         shape.stack_arguments == StackArguments;
}

bool initialises(const Shape& shape, const Landmarks& known) {
  return calls_first(shape, known.global_state) && shape.calls.size() > 2 && shape.calls[1] == known.global_state;
}

bool sets_last_error(const Shape& shape, const Landmarks& known) {
  return shape.branches && calls(shape, known.thread_state) && shape.stack_arguments == 0;
}

template <std::uint64_t Landmarks::*Target>
bool forwards(const Shape& shape, const Landmarks& known) {
  return shape.calls.empty() && !shape.branches && shape.tail_call == known.*Target;
}

bool only_returns(const Shape& shape, const Landmarks&) {
  return shape.calls.empty() && !shape.branches && !shape.tail_call;
}

struct Expected {
  std::string_view symbol;
  bool (*matches)(const Shape&, const Landmarks&);
  int first_version = 0;
  int last_version = 1 << 30;
};

constexpr auto kInOrder = std::to_array<Expected>({
    {"__cudaRegisterFatBinary", or_exits<calls_method<0>>},
    {"__cudaRegisterFatBinaryEnd", or_exits<jumps_to_method<false>>},
    {"__cudaUnregisterFatBinary", jumps_to_method<true>},
    {"__cudaRegisterVar", calls_method<3>},
    {"__cudaRegisterManagedVar", calls_method<3>},
    {"__cudaRegisterHostVar", jumps_to_method<false>},
    {"__cudaRegisterTexture", calls_method<2>, 0, 11999},
    {"__cudaRegisterSurface", calls_method<1>, 0, 11999},
    {"__cudaRegisterFunction", calls_method<5>},
    {"__cudaInitModule", initialises},
    {"__cudaPushCallConfiguration", uses_thread_state<1>},
    {"__cudaPopCallConfiguration", uses_thread_state<0>},
    {"__cudaGetKernel", sets_last_error, 12000},
    {"__cudaLaunchKernel", forwards<&Landmarks::launch>, 12000},
    {"__cudaLaunchKernel_ptsz", forwards<&Landmarks::per_thread_launch>, 12000},
    {"__cudaRegisterUnifiedTable", jumps_to_method<false>, 12000},
    {"__cudaGetProcAddress", only_returns, 13000},
});

std::uint64_t address_of(const NamedRun& run, std::string_view symbol) {
  const auto found =
      std::find_if(run.entries.begin(), run.entries.end(), [&](const Entry& entry) { return entry.symbol == symbol; });
  return found == run.entries.end() ? 0 : found->address;
}

// Spares decoding the hundreds of functions that cannot be the first.
bool may_call(const FunctionCode& function, std::uint64_t callee) {
  constexpr std::size_t kLongestFirst = 64;
  if (function.bytes.size() > kLongestFirst) return false;
  for (std::size_t at = 1; at + 4 <= function.bytes.size(); ++at) {
    if (function.bytes[at - 1] != 0xe8) continue;
    if (function.address + at + 4 + read_at<std::int32_t>(function.bytes, at, "code") == callee) return true;
  }
  return false;
}

// Stops at the first that differs: past it, the order tells nothing.
std::vector<Entry> match_from(const FunctionTable& functions, std::size_t index, int version, Landmarks& known,
                              Decoder& decoder) {
  std::vector<Entry> entries;
  for (const auto& expected : kInOrder) {
    if (version < expected.first_version || version > expected.last_version) continue;
    if (index == functions.size()) break;
    const auto function = functions[index++];
    const Shape shape = shape_of(function, decoder);
    if (expected.symbol == "__cudaPushCallConfiguration" && !shape.calls.empty()) known.thread_state = shape.calls[0];
    if (function.bytes.empty() || function.bytes.size() > kLongestFunction || !expected.matches(shape, known)) break;
    entries.push_back({expected.symbol, function.address, function.bytes.size()});
  }
  return entries;
}

// That of cudaRuntimeGetVersion, as of every API function.
std::uint64_t global_state_getter(const FunctionTable& functions, const NamedRun& run, Decoder& decoder) {
  const std::uint64_t address = address_of(run, "cudaRuntimeGetVersion");
  for (std::size_t index = run.first; index < functions.size() && address != 0; ++index) {
    auto function = functions[index];
    if (function.address != address) continue;
    function.bytes = function.bytes.first(std::min<std::size_t>(function.bytes.size(), 128));
    const Shape shape = shape_of(function, decoder);
    return shape.calls.empty() ? 0 : shape.calls[0];
  }
  return 0;
}

}  // namespace

std::vector<Entry> find_unnamed_entries(const FunctionTable& functions, const NamedRun& run, int version,
                                        Decoder& decoder) {
  Landmarks known{.global_state = global_state_getter(functions, run, decoder),
                  .launch = address_of(run, "cudaLaunchKernel"),
                  .per_thread_launch = address_of(run, "cudaLaunchKernel_ptsz")};
  if (known.global_state == 0) return {};
  for (std::size_t index = run.first; index > 0 && run.first - index < kFarthestFromNamed; --index) {
    if (!may_call(functions[index], known.global_state)) continue;
    auto entries = match_from(functions, index, version, known, decoder);
    if (entries.size() < kSureAfter) continue;

    const auto before = functions[index - 1];
    const Shape shape = shape_of(before, decoder);
    if (shape.calls.size() == 3 && shape.calls[1] == known.thread_state && sets_last_error(shape, known)) {
      entries.push_back({"cudaGetExportTable", before.address, before.bytes.size()});
    }
    return entries;
  }
  return {};
}

}  // namespace cuwhy
