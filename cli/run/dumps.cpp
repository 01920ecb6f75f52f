#include "cli/run/dumps.hpp"

#include <glob.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/input_error.hpp"
#include "base/text.hpp"
#include "cli/inputs.hpp"
#include "cli/locating.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEnable = "CUDA_ENABLE_COREDUMP_ON_EXCEPTION";
constexpr const char* kFile = "CUDA_COREDUMP_FILE";
// Without the last, the file is cut short. With skip_abort, the program would run on as if nothing had happened, and
// with skip_nonrelocated_elf_images an assert's condition would be lost.
constexpr const char* kFlags = "skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory";

std::string users(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? value : "";
}

std::string new_folder_in(const std::string& parent) {
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  std::string folder = fs::absolute(parent) / "cuwhy-dumps-XXXXXX";
  if (!mkdtemp(folder.data()))
    throw InputError(fmt::format("--keep-dumps: cannot make a folder in {}: {}", parent, std::strerror(errno)));
  return folder;
}

std::string glob_for(std::string_view pattern, std::string_view pid, std::string_view host) {
  std::string glob;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const std::string_view pair = pattern.substr(at, 2);
    if (pair == "%p" || pair == "%h" || pair == "%t") {
      glob += pair == "%p" ? pid : pair == "%h" ? host : "*";
      ++at;
    } else {
      glob.append(std::strchr("*?[\\", pattern[at]) ? 1 : 0, '\\') += pattern[at];
    }
  }
  return glob;
}

}  // namespace

Dumps::Dumps(const std::string& keep_in, Scratch& scratch) : is_kept_(!keep_in.empty()), pattern_(users(kFile)) {
  const std::string enabled = users(kEnable);
  if (enabled == "0") throw InputError(fmt::format("--locate needs a core dump, and {}=0 forbids one", kEnable));
  folder_ = is_kept_ ? new_folder_in(keep_in) : scratch.new_folder();
  const std::string folder = scratch.path_without("%", folder_, "dumps");
  variables_["CUWHY_AFTERMATH"] = folder + "/%p-%h.jsonl";
  // Whoever has turned dumps on expects them where and as the driver writes them.
  if (pattern_.empty())
    pattern_ = enabled.empty() ? variables_[kFile] = folder + "/%p-%h.core" : "core_%t_%h_%p.nvcudmp";
  if (enabled.empty()) {
    for (const auto& [name, value] : {std::pair{kEnable, "1"}, {"CUDA_COREDUMP_GENERATION_FLAGS", kFlags}}) {
      if (users(name).empty()) variables_[name] = value;
    }
  }
  std::error_code unknown;
  for (const std::string& file : new_files("*", "*")) earlier_[file] = fs::last_write_time(file, unknown);
}

Dumps::~Dumps() {
  std::error_code not_empty;
  fs::remove(folder_, not_empty);
}

std::vector<std::string> Dumps::new_files(std::string_view pid, std::string_view host) const {
  glob_t found{};
  glob(glob_for(pattern_, pid, host).c_str(), 0, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::erase_if(files, [&](const std::string& file) {
    std::error_code unknown;
    const auto earlier = earlier_.find(file);
    return !fs::is_regular_file(file, unknown) || taken_.contains(file) ||
           (earlier != earlier_.end() && earlier->second == fs::last_write_time(file, unknown));
  });
  return files;
}

std::string Dumps::why_missing() const {
  if (!variables_.contains(kFile))
    return fmt::format("no file came of the pattern {}, which {} gives", pattern_, kFile);
  return "the driver wrote no core dump. It may have crashed or be too old, another debugger may be attached, or the "
         "disk may be full: --keep-dumps chooses another";
}

void Dumps::locate_in(Report& report) {
  const Process& process = report.process;
  const std::string left = fmt::format("{}/{}-{}.jsonl", folder_, process.pid, process.host);
  std::error_code unknown;
  const bool has_left = fs::file_size(left, unknown) > 0 && !unknown;
  // With one name for all processes, the dump is that of the one which met the fault.
  const bool may_be_its = has_left || pattern_.find("%p") != std::string::npos;
  const auto files = may_be_its ? new_files(std::to_string(process.pid), process.host) : std::vector<std::string>{};
  const std::string dump = files.empty() ? "" : *taken_.insert(files.back()).first;
  std::optional<Aftermath> aftermath;
  FactLog facts;
  const auto keep = [&](Report& /*short_one*/, const std::optional<Aftermath>& read, FactLog& known) {
    aftermath = read;
    facts = std::move(known);
  };
  try {
    if (has_left) load_trace(left, false, {.conclude = keep});
  } catch (const InputError& error) {
    report.notes.push_back(fmt::format("the process's launches are lost: {}.", error.what()));
  }
  locate_fault(report, dump, aftermath, facts);
  if (dump.empty() && std::ranges::any_of(report.failures, is_guess_at_fault))
    report.notes.push_back(fmt::format("the fault was not located: {}.", why_missing()));
  if (is_kept_ && has_left && !dump.empty())
    report.notes.push_back(fmt::format("to read the dump again: cuwhy analyze --dump {} {}", dump, left));
}

void Dumps::locate_the_rest(Report& report) {
  // Other jobs may write to a place of the user's.
  if (!variables_.contains(kFile)) return;
  for (const std::string& dump : new_files("*", "*")) {
    Report alone;
    FactLog none;
    locate_fault(alone, dump, std::nullopt, none);
    report.failures.insert(report.failures.end(), alone.failures.begin(), alone.failures.end());
    report.gaps.insert(report.gaps.end(), alone.gaps.begin(), alone.gaps.end());
  }
}

}  // namespace cuwhy
