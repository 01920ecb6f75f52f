#include "model/facts.hpp"

namespace cuwhy {

std::vector<Site> sites_of(std::span<const Address> stack, Facts& facts) {
  std::vector<Site> sites;
  for (const Address address : stack) {
    if (is_python_place(address)) break;
    if (const auto* frames = facts.frames(address)) sites.insert(sites.end(), frames->begin(), frames->end());
  }
  return sites;
}

Site user_site(std::span<const Address> stack, Facts& facts) {
  Site outermost;
  for (const Address address : stack) {
    const auto* frames = is_python_place(address) ? nullptr : facts.frames(address);
    if (!frames) continue;
    for (const Site& site : *frames) {
      if (!is_toolkit_frame(site)) return site;
      outermost = site;
    }
  }
  return outermost;
}

std::vector<Site> python_sites(const Stack& stack, Facts& facts) {
  const Address last = stack.depth ? stack.frames().back() : 0;
  const auto* frames = is_python_place(last) ? facts.frames(last) : nullptr;
  return frames ? *frames : std::vector<Site>{};
}

Site site_of(const Origin& origin, Facts& facts) {
  const std::vector<Site> python = python_sites(origin.stack, facts);
  return python.empty() ? user_site(origin.stack.frames(), facts) : *own_python_site(python);
}

}  // namespace cuwhy
