#include "model/facts.hpp"

namespace cuwhy {

std::vector<Site> sites_of(std::span<const Address> stack, Facts& facts) {
  std::vector<Site> sites;
  for (const Address address : stack) {
    if (const auto* frames = facts.frames(address)) sites.insert(sites.end(), frames->begin(), frames->end());
  }
  return sites;
}

Site user_site(std::span<const Address> stack, Facts& facts) {
  Site outermost;
  for (const Address address : stack) {
    const auto* frames = facts.frames(address);
    if (!frames) continue;
    for (const Site& site : *frames) {
      if (!is_toolkit_frame(site)) return site;
      outermost = site;
    }
  }
  return outermost;
}

}  // namespace cuwhy
