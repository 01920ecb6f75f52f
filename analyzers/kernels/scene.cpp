#include "analyzers/kernels/scene.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "analyzers/launches/signature.hpp"
#include "base/short_name.hpp"
#include "base/text.hpp"

namespace cuwhy::incidents {
namespace {

constexpr std::size_t kLongestName = 120;

// Device code is inlined from many more of the toolkit's headers than host code is.
bool is_device_header(std::string_view path) {
  constexpr auto kFolders = std::to_array<std::string_view>(
      {"/targets/x86_64-linux/include/", "/targets/sbsa-linux/include/", "/include/crt/", "/include/cuda/",
       "/include/cooperative_groups", "/lib/clang/", "/cuda/include/"});
  constexpr auto kStems = std::to_array<std::string_view>(
      {"sm_20_", "sm_30_", "sm_32_", "sm_35_", "sm_60_", "sm_61_", "device_atomic_functions.", "device_functions.",
       "device_double_functions.", "texture_fetch_functions.", "texture_indirect_functions.", "surface_functions.",
       "surface_indirect_functions.", "cuda_fp16.h", "cuda_bf16.h", "cuda_fp8.h", "cuda_pipeline", "cuda_awbarrier",
       "vector_functions.h"});
  const std::string_view name = base_name(path);
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return name.starts_with(stem); }) ||
         std::ranges::any_of(kFolders,
                             [&](std::string_view folder) { return path.find(folder) != std::string_view::npos; });
}

// nvcc puts a prefix before the mangled name of what is static.
std::string unprefixed(const std::string& symbol) {
  const std::size_t start = symbol.starts_with("__nv_static") ? symbol.rfind("__Z") : std::string::npos;
  return start == std::string::npos ? symbol : symbol.substr(start + 1);
}

// A helper's line is the same for all its buffers. The line that tells them apart is in the function that also leads
// to the launch, or else in the helper's caller.
std::optional<Site> caller_of_helper(const Site& site, const Origin& call, const Origin& launch, Facts& facts) {
  const std::vector<Site> launchers = sites_of(launch.stack.frames(), facts);
  const auto leads_to_launch = [&](const Site& frame) {
    return frame.line && std::ranges::count(launchers, frame.function, &Site::function) > 0;
  };
  const std::vector<Site> frames = sites_of(call.stack.frames(), facts);
  const auto helper = std::ranges::find(frames, site);
  if (!site.line || helper == frames.end() || leads_to_launch(site)) return std::nullopt;
  auto caller = std::find_if(helper + 1, frames.end(), leads_to_launch);
  if (caller == frames.end()) caller = helper + 1;
  return caller != frames.end() && caller->line && !caller->function.empty() ? std::optional(*caller) : std::nullopt;
}

}  // namespace

Scene::Scene(const Incident& happened, Facts& known)
    : incident(happened),
      facts(known),
      kernel(brief_name(happened.launch.kernel)),
      types_(parameter_types(happened.launch.kernel).value_or(std::vector<std::string>{})) {
  // A parameter pack or an empty structure can leave the name and the launch out of step.
  if (types_.size() != incident.launch.arguments.size()) types_.clear();
}

std::string Scene::type_of(std::size_t argument) const { return argument < types_.size() ? types_[argument] : ""; }

std::optional<std::uint64_t> Scene::word_of(std::size_t argument) const {
  const auto& arguments = incident.launch.arguments;
  std::uint64_t word = 0;
  if (argument >= arguments.size() || arguments[argument].empty() || arguments[argument].size() > sizeof word) {
    return std::nullopt;
  }
  std::memcpy(&word, arguments[argument].data(), arguments[argument].size());
  return word;
}

std::string Scene::pointee() const {
  return incident.argument ? pointee_of(type_of(*incident.argument)).value_or("") : "";
}

std::string Scene::argument_text(std::size_t argument) const {
  const std::string type = short_name(type_of(argument));
  if (type.empty() || type.size() > kLongestType) return fmt::format("argument {}", argument + 1);
  return fmt::format("argument {} ({})", argument + 1, type);
}

