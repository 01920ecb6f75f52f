#include "analyzers/faults/suspects.hpp"

#include <algorithm>
#include <map>

#include "analyzers/launches/request.hpp"
#include "analyzers/launches/signature.hpp"
#include "base/text.hpp"
#include "model/call_text.hpp"

namespace cuwhy::faults {
namespace {

constexpr std::size_t kListedLaunches = 4;

std::string launched_name(const Inquiry& inquiry, const PastLaunch& launch) {
  if (launch.graph) return "a graph's kernel";
  const Kernel* kernel = inquiry.state.code.kernel(launch.launch.function);
  return kernel ? kernel_name(kernel) : "kernel " + hex(launch.launch.function);
}

bool same_place(const PastLaunch& left, const PastLaunch& right) {
  const auto frames = left.origin.stack.frames();
  const auto others = right.origin.stack.frames();
  return left.launch.function == right.launch.function &&
         std::equal(frames.begin(), frames.end(), others.begin(), others.end());
}

// The arguments' types, with "" for those of a kernel whose name does not tell.
std::vector<std::string> types_of(const Kernel& kernel, const KernelResources* resources) {
  if (std::optional<std::vector<std::string>> types = parameter_types(kernel.symbol)) return *types;
  return std::vector<std::string>(resources ? resources->parameter_sizes.size() : 0);
}

bool may_hold_pointer(const std::string& type, const KernelResources* resources, std::size_t index) {
  return !layout_of(type) && resources && index < resources->parameter_sizes.size() &&
         resources->parameter_sizes[index] >= static_cast<int>(sizeof(Address));
}

// The thread's latest that may have queued work.
const Call* unawaited_library_call(const Inquiry& inquiry) {
  const Call* latest = nullptr;
  for (const Call* earlier : inquiry.recent) {
    const Call& call = *earlier;
    if (call.failed()) continue;
    if (call.api() == Api::cudaDeviceSynchronize) latest = nullptr;
    const bool only_prepares = LibraryHandles::follows(call.api()) || call.function->interface == Interface::Nvrtc;
    if (is_librarys_work(*call.function) && !only_prepares) latest = earlier;
  }
  return latest;
}

}  // namespace

Suspects suspects_of(const Inquiry& inquiry) {
  Suspects suspects;
  if (is_pinned_fault(inquiry.call)) {
    const std::vector<const PastLaunch*> unfinished = inquiry.state.launches.unfinished(inquiry.call.device);
    const auto own = std::find_if(unfinished.rbegin(), unfinished.rend(), [&](const PastLaunch* launch) {
      return launch->origin.thread == inquiry.call.thread;
    });
    if (own != unfinished.rend()) return {{*own}, true};
  }
  for (const RunningKernel& running : inquiry.state.kernels_of(inquiry.state.launches.unfinished(inquiry.call.device)))
    suspects.launches.push_back(running.kernel);
  return suspects;
}

std::vector<PointerArgument> pointer_arguments(const Inquiry& inquiry, const Suspects& suspects) {
  std::vector<PointerArgument> arguments;
  std::map<Address, Pointer> classified;  // loops pass the same pointers again, and a probe is slow
  for (const PastLaunch* launch : suspects.launches) {
    const Kernel* kernel = inquiry.state.code.kernel(launch->launch.function);
    if (!kernel) continue;
    const KernelResources* resources = resources_of(inquiry, kernel);
    const LaunchDetails& details = launch->launch.details;
    const std::vector<std::string> types = types_of(*kernel, resources);
    const auto kept = std::min<std::uint64_t>({types.size(), details.argument_count, details.arguments.size()});
    for (std::size_t index = 0; index < kept; ++index) {
      const std::optional<std::string> pointee = pointee_of(types[index]);
      if (!pointee && !may_hold_pointer(types[index], resources, index)) continue;
      const Address address = details.arguments[index];
      if (!classified.contains(address)) classified[address] = classify(inquiry, address);
      arguments.push_back({launch, index, types[index], pointee.value_or(""), classified[address]});
    }
  }
  return arguments;
}

std::string argument_text(const Inquiry& inquiry, const PointerArgument& argument) {
  constexpr std::size_t kLongestType = 60;
  const bool shown = !argument.type.empty() && argument.type.size() <= kLongestType;
  return fmt::format(
      "{}argument {}{} of {}", argument.pointee.empty() && !argument.type.empty() ? "the first member of " : "",
      argument.index + 1, shown ? " (" + argument.type + ")" : "", launched_name(inquiry, *argument.launch));
}

std::string culprit_text(const Inquiry& inquiry, const Suspects& suspects) {
  std::vector<std::string> names;
  for (const PastLaunch* launch : suspects.launches) {
    std::string name = launched_name(inquiry, *launch);
    if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(std::move(name));
  }
  if (names.empty()) return "work that is no launch of the program's own (a copy, a fill, or a kernel of a library)";
  if (!suspects.pinned && inquiry.state.launches.forgotten() > 0) return "a kernel";
  return names.size() > 3 ? fmt::format("one of {} kernels", names.size()) : listed(names, "or");
}

Finding& add_launches(Finding& finding, const Inquiry& inquiry, const Suspects& suspects, const PastLaunch* first) {
  std::vector<const PastLaunch*> places;
  if (first) places.push_back(first);
  for (const PastLaunch* launch : suspects.launches) {
    const auto same = [&](const PastLaunch* other) { return same_place(*launch, *other); };
    if (std::none_of(places.begin(), places.end(), same)) places.push_back(launch);
  }
  std::uint64_t unlisted = suspects.launches.size() + (suspects.pinned ? 0 : inquiry.state.launches.forgotten());
  places.resize(std::min(places.size(), kListedLaunches));
  for (const PastLaunch* place : places) {
    const auto times =
        static_cast<std::uint64_t>(std::count_if(suspects.launches.begin(), suspects.launches.end(),
                                                 [&](const PastLaunch* other) { return same_place(*place, *other); }));
    unlisted -= times;
    const std::string what = place->graph ? "a graph" : launch_text(launched_name(inquiry, *place), place->launch);
    const char* verb = is_kernel_node(place->origin.api) ? "is a node of a graph that was launched" : "was launched";
    finding.because(suspects.pinned ? fmt::format("the fault came while CUWHY_SYNC waited for {}.", what)
                                    : fmt::format("{} {}{} and not yet waited for.", what, verb,
                                                  times > 1 ? fmt::format(" {} times", times) : ""),
                    inquiry.site_of(place->origin));
  }
  if (suspects.pinned) return finding;
  if (unlisted > 0) finding.because(fmt::format("so {} {} more.", unlisted == 1 ? "was" : "were", unlisted));
  if (const Call* library = unawaited_library_call(inquiry)) {
    finding.because(fmt::format("{} was called too, and a library's kernel faults when a pointer or size is wrong.",
                                api_name(*library)),
                    user_site(library->stack.frames(), inquiry.facts));
  }
  if (const std::optional<Origin>& wait = inquiry.state.launches.last_synchronization()) {
    finding.because(fmt::format("the last wait that succeeded was {}.", name_of(wait->api)), inquiry.site_of(*wait));
  }
  if (inquiry.call.thread == 0) return finding;
  return finding.because(fmt::format("{} only reports the fault, as will every later call of this process.",
                                     name_of(inquiry.call.named())));
}

std::string pinning_advice(const Suspects& suspects) {
  return suspects.launches.size() > 1 ? " Run with CUWHY_SYNC=1 to pin the fault on one launch." : "";
}

}  // namespace cuwhy::faults
