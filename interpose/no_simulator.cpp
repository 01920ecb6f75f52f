// Lets the library link while the simulator is being written.
#include "model/input_error.hpp"
#include "simulator/simulator.hpp"

namespace cuwhy {

[[gnu::weak]] std::unique_ptr<Simulator> Simulator::create(std::string_view /*setting*/) {
  throw InputError("this build has no simulator");
}

[[gnu::weak]] bool Simulator::plays(const Function& /*function*/) { return false; }

}  // namespace cuwhy
