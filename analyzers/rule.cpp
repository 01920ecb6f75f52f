#include "analyzers/rule.hpp"

namespace cuwhy {

std::optional<std::int64_t> Inquiry::limit(cudaDeviceAttr attribute) const {
  const Device* current = device();
  return current ? current->attribute(attribute) : std::nullopt;
}

int Inquiry::device_count() const {
  const Environment* environment = facts.environment();
  return environment ? environment->device_count.value_or(0) : 0;
}

bool Inquiry::lacks_device(int ordinal) const {
  const int count = device_count();
  return count > 0 && (ordinal < 0 || ordinal >= count);
}

bool Inquiry::simulated() const {
  const Environment* environment = facts.environment();
  return environment && environment->simulated;
}

Finding Finding::proven(cudaError error, std::string summary) {
  Finding finding;
  finding.error = error;
  finding.cause.summary = std::move(summary);
  return finding;
}

Finding Finding::likely(cudaError error, std::string summary) {
  Finding finding = proven(error, std::move(summary));
  finding.cause.certainty = Certainty::Likely;
  return finding;
}

Finding& Finding::because(std::string text) {
  cause.evidence.push_back({std::move(text)});
  return *this;
}

Finding& Finding::because(std::string text, const Site& site) {
  cause.evidence.push_back({std::move(text), site.known() ? std::optional(site) : std::nullopt});
  return *this;
}

Finding& Finding::guess(std::string text) {
  cause.evidence.push_back({std::move(text), std::nullopt, true});
  return *this;
}

Finding& Finding::fix(std::string text) {
  cause.fix = std::move(text);
  return *this;
}

Finding& Finding::drawn(Figure figure) {
  cause.figure = std::move(figure);
  return *this;
}

}  // namespace cuwhy
