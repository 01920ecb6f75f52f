#include "reports/wording.hpp"

#include <utf8.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "api/unlisted.hpp"
#include "base/short_name.hpp"
#include "base/text.hpp"
#include "reports/json/model.hpp"

namespace cuwhy {
namespace {

// C1 controls, line separators, the marks that reorder text, and the two characters that XML forbids.
bool is_unsafe(std::uint32_t code) {
  return (code >= 0x80 && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

std::string place_if_known(const std::optional<Site>& site) { return site && site->known() ? place_text(*site) : ""; }

// "0-3, 7".
std::string ranges_text(const std::set<int>& numbers) {
  std::vector<std::string> ranges;
  for (auto at = numbers.begin(); at != numbers.end();) {
    const int first = *at;
    int last = first;
    while (++at != numbers.end() && *at - 1 == last) last = *at;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(ranges, ", ");
}

std::string processes_count(std::size_t count) { return fmt::format("{} process{}", count, count == 1 ? "" : "es"); }

std::string process_text(const Process& process) {
  std::string text = process.rank ? fmt::format("rank {}, ", *process.rank) : "";
  text += fmt::format("pid {}", process.pid);
  if (!process.host.empty()) text += " on " + process.host;
  if (!process.simulated_gpu.empty()) text += ", simulating " + process.simulated_gpu;
  return text;
}

constexpr std::string_view kBeforeLibrary = "Calls inside ";
constexpr std::string_view kAfterLibrary = " are not traced; CUWHY_NVIDIA_LIBRARIES=1 includes them.";

constexpr std::string_view kAfterApi = " are not traced.";

// Empty for a note that does not end so.
std::string_view subject_of(std::string_view note, std::string_view ending) {
  if (!note.starts_with(kBeforeLibrary) || !note.ends_with(ending) ||
      note.size() < kBeforeLibrary.size() + ending.size())
    return "";
  return note.substr(kBeforeLibrary.size(), note.size() - kBeforeLibrary.size() - ending.size());
}

// A framework loads a dozen of them.
std::vector<std::string> with_one_note_of_libraries(const std::vector<std::string>& notes) {
  std::vector<std::string> others;
  std::vector<std::string> libraries;
  for (const std::string& note : notes) {
    const std::string_view library = subject_of(note, kAfterLibrary);
    (library.empty() ? others : libraries).emplace_back(library.empty() ? note : library);
  }
  if (!libraries.empty()) others.push_back(untraced_library_note(listed(libraries)));
  return others;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (auto at = valid.begin(); at != valid.end();) {
    const auto start = at;
    const std::uint32_t code = utf8::unchecked::next(at);
    if (code < 0x20 || code == 0x7f) {
      shown += fmt::format("\\x{:02x}", code);
    } else if (is_unsafe(code)) {
      shown += fmt::format("\\u{:04x}", code);
    } else {
      shown.append(start, at);
    }
  }
  return shown;
}

std::string markup_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    constexpr std::string_view kSpecial = "<>&\"'";
    constexpr std::array<std::string_view, 5> kEntities{"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
    const std::size_t special = kSpecial.find(letter);
    escaped += special == std::string_view::npos ? std::string_view(&letter, 1) : kEntities.at(special);
  }
  return escaped;
}

std::string with_remark(std::string_view sentence, std::string_view remark) {
  if (remark.empty()) return std::string(sentence);
  const bool full_stop = sentence.ends_with('.');
  if (full_stop) sentence.remove_suffix(1);
  return fmt::format("{} ({}){}", sentence, remark, full_stop ? "." : "");
}

std::string rule_name(const Failure& failure) {
  if (!failure.causes.empty()) return failure.causes.front().rule;
  return failure.injected ? "injected" : "unexplained";
}

std::string why_text(const Failure& failure) {
  return failure.causes.empty() ? no_cause_text(failure) : failure.causes.front().summary;
}

std::string headline(const Failure& failure) {
  if (failure.is_finding()) return (failure.severity == Severity::Warning ? "warning: " : "") + failure.title;
  if (!failure.title.empty()) return fmt::format("{} ({})", failure.title, failure.error.name);
  return fmt::format("{} {} with {}", failure.api, failure.crashed ? "crashed" : "failed", failure.error.name);
}

std::vector<std::string> marks(const Failure& failure) {
  std::vector<std::string> found;
  if (failure.count > 1) found.push_back(counted(failure.count, "time"));
  if (failure.injected) found.emplace_back("injected");
  if (failure.suppressed) found.emplace_back(failure.handled.empty() ? "suppressed" : "handled");
  return found;
}

std::string site_text(const Site& site) {
  if (site.function.empty()) return place_text(site);
  if (!site.file.empty()) return fmt::format("{} ({})", short_name(site.function), place_text(site));
  return site.module.empty() ? place_text(site) : fmt::format("{} ({})", place_text(site), base_name(site.module));
}

std::vector<Site> callers(const Failure& failure) {
  std::vector<Site> found;
  auto frame = std::find(failure.stack.begin(), failure.stack.end(), failure.site);
  while (frame != failure.stack.end() && frame->function != "main" && ++frame != failure.stack.end()) {
    if (base_name(frame->module).starts_with("libc.so")) break;
    if (frame->known() && !is_toolkit_frame(*frame)) found.push_back(*frame);
  }
  return found;
}

const Site& main_site(const Failure& failure) {
  if (failure.in_kernel && !failure.in_kernel->site.file.empty()) return failure.in_kernel->site;
  const Site* python = python_site(failure);
  return python ? *python : failure.site;
}

std::string kernel_site_text(const InKernel& inside) {
  const std::string name = short_name(inside.site.function.empty() ? inside.kernel : inside.site.function);
  if (!inside.site.file.empty()) return fmt::format("{} ({})", name, place_text(inside.site));
  if (inside.site.function_offset) return place_text(inside.site);
  return inside.ptx_line ? fmt::format("{} (line {} of its PTX)", name, inside.ptx_line) : name;
}

std::string threads_text(const InKernel& inside) {
  if (!inside.block) return {};
  if (!inside.thread)
    return fmt::format(", {}block {}", inside.warp ? fmt::format("warp {} of ", *inside.warp) : "",
                       text_of(*inside.block));
  std::string first = fmt::format(", thread {} of block {}", text_of(*inside.thread), text_of(*inside.block));
  if (inside.threads <= 1) return first;
  // A GPU stops the others before they come to it.
  return fmt::format("{}, and {}{}", first, inside.ptx_line ? "" : "at least ",
                     counted(inside.threads - 1, "more thread"));
}

std::string configuration_text(const InKernel& inside) {
  return inside.configuration.empty() ? "" : " as " + inside.configuration;
}

const Site* python_site(const Failure& failure) { return own_python_site(failure.python_stack); }

std::string evidence_text(const Evidence& evidence) {
  return with_remark(evidence.text, place_if_known(evidence.site));
}

std::string no_cause_text(const Failure& failure) {
  if (!failure.note.empty()) return failure.note;
  return failure.injected ? "cuwhy was asked to fail this call, and the runtime never saw it."
                          : "cuwhy found no cause.";
}

std::string sighting_sentence(const Sighting& sighting) {
  std::string sentence = fmt::format("{} at {}", sighting.api, site_text(sighting.site));
  if (sighting.count > 1) sentence += ", " + counted(sighting.count, "time");
  return sighting.note.empty() ? sentence : sentence + ": " + sighting.note;
}

std::string gap_sentence(const Gap& gap) {
  std::string remark = place_if_known(gap.site);
  if (gap.count > 1) remark += (remark.empty() ? "" : ", ") + counted(gap.count, "time");
  return with_remark(gap.text, remark);
}

std::vector<std::string> caveats(const Failure& failure) {
  std::vector<std::string> found;
  if (!failure.handled.empty()) found.push_back("this does not count: " + failure.handled);
  if (!failure.causes.empty() && !failure.note.empty()) found.push_back(failure.note);
  if (failure.crashed) found.emplace_back("the call never returned: the process died inside it.");
  if (failure.after_unrun_kernel) {
    found.emplace_back(
        "the program had read back memory that a kernel would have written, had the simulation run it. If these "
        "arguments come from that memory, a real GPU may not fail here.");
  }
  for (const std::string& line : failure.driver_log) found.push_back("the driver logged: " + line);
  return found;
}

bool is_guess_at_fault(const Failure& failure) { return rule_name(failure).starts_with("fault."); }

bool has_ended_process(const Failure& failure) { return !failure.is_finding() && !failure.title.empty(); }

std::string debug_hint(const Failure& failure) {
  const bool lacks_host_line =
      failure.site.file.empty() && !failure.site.module.empty() && failure.python_stack.empty();
  if (failure.in_kernel && failure.in_kernel->site.file.empty()) {
    // Then the kernel is hardly the user's to compile.
    const Function* launcher = function_named(failure.api);
    if (failure.api.empty() || (launcher && launcher->of_library())) return {};
    return fmt::format("compile the kernel with -lineinfo to get its source line{}.",
                       lacks_host_line ? ", and with -g to get the host's" : "");
  }
  if (!lacks_host_line) return {};
  return fmt::format("build {} with -g to get files and lines.", base_name(failure.site.module));
}

std::string untraced_library_note(std::string_view soname) {
  return fmt::format("{}{}{}", kBeforeLibrary, soname, kAfterLibrary);
}

std::string untraced_api_note(std::string_view what) { return fmt::format("{}{}{}", kBeforeLibrary, what, kAfterApi); }

std::string linked_in_note(std::string_view path) {
  return untraced_api_note(fmt::format("a library of NVIDIA's that is linked into {}", base_name(path)));
}

std::string untraced_text(const Report& report) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (const std::string& note : report.notes) {
    for (const std::string_view ending : {kAfterLibrary, kAfterApi}) {
      if (const std::string_view subject = subject_of(note, ending); !subject.empty()) names.emplace_back(subject);
    }
  }
  if (const std::size_t count = names.size(); count > kMostNamed + 1) {
    names.resize(kMostNamed);
    names.push_back(fmt::format("{} more", count - kMostNamed));
  }
  return names.empty() ? "" : "not traced: " + listed(names);
}

std::string processes_text(const std::vector<Process>& processes) {
  if (processes.size() == 1) return process_text(processes.front());
  std::set<int> ranks;
  std::set<int> pids;
  std::set<std::string> hosts;
  std::set<std::string> gpus;
  for (const Process& process : processes) {
    (process.rank ? ranks : pids).insert(process.rank.value_or(process.pid));
    if (!process.host.empty()) hosts.insert(process.host);
    if (!process.simulated_gpu.empty()) gpus.insert(process.simulated_gpu);
  }
  std::vector<std::string> parts;
  if (!ranks.empty()) parts.push_back((ranks.size() == 1 ? "rank " : "ranks ") + ranges_text(ranks));
  if (!pids.empty()) parts.push_back((pids.size() == 1 ? "pid " : "pids ") + ranges_text(pids));
  std::string text = processes_count(processes.size()) + ": " + listed(parts);
  constexpr std::size_t kMostHostsNamed = 4;
  if (hosts.size() > kMostHostsNamed) {
    text += " on " + counted(hosts.size(), "host");
  } else if (!hosts.empty()) {
    text += " on " + listed({hosts.begin(), hosts.end()});
  }
  return gpus.empty() ? text : text + ", simulating " + listed({gpus.begin(), gpus.end()});
}

std::vector<std::string> notes_of(const Report& report) {
  std::vector<std::string> notes = with_one_note_of_libraries(report.notes);
  const bool said = std::any_of(notes.begin(), notes.end(), [](const std::string& note) {
    return lower_case(note).find("kernels do not run") != std::string::npos;
  });
  if (report.simulated && !report.kernels && report.calls > 0 && !said) notes.emplace_back(kNoKernelRanNote);
  if (!report.complete && std::ranges::none_of(report.failures, has_ended_process)) {
    notes.emplace_back("a process was still running or had died when this was written, so counts may be low.");
  }
  return notes;
}

std::string tally_text(const Report& report) {
  std::map<Severity, std::size_t, std::greater<>> standing;
  std::size_t suppressed = 0;
  std::size_t handled = 0;
  for (const Failure& failure : report.failures) {
    ++(!failure.suppressed ? standing[failure.severity] : failure.handled.empty() ? suppressed : handled);
  }
  const char* more = standing.empty() ? "" : "more ";
  std::vector<std::string> others;
  if (suppressed) others.push_back(fmt::format("{} {}suppressed", suppressed, more));
  if (handled) others.push_back(fmt::format("{} {}handled by the program", handled, more));
  std::vector<std::string> kinds;
  if (!standing.contains(Severity::FailedCall) && report.verdict() != Verdict::Failed) {
    kinds.emplace_back(suppressed ? "no new failure" : handled ? "no failure that counts" : "no failure");
  }
  for (const auto& [severity, count] : standing) kinds.push_back(counted(count, name_of(severity)));
  std::string text = listed(kinds);
  if (!others.empty()) text += fmt::format(" ({})", join(others, ", "));
  text += fmt::format(" in {}{}", report.complete ? "" : "at least ", counted(report.calls, "CUDA call"));
  if (report.processes.size() > 1) text += " by " + processes_count(report.processes.size());
  if (const KernelCounts kernels = report.kernels.value_or(KernelCounts{}); kernels.launched > 0) {
    text +=
        fmt::format("; {} of {} kernel launch{} ran", kernels.run, kernels.launched, kernels.launched == 1 ? "" : "es");
  }
  return text;
}

std::string command_text(const Run& run) { return join(run.command, " "); }

std::string gpu_text(const Run& run) { return run.simulated_gpu.empty() ? "real" : run.simulated_gpu; }

std::string ending_text(const Run& run) {
  if (run.timed_out) return "the program ran out of time";
  return run.program_status ? fmt::format("the program ended with status {}", run.program_status) : "";
}

}  // namespace cuwhy
