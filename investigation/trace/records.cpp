#include "investigation/trace/records.hpp"

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "reports/json/parts.hpp"

namespace cuwhy {

std::string record_line(const char* type, Json value) {
  return json_text({{"type", type}, {type, std::move(value)}}) + '\n';
}

std::string header_line(const Report& report) {
  return json_text({{"schema", fmt::format("{}{}", kTraceFormat, kTraceVersion)},
                    {"type", "header"},
                    {"mode", report.simulated ? "simulated" : "real"},
                    {"process", report.process}}) +
         '\n';
}

std::string runtime_line(const RuntimeInfo& runtime) { return record_line("runtime", runtime); }

std::string gap_line(const Gap& gap) { return record_line("gap", gap); }

std::string note_line(const std::string& note) { return record_line("note", note); }

std::string unloaded_line(std::uint64_t modules) { return record_line("unloaded", modules); }

std::string finding_line(const KernelFinding& finding) {
  return json_text({{"type", "finding"},
                    {"key", hex(finding.occurrence.key)},
                    {"launch", finding.occurrence.launch},
                    {"fault", static_cast<int>(finding.fault)},
                    {"finding", finding.entry}}) +
         '\n';
}

std::string repeat_line(const Occurrence& occurrence) {
  return fmt::format(R"({{"type":"repeat","key":"{}","launch":{}}}{})", hex(occurrence.key), occurrence.launch, '\n');
}

std::string kernels_line(const KernelCounts& counts) { return record_line("kernels", counts); }

std::string end_line(std::optional<int> exit_status) {
  return json_text({{"type", "end"}, {"exit_status", exit_status ? Json(*exit_status) : Json()}}) + '\n';
}

std::string fork_line(const Origin& started) {
  Json stack = Json::array();
  for (const Address address : started.stack.frames()) stack.push_back(hex(address));
  return record_line("fork", {{"api", name_of(started.api)}, {"thread", started.thread}, {"stack", std::move(stack)}});
}

}  // namespace cuwhy
