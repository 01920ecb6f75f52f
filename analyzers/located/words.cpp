#include "analyzers/located/words.hpp"

#include <algorithm>
#include <bit>

#include "analyzers/faults/checks.hpp"
#include "analyzers/kernels/scene.hpp"
#include "api/unlisted.hpp"

namespace cuwhy::located {
namespace {

using namespace incidents;
using Space = DumpedFault::Space;

constexpr std::size_t kMostListed = 4;

std::string name_of_pointer(const Scene& scene, const GivenPointer& pointer) {
  Incident laid = {.launch = scene.incident.launch, .argument = pointer.argument, .argument_offset = pointer.offset};
  return Scene(laid, scene.facts).pointer_name();
}

Words outside_shared_memory(const Joined& joined, const Scene& scene) {
  const Incident& incident = scene.incident;
  Finding finding =
      scene.proven(joined.has_address ? fmt::format("{} at byte {} of shared memory.", scene.access_text(),
                                                    static_cast<std::int64_t>(incident.address))
                                      : fmt::format("{} outside its block's shared memory.", scene.access_text()));
  finding.because(fmt::format("the kernel declares {} of it{}.", bytes_text(joined.fault.static_shared_bytes),
                              joined.launches.empty()
                                  ? ""
                                  : fmt::format(", and the launch adds {}", bytes_text(incident.launch.shared_bytes))));
  return {fmt::format("{} outside its shared memory", scene.verb()),
          finding.fix("find where the index comes from, and keep it within the array, or make the array larger.")};
}

Words outside_local_memory(const Scene& scene) {
  return {fmt::format("{} outside its local memory", scene.verb()),
          scene.proven(fmt::format("{} outside its thread's local arrays and stack.", scene.access_text()))
              .fix("keep the index within the local array. If the line has none, raise the stack with "
                   "`cudaDeviceSetLimit(cudaLimitStackSize, bytes)`.")};
}

Words misaligned_somewhere(const Joined& joined, const Scene& scene) {
  const std::uint32_t bytes = scene.incident.bytes;
  Finding finding = scene.proven(
      bytes ? fmt::format("{} at an address that is not aligned to {}.", scene.access_text(), counted(bytes, "byte"))
            : fmt::format("{} used an address that is not aligned for its type.", scene.kernel));
  const auto odd = std::ranges::find_if(
      joined.pointers, [&](const GivenPointer& pointer) { return bytes && pointer.address % bytes != 0; });
  if (odd != joined.pointers.end()) {
    finding.guess(fmt::format("{} is itself {} past a multiple of {}, and may be that pointer.",
                              name_of_pointer(scene, *odd), counted(odd->address % bytes, "byte"), bytes));
  }
  return {"used a misaligned address",
          finding.fix("cast to a wider type only at a multiple of its size, or move the value with memcpy.")};
}

Words bad_access_somewhere(const Joined& joined, const Scene& scene) {
  const bool has_access = joined.fault.access.has_value();
  Finding finding = scene.proven(fmt::format("{} at an address where it has no memory.",
                                             has_access ? scene.access_text() : scene.kernel + " read or wrote"));
  finding.because(joined.fault.has_grid ? "the GPU's registers do not prove which address that was."
                                        : "its threads had ended when the GPU refused that, so the address is lost.");
  const auto is_live = [](const GivenPointer& pointer) { return pointer.object && !pointer.freed; };
  if (!joined.pointers.empty() && std::ranges::all_of(joined.pointers, is_live)) {
    finding.guess(
        "each pointer that it was given is in live memory, so an index may lead before or past a buffer, or a pointer "
        "that is stored in memory may be bad.");
  }
  return {fmt::format("{} at an address with no memory", has_access ? scene.verb() : "read or wrote"),
          finding.fix("check the indices and the pointers on that line: an assert on each shows which is wrong.")};
}

IncidentWords without_kind(const Joined& joined, Facts& facts) {
  const Scene scene(joined.incident, facts);
  const DumpedFault& fault = joined.fault;
  if (fault.error == cudaErrorMisalignedAddress)
    return words_for(scene, "kernel.misaligned-access", misaligned_somewhere(joined, scene));
  if (fault.access && fault.access->space == Space::Shared)
    return words_for(scene, "kernel.out-of-bounds", outside_shared_memory(joined, scene));
  if (fault.access && fault.access->space == Space::Local)
    return words_for(scene, "kernel.out-of-bounds", outside_local_memory(scene));
  if (fault.kind == DumpedFault::Kind::Access)
    return words_for(scene, "fault.bad-access", bad_access_somewhere(joined, scene));
  const faults::Stop& stop = faults::stop_for(fault.error);
  const std::string fix =
      fmt::format("{}.", stop.fix.empty() ? "check the pointers and the calls on that line" : stop.fix);
  return words_for(scene, "fault.kernel-stopped",
                   {"was stopped by the GPU", scene.proven(fmt::format("{} {}.", scene.kernel, stop.what)).fix(fix)});
}

void add_launches(Finding& finding, const Joined& joined, const Scene& scene) {
  if (joined.launches.empty() && fits_any("memset?* memcpy?*", joined.fault.launch.kernel)) {
    finding.because("it is a kernel of the driver's own, behind a fill or a copy.")
        .fix(
            "check that call's count of bytes: an int that has overflowed becomes a huge size_t. Without --locate, "
            "cuwhy names the call.");
  } else if (joined.launches.empty()) {
    finding.because("cuwhy did not see its launch.");
  }
  if (joined.launches.size() > 1) {
    finding.because(fmt::format("it was launched from {} places, and the dump does not tell which one this was.",
                                joined.launches.size()));
    for (const PendingLaunch* launch : std::span(joined.launches).first(std::min(joined.launches.size(), kMostListed)))
      finding.because(fmt::format("one is {}.", name_of(launch->origin.api)), site_of(launch->origin, scene.facts));
  }
  if (joined.launches.size() != 1) return;
  const PendingLaunch& launch = *joined.launches.front();
  const Api api = launch.origin.twin();
  if (!is_launch(api) && !is_kernel_node(api))
    finding.because(
        fmt::format("it is a kernel of {}: check that call's pointers and sizes.", name_of(launch.origin.api)));
  if (launch.graph_launch) {
    finding.because(fmt::format("it ran as a node of a graph, from {}.", name_of(launch.graph_launch->api)),
                    site_of(*launch.graph_launch, scene.facts));
  }
}

void add_pointer(Finding& finding, const Scene& scene, const GivenPointer& pointer) {
  const std::string name = name_of_pointer(scene, pointer);
  if (!pointer.object) {
    finding.because(fmt::format("{} is {}.", name,
                                pointer.host      ? "in ordinary host memory"
                                : pointer.address ? hex(pointer.address) + ", which no traced allocation holds"
                                                  : "null"));
    return;
  }
  const MemoryObject& object = *pointer.object;
  const std::uint64_t offset = pointer.address - object.start;
  const std::string lead =
      fmt::format("{} points {} {}", name, offset ? counted(offset, "byte") + " into" : "to", bytes_text(object.size));
  if (!object.made) {
    finding.because(fmt::format("{}, {}.", lead, object_text(object)));
    return;
  }
  finding.because(fmt::format("{} from {}.", lead, name_of(object.made->api)), site_of(*object.made, scene.facts));
  if (pointer.freed) scene.add_call(finding, "it was freed by", *object.released);
}

std::string value_text(const Scene& scene, std::size_t argument) {
  const std::string type = scene.type_of(argument);
  const std::size_t size = scene.incident.launch.arguments[argument].size();
  const std::uint64_t word = scene.word_of(argument).value_or(0);
  if (!scene.word_of(argument)) return bytes_text(size);
  if (type == "float") return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(word)));
  if (type == "double") return fmt::format("{}", std::bit_cast<double>(word));
  if (type.starts_with("unsigned ") || type == "bool") return std::to_string(word);
  if (!fits_any("int long long?long short char signed?char", type)) return hex(word);
  const auto unused = static_cast<unsigned>(64 - 8 * size);
  return std::to_string(static_cast<std::int64_t>(word << unused) >> unused);
}