std::string Scene::pointer_name() const {
  if (!incident.argument) return "";
  const std::size_t argument = *incident.argument;
  if (word_of(argument) && (type_of(argument).empty() || type_of(argument).find('*') != std::string::npos))
    return argument_text(argument);
  return fmt::format("the pointer at byte {} of {}", incident.argument_offset, argument_text(argument));
}

std::optional<std::size_t> Scene::argument_equal_to(std::uint64_t value) const {
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < incident.launch.arguments.size(); ++index) {
    if (incident.launch.arguments[index].size() != sizeof value || word_of(index) != value) continue;
    if (found) return std::nullopt;
    found = index;
  }
  return found;
}

std::string_view Scene::verb() const {
  if (incident.action == Incident::Action::Read) return "read";
  return incident.action == Incident::Action::Write ? "wrote" : "updated";
}

std::string Scene::access_text() const {
  return fmt::format("{} {} {}", kernel, verb(), counted(incident.bytes, "byte"));
}

void Scene::add_call(Finding& finding, std::string_view lead, const Origin& origin) const {
  const Site site = site_of(origin, facts);
  finding.because(fmt::format("{} {}.", lead, name_of(origin.api)), site);
  if (const std::optional<Site> caller = caller_of_helper(site, origin, incident.launch.origin, facts)) {
    finding.because(fmt::format("that call was reached from {}.", brief_name(caller->function)), *caller);
  }
}

void Scene::add_lifetime(Finding& finding, const MemoryObject& object, std::string_view subject) const {
  const bool declared = object.kind == MemoryObject::Kind::Variable || object.kind == MemoryObject::Kind::Constant;
  if (declared || object.kind == MemoryObject::Kind::Heap) return;
  if (object.made) add_call(finding, fmt::format("{} came from", subject), *object.made);
  if (object.released) add_call(finding, "it was freed by", *object.released);
}

std::string function_name(const std::string& symbol) { return plain_name(unprefixed(symbol)); }

std::string brief_name(const std::string& symbol) { return cut(short_name(function_name(symbol)), kLongestName); }

std::string cut(const std::string& text, std::size_t longest) {
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

std::string variable_name(const std::string& symbol) {
  const std::string name = demangled(unprefixed(symbol));
  const std::size_t scope = name.rfind("::");
  return cut(scope == std::string::npos || name.ends_with('>') ? name : name.substr(scope + 2), kLongestName);
}

std::string object_text(const MemoryObject& object) {
  const auto named = [&](std::string_view kind) {
    return object.symbol.empty() ? fmt::format("a {}", kind)
                                 : fmt::format("the {} {}", kind, variable_name(object.symbol));
  };
  switch (object.kind) {
    case MemoryObject::Kind::Allocation:
      return "an allocation";
    case MemoryObject::Kind::Array:
      return "a CUDA array";
    case MemoryObject::Kind::Variable:
      return named("__device__ variable");
    case MemoryObject::Kind::Constant:
      return named("__constant__ variable");
    case MemoryObject::Kind::Heap:
      return "a block from malloc or new in a kernel";
    case MemoryObject::Kind::Shared:
      return named("shared array");
    case MemoryObject::Kind::DynamicShared:
      return "dynamic shared memory";
    case MemoryObject::Kind::LocalFrame:
      return "the local arrays of " + (object.symbol.empty() ? "a function" : brief_name(object.symbol));
    case MemoryObject::Kind::Parameters:
      break;
  }
  return "the kernel's parameters";
}

std::vector<Site> own_frames(const std::vector<Site>& frames) {
  std::vector<Site> named = frames;
  // Deep recursion repeats one frame.
  named.erase(std::unique(named.begin(), named.end()), named.end());
  for (Site& site : named) site.function = function_name(site.function);
  const auto is_foreign = [](const Site& site) { return is_toolkit_frame(site) || is_device_header(site.file); };
  // A library's kernel may have no frame of the user's.
  if (!std::ranges::all_of(named, is_foreign)) std::erase_if(named, is_foreign);
  return named;
}

}  // namespace cuwhy::incidents
