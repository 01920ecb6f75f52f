// An incident with what its launch tells of it, and the phrases that its explanations share.
#pragma once

#include "analyzers/kernels/incidents.hpp"
#include "analyzers/rule.hpp"
#include "base/text.hpp"
#include "model/incident.hpp"

namespace cuwhy::incidents {

inline constexpr std::size_t kLongestType = 60;

class Scene {
 public:
  Scene(const Incident& happened, Facts& known);

  const Incident& incident;
  Facts& facts;
  std::string kernel;  // its short name

  // As declared; empty where the kernel's name does not tell.
  std::string type_of(std::size_t argument) const;
  // An argument of at most 8 bytes, as a number with no sign.
  std::optional<std::uint64_t> word_of(std::size_t argument) const;
  // What the argument behind the access points to; empty where that is unknown.
  std::string pointee() const;
  // "argument 1 (float*)".
  std::string argument_text(std::size_t argument) const;
  // That for the pointer behind the access, or "the pointer at byte 8 of argument 1 (Image)". Empty with no argument.
  std::string pointer_name() const;
  // The argument that is this very value, such as a handle.
  std::optional<std::size_t> argument_equal_to(std::uint64_t value) const;

  bool by_driver() const { return is_drivers(incident.launch.origin.api); }
  // How its launch would give that much dynamic shared memory.
  std::string shared_size_text(std::string_view bytes) const {
    return by_driver() ? fmt::format("`sharedMemBytes={}`", bytes) : fmt::format("`<<<grid, block, {}>>>`", bytes);
  }

  // "read", "wrote" or "updated".
  std::string_view verb() const;
  // "fill wrote 4 bytes".
  std::string access_text() const;

  Finding proven(std::string summary) const { return Finding::proven(incident.error, std::move(summary)); }
  // Adds the calls that made and released it, with their sites.
  void add_lifetime(Finding& finding, const MemoryObject& object, std::string_view subject = "that memory") const;
  void add_call(Finding& finding, std::string_view lead, const Origin& origin) const;

 private:
  std::vector<std::string> types_;
};

struct Words {
  std::string deed;  // what follows the kernel's name in the headline
  Finding finding;
};

IncidentWords words_for(const Scene& scene, std::string_view rule, Words said);

// "the shared array tile", "a block from the kernel's malloc".
std::string object_text(const MemoryObject& object);
// "filters::blur<3>".
std::string function_name(const std::string& symbol);
// The same, short enough for a sentence.
std::string brief_name(const std::string& symbol);
std::string cut(const std::string& text, std::size_t longest);
// "tile" for a variable in a function or a namespace.
std::string variable_name(const std::string& symbol);

// The frames that are the user's own, with plain names.
std::vector<Site> own_frames(const std::vector<Site>& frames);

Words out_of_bounds(const Scene& scene);
Words unwritten_memory(const Scene& scene);

Words freed_memory(const Scene& scene);
Words host_pointer(const Scene& scene);
Words null_pointer(const Scene& scene);
Words wild_pointer(const Scene& scene);
Words misaligned_access(const Scene& scene);
Words wrong_space(const Scene& scene);
Words bad_free(const Scene& scene);

Words failed_assert(const Scene& scene);
Words trap(const Scene& scene);
Words stack_overflow(const Scene& scene);
Words bad_call(const Scene& scene);
Words skipped_barrier(const Scene& scene);
Words split_barrier(const Scene& scene);
Words deadlock(const Scene& scene);

Words texture_type(const Scene& scene);
Words texture_unbound(const Scene& scene);
Words texture_freed(const Scene& scene);
Words surface_out_of_bounds(const Scene& scene);

}  // namespace cuwhy::incidents
