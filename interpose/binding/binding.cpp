// Decides, for each object that is loaded, whether it holds a runtime, and says what cannot be traced.
#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <map>
#include <memory>
#include <set>

#include "binaries/mapped_file.hpp"
#include "interpose/binding/nvidia_libraries.hpp"
#include "interpose/binding/redirection.hpp"
#include "interpose/hook.hpp"
#include "model/text.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

constexpr std::size_t kMostNamesListed = 8;

std::string names_text(const std::vector<std::string_view>& names) {
  const auto shown = std::span(names).first(std::min(names.size(), kMostNamesListed));
  std::vector<std::string> parts(shown.begin(), shown.end());
  if (names.size() > shown.size()) parts.push_back(fmt::format("{} more", names.size() - shown.size()));
  return listed(parts);
}

bool is_program(const LoadedObject& object) { return *object.name == '\0'; }

std::string real_path(const char* path) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) ? resolved : path;
}

struct ObjectFile {
  explicit ObjectFile(const char* name) : path(real_path(name)), mapping(name), elf(mapping.bytes()) {}

  bool is_mapped_as(const LoadedObject& object) const {
    return elf.segments().size() == object.segments.size() &&
           std::memcmp(elf.segments().data(), object.segments.data(), object.segments.size_bytes()) == 0;
  }

  std::string path;
  MappedFile mapping;
  ElfFile elf;
};

std::unique_ptr<ObjectFile> open_file_of(const LoadedObject& object) {
  std::vector<const char*> names = {object.name};
  if (is_program(object)) {
    // After `ld.so PROGRAM` the first of these is the loader, and without /proc it is missing.
    names = {"/proc/self/exe", reinterpret_cast<const char*>(getauxval(AT_EXECFN)), program_invocation_name};
  }
  std::string problem;
  for (const char* name : names) {
    if (!name) continue;
    try {
      auto file = std::make_unique<ObjectFile>(name);
      if (file->is_mapped_as(object)) return file;
      if (problem.empty()) problem = "its file has changed since it was loaded";
    } catch (const InputError& error) {
      if (problem.empty()) problem = fmt::format("its file cannot be read: {}", error.what());
    }
  }
  throw InputError(problem);
}

class Binder {
 public:
  void bind(const LoadedObject& object) {
    if (is_nvidia_library(object.soname()) && !traces_nvidia_libraries()) {
      note(untraced_library_note(object.soname()));
      return;
    }
    const auto is_applied = [&](const Bound& bound) { return bound.redirection.is_applied_to(object); };
    if (std::any_of(bound_.begin(), bound_.end(), is_applied)) return;

    try {
      const auto file = open_file_of(object);
      Decoder decoder;
      std::size_t copy = 0;
      for (const auto& runtime : find_runtimes(file->elf, decoder)) redirect(object, *file, runtime, copy++, decoder);
    } catch (const std::exception& error) {
      const char* name = is_program(object) ? program_invocation_name : object.name;
      gap(fmt::format("the CUDA runtime in {} cannot be traced: {}", name, error.what()));
    }
  }

 private:
  struct Bound {
    std::uint8_t runtime_id;
    Redirection redirection;
  };

  void redirect(const LoadedObject& object, const ObjectFile& file, const FoundRuntime& runtime, std::size_t copy,
                Decoder& decoder) {
    if (!runtime.problem.empty()) throw InputError(runtime.problem);
    const auto described = fmt::format("CUDA runtime {} in {}", version_text(runtime.version), file.path);
    // A library that is loaded again keeps its place in the report.
    const auto [known, is_new] = runtime_ids_.try_emplace({described, copy});
    if (is_new) known->second = add_runtime({runtime.version, runtime.shared ? "shared" : "static", file.path});
    const std::uint8_t id = known->second;

    auto bound = std::find_if(bound_.begin(), bound_.end(), [&](const Bound& earlier) {
      return earlier.runtime_id == id && earlier.redirection.fits(object);
    });
    if (bound == bound_.end()) bound = bound_.insert(bound, {id, Redirection(object, file.elf, runtime, id, decoder)});
    bound->redirection.apply(object);

    if (const auto& refused = bound->redirection.refused(); !refused.empty()) {
      gap(fmt::format("{}: {} cannot be redirected safely, and will not be traced", described, names_text(refused)));
    }
    if (!runtime.unidentified.empty()) {
      gap(
          fmt::format("{} is stripped, and {} could not be identified, so calls or the names of kernels, variables and "
                      "textures will be missing; keep the symbols or link with -cudart=shared",
                      described, names_text(runtime.unidentified)));
    }
    if (!runtime.newer.empty()) {
      note(fmt::format("{} has functions that cuwhy does not know, which pass through untraced: {}.", described,
                       names_text(runtime.newer)));
    }
  }

  bool traces_nvidia_libraries() {
    const char* setting = std::getenv("CUWHY_NVIDIA_LIBRARIES");
    const std::string_view value = setting ? setting : "";
    if (!value.empty() && value != "0" && value != "1") {
      note(fmt::format("CUWHY_NVIDIA_LIBRARIES is '{}', but takes only 0 or 1, and is ignored.", value));
    }
    return value == "1";
  }

  void gap(const std::string& text) {
    if (said_.insert(text).second) add_gap({"untraced-runtime", text});
  }

  void note(const std::string& text) {
    if (said_.insert(text).second) add_note(text);
  }

  std::vector<Bound> bound_;
  std::map<std::pair<std::string, std::size_t>, std::uint8_t> runtime_ids_;
  std::set<std::string> said_;
};

}  // namespace

void bind_new_objects() {
  static constinit Binder* binder = nullptr;
  for (const auto& object : newly_loaded_objects()) {
    if (!object.may_hold_runtime() || is_driver_library(object.soname())) continue;
    if (!binder) binder = new Binder;
    binder->bind(object);
  }
}

}  // namespace cuwhy