void add_arguments(Finding& finding, const Joined& joined, const Scene& scene) {
  const Incident& incident = scene.incident;
  std::size_t count = 0;
  for (const GivenPointer& pointer : joined.pointers) {
    const bool is_told = incident.argument == pointer.argument && incident.argument_offset == pointer.offset;
    if (!is_told && ++count <= kMostListed) add_pointer(finding, scene, pointer);
  }
  if (count > kMostListed)
    finding.because(fmt::format("it was given {}.", counted(count - kMostListed, "more pointer")));
  std::vector<std::string> values;
  for (std::size_t index = 0; index < incident.launch.arguments.size() && values.size() < 2 * kMostListed; ++index) {
    if (scene.word_of(index) && std::ranges::count(joined.pointers, index, &GivenPointer::argument) == 0)
      values.push_back(fmt::format("{} is {}", scene.argument_text(index), value_text(scene, index)));
  }
  if (!values.empty()) finding.because(listed(values) + ".");
}

}  // namespace

IncidentWords explain(const Joined& joined, Facts& facts) {
  const Scene scene(joined.incident, facts);
  IncidentWords words = joined.has_kind ? explain_incident(joined.incident, facts) : without_kind(joined, facts);
  Finding finding{joined.fault.error, std::move(words.cause)};
  if (joined.is_guess) {
    finding.cause.certainty = Certainty::Likely;
    finding.because(joined.has_address ? "the address is certain, but not the pointer that it came from."
                                       : "the GPU's registers do not prove which pointer it used.");
  }
  if (const GivenPointer* nearest = joined.nearest) {
    const Address address = joined.incident.address;
    const bool is_before = address < nearest->object->start;
    finding.because(fmt::format("that is {} {} the nearest buffer that it was given, that of {}.",
                                bytes_text(distance_from(*nearest->object, address) - (is_before ? 0 : 1)),
                                is_before ? "before" : "past", name_of_pointer(scene, *nearest)));
  }
  add_launches(finding, joined, scene);
  add_arguments(finding, joined, scene);
  std::vector<Evidence>& evidence = finding.cause.evidence;
  std::stable_partition(evidence.begin(), evidence.end(), [](const Evidence& each) { return !each.guess; });
  words.cause = std::move(finding.cause);
  return words;
}

}  // namespace cuwhy::located
