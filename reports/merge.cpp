#include "reports/merge.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "model/text.hpp"
#include "reports/suppressions.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

// A sum that wrapped round to 0 would change a verdict.
void add_to(std::uint64_t& total, std::uint64_t more) {
  if (__builtin_add_overflow(total, more, &total)) total = std::numeric_limits<std::uint64_t>::max();
}

// A program may be installed under another path on each host.
std::string place_key(const Site& site) {
  if (!site.file.empty()) return fmt::format("{}:{} {}", site.file, site.line, site.function);
  return fmt::format("{}+{}", base_name(site.module), site.offset);
}

std::string failure_key(const Failure& failure) {
  return fmt::format("{} {} {} {:d}{:d}{:d} {}", failure.api, failure.error.name,
                     failure.causes.empty() ? "" : failure.causes.front().rule, failure.injected, failure.suppressed,
                     failure.handled.empty(), place_key(failure.site));
}

// One line can break another limit on each GPU, and each of those explanations is worth keeping.
bool explains_both(const Failure& kept, const Failure& other) {
  return kept.causes.empty() || kept.causes.front().summary == other.causes.front().summary ||
         kept.processes.front().simulated_gpu == other.processes.front().simulated_gpu;
}

template <class Item, class Same>
void add_counted(std::vector<Item>& items, const Item& item, Same same) {
  const auto found = std::find_if(items.begin(), items.end(), same);
  if (found == items.end()) {
    items.push_back(item);
  } else {
    add_to(found->count, item.count);
  }
}

void absorb(Failure& kept, const Failure& other) {
  add_to(kept.count, other.count);
  kept.after_unrun_kernel = kept.after_unrun_kernel && other.after_unrun_kernel;
  kept.processes.insert(kept.processes.end(), other.processes.begin(), other.processes.end());
  for (const Sighting& sighting : other.seen_at) {
    add_counted(kept.seen_at, sighting, [&](const Sighting& known) {
      return known.api == sighting.api && place_key(known.site) == place_key(sighting.site);
    });
  }
}

template <class Item>
void add_new(std::vector<Item>& items, const std::vector<Item>& more) {
  for (const Item& item : more) {
    if (std::find(items.begin(), items.end(), item) == items.end()) items.push_back(item);
  }
}

void sort_by_rank(std::vector<Process>& processes) {
  std::stable_sort(processes.begin(), processes.end(),
                   [](const Process& left, const Process& right) { return left.rank < right.rank; });
}

}  // namespace

void Merger::add(Report part) {
  if (part.processes.empty()) part.processes.push_back(part.process);
  if (part.calls == 0 && part.gaps.empty()) {
    // The others' calls must not make this one look clean.
    part.gaps.push_back({"no-calls", fmt::format("no CUDA call was seen in {}.", processes_text(part.processes))});
  }
  add_setting(part);
  add_failures(part);
  add_to(merged_.calls, part.calls);
  for (const Gap& gap : part.gaps) {
    add_counted(merged_.gaps, gap, [&](const Gap& known) {
      return known.kind == gap.kind && known.text == gap.text && known.site == gap.site;
    });
  }
  // An entry is unused only if every part found it so.
  const auto used_in = [](const Report& report) {
    return [&report](const std::string& note) {
      return names_unused_suppression(note) &&
             std::find(report.notes.begin(), report.notes.end(), note) == report.notes.end();
    };
  };
  if (!empty_) {
    std::erase_if(merged_.notes, used_in(part));
    std::erase_if(part.notes, used_in(merged_));
  }
  add_new(merged_.notes, part.notes);
  merged_.processes.insert(merged_.processes.end(), part.processes.begin(), part.processes.end());
  merged_.runs.insert(merged_.runs.end(), part.runs.begin(), part.runs.end());
  empty_ = false;
}

void Merger::add_setting(const Report& part) {
  if (empty_) merged_.process = part.process;
  merged_.simulated = merged_.simulated || part.simulated;
  merged_.complete = (empty_ || merged_.complete) && part.complete;
  if (merged_.driver.path.empty() && merged_.driver.version == 0) merged_.driver = part.driver;
  // A process's own devices stay as they are numbered, also when they are alike.
  if (merged_.devices.empty()) merged_.devices = part.devices;
  add_new(merged_.devices, part.devices);
  for (const RuntimeInfo& runtime : part.runtimes) {
    const auto same = [&](const RuntimeInfo& known) {
      return known.version == runtime.version && known.module == runtime.module;
    };
    if (std::none_of(merged_.runtimes.begin(), merged_.runtimes.end(), same)) merged_.runtimes.push_back(runtime);
  }
}

void Merger::add_failures(Report& part) {
  // Failures that one process told apart stay apart.
  std::set<std::size_t> taken;
  for (Failure& failure : part.failures) {
    if (failure.processes.empty()) failure.processes.push_back(part.process);
    const std::string key = failure_key(failure);
    const auto [first, last] = failure_indices_.equal_range(key);
    auto found = std::find_if(first, last, [&](const auto& entry) {
      return !taken.contains(entry.second) && explains_both(merged_.failures[entry.second], failure);
    });
    if (found == last) {
      found = failure_indices_.emplace(key, merged_.failures.size());
      merged_.failures.push_back(std::move(failure));
    } else {
      absorb(merged_.failures[found->second], failure);
    }
    taken.insert(found->second);
  }
}

Report Merger::finish() && {
  sort_by_rank(merged_.processes);
  for (Failure& failure : merged_.failures) sort_by_rank(failure.processes);
  return std::move(merged_);
}

}  // namespace cuwhy
