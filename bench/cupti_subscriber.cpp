// Preloaded, it subscribes to every runtime call, or with CUPTI_DRIVER to every driver call. It does nothing with them,
// unless CUPTI_COUNTS names a file for the number of calls of each function.
#include <cupti.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <string>

namespace {

std::mutex lock;
std::map<std::string, long>* counts = nullptr;

void on_call(void* /*data*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* details) {
  const auto* call = static_cast<const CUpti_CallbackData*>(details);
  if (!counts || call->callbackSite != CUPTI_API_ENTER) return;
  const std::lock_guard<std::mutex> guard(lock);
  ++(*counts)[call->functionName];
}

[[gnu::constructor]] void subscribe() {
  if (std::getenv("CUPTI_COUNTS")) counts = new std::map<std::string, long>;
  const auto domain = std::getenv("CUPTI_DRIVER") ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API;
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cuptiSubscribe(&subscriber, on_call, nullptr) != CUPTI_SUCCESS ||
      cuptiEnableDomain(1, subscriber, domain) != CUPTI_SUCCESS) {
    std::abort();
  }
}

[[gnu::destructor]] void write_counts() {
  if (!counts) return;
  std::ofstream file(std::getenv("CUPTI_COUNTS"));
  for (const auto& [name, count] : *counts) file << name << ' ' << count << '\n';
}

}  // namespace
