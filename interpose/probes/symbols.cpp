#include "interpose/probes/symbols.hpp"

#include <backtrace.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "interpose/binding/loaded_object.hpp"
#include "model/text.hpp"

namespace cuwhy {
namespace {

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

std::string path_of(const LoadedObject& object) {
  if (*object.name) return object.name;
  std::array<char, PATH_MAX> path{};
  return readlink("/proc/self/exe", path.data(), path.size() - 1) > 0 ? path.data() : "";
}

struct Symbol {
  std::string name;
  Address start = 0;
};

Symbol symbol_in(backtrace_state* state, Address address) {
  Symbol symbol;
  const auto found = [](void* data, std::uintptr_t, const char* name, std::uintptr_t start, std::uintptr_t) {
    if (name) *static_cast<Symbol*>(data) = {plain_name(name), start};
  };
  if (state) backtrace_syminfo(state, address, found, ignore_error, &symbol);
  return symbol;
}

std::string without_dot_folders(std::string path) {
  while (path.starts_with("./")) path.erase(0, 2);
  return path;
}

}  // namespace

std::optional<ObjectSegment> object_at(Address address) {
  std::optional<ObjectSegment> found;
  for_each_loaded_object([&](const LoadedObject& object) {
    if (const auto* segment = object.segment_of(address - object.bias, 1)) {
      found = {path_of(object), object.bias, (segment->p_flags & PF_W) != 0, (segment->p_flags & PF_X) != 0};
    }
  });
  return found;
}

std::vector<Site> Symbols::frames(Address return_address) {
  const Address call = return_address - 1;
  const auto object = object_at(call);
  if (!object) return {};
  backtrace_state* state = state_for(*object);
  std::vector<Site> sites;
  const auto add = [](void* data, std::uintptr_t, const char* file, int line, const char* function) {
    if (file && line > 0) {
      static_cast<std::vector<Site>*>(data)->push_back(
          {function ? plain_name(function) : "", without_dot_folders(file), line});
    }
    return 0;
  };
  if (state) backtrace_pcinfo(state, call, add, ignore_error, &sites);
  if (sites.empty()) sites.emplace_back();
  if (Site& outermost = sites.back(); outermost.function.empty()) {
    const Symbol symbol = symbol_in(state, call);
    outermost.function = symbol.name;
    if (symbol.start && !outermost.line) outermost.function_offset = return_address - symbol.start;
  }
  for (Site& site : sites) {
    site.module = object->path;
    site.offset = return_address - object->bias;
  }
  return sites;
}

std::string Symbols::symbol_at(Address address) {
  const auto object = object_at(address);
  return object ? symbol_in(state_for(*object), address).name : "";
}

// libbacktrace reads the objects that are loaded when it is first asked, and has no way to free or refresh a state.
backtrace_state* Symbols::state_for(const ObjectSegment& object) {
  if (std::find(objects_read_.begin(), objects_read_.end(), std::pair(object.path, object.bias)) !=
      objects_read_.end()) {
    return state_;
  }
  objects_read_.clear();
  for_each_loaded_object([&](const LoadedObject& loaded) { objects_read_.emplace_back(path_of(loaded), loaded.bias); });
  state_ = backtrace_create_state("/proc/self/exe", 0, ignore_error, nullptr);
  return state_;
}

}  // namespace cuwhy
