// Which GPU code runs on which GPU. A capability is 90 for 9.0, and a driver's version is 13000 for CUDA 13.0.
#pragma once

#include <span>

#include "model/gpu_code.hpp"

namespace cuwhy {

// From best to worst.
enum class Fit : std::uint8_t {
  Native,
  Jit,        // PTX that the driver compiles when it loads the module
  PtxTooNew,  // PTX that suits the GPU, in a version of the language that the driver cannot read
  None,
};

constexpr bool runs(Fit fit) { return fit == Fit::Native || fit == Fit::Jit; }

// "sm_90a", "compute_75".
std::string target_name(const Target& target);
// Machine code first, oldest first, and each name once.
std::vector<std::string> target_names(std::span<const Target> targets);
// "sm_90".
std::string sm_name(int capability);
// "9.0", for a capability or for a PTX version.
std::string dotted(int tenths);

// A `driver_version` of 0 stands for a driver that is new enough.
Fit fit_of(const Target& target, int capability, int driver_version = 0);
// That of the best target.
Fit fit_of(std::span<const Target> targets, int capability, int driver_version = 0);
// The target that the driver picks, also when its PTX proves too new. Null when none suits the GPU.
const Target* best_target(std::span<const Target> targets, int capability, int driver_version = 0);
// Why a target of Fit::None does not run: "sm_75 is machine code for compute capability 7.x alone".
std::string misfit_text(const Target& target, int capability);

// The version of PTX that brought this target. 0 where that is not known.
int first_ptx_version(const Target& target);

// "-gencode arch=compute_90,code=sm_90": machine code for that GPU.
std::string gencode_flag(int capability);
// "-gencode arch=compute_86,code=compute_86": PTX for that GPU and all later ones.
std::string ptx_gencode_flag(int capability);
// The last toolkit that has texture and surface references.
inline constexpr int kLastWithReferences = 11080;

// What is known of how some GPU code came about.
struct Build {
  int toolkit_version = 0;       // 0 if unknown
  bool uses_references = false;  // texture<> or surface<> variables
  std::string package = {};      // as Facts::package_of gives it; empty for the user's own
};

// The toolkits that take gencode_flag(capability): "CUDA 12.8 or later". Empty when that one (0 if unknown) does.
std::string toolkit_needed(int capability, int toolkit_version);
// Whether the source must lose its references before any toolkit can make machine code of it for that GPU.
bool needs_port(int capability, const Build& build);
// What to do so that the code runs on that GPU, as whole sentences. `present` is how it fits now: where it has PTX that
// does not serve, more PTX is no advice.
std::string rebuild_advice(int capability, const Build& build, Fit present = Fit::None);

}  // namespace cuwhy
