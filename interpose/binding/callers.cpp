#include "interpose/binding/callers.hpp"

#include <algorithm>
#include <list>

#include "base/own_memory.hpp"
#include "base/text.hpp"
#include "interpose/hook.hpp"
#include "interpose/probes/symbols.hpp"
#include "reports/wording.hpp"

namespace cuwhy {

constinit std::atomic<const Callers*> cuwhy_callers = nullptr;

namespace {

bool holds(const std::vector<AddressRange>& sorted, Address address) {
  const auto after = std::ranges::upper_bound(sorted, address, {}, &AddressRange::start);
  return after != sorted.begin() && address < std::prev(after)->end;
}

// The first halves of the ids of the tables that a runtime asks for as it starts.
bool is_runtimes_table(Address table_id) {
  std::uint64_t id = 0;
  return read_memory(table_id, &id, sizeof id) && (id == 0x4ae7f45b6cfbd56b || id == 0x4e8b462151f9cff8);
}

}  // namespace

void publish(Callers callers) {
  // A thread may be reading an earlier one, so each is kept. A plugin that comes and goes brings the same ones back.
  static constinit std::list<Callers>* all = nullptr;
  std::ranges::sort(callers.nvidias);
  std::ranges::sort(callers.runtime_users);
  if (!all) all = new std::list<Callers>;
  const auto same = std::ranges::find(*all, callers);
  cuwhy_callers = same != all->end() ? &*same : &all->emplace_front(std::move(callers));
}

std::optional<OtherCode> other_code_around(Address return_address) {
  const Callers* callers = cuwhy_callers.load(std::memory_order_acquire);
  if (!callers) return OtherCode{0, UINT64_MAX};
  const auto after = std::ranges::upper_bound(callers->nvidias, return_address, {}, &AddressRange::start);
  const Address start = after == callers->nvidias.begin() ? 0 : std::prev(after)->end;
  if (return_address < start) return std::nullopt;
  return OtherCode{start, (after == callers->nvidias.end() ? UINT64_MAX : after->start) - start, callers};
}

void note_private_caller(Address return_address, Address table_id) {
  const Callers* callers = cuwhy_callers.load(std::memory_order_acquire);
  const std::optional<ObjectSegment> object = object_at(return_address);
  if (!callers || !object || holds(callers->nvidias, return_address)) return;
  if (holds(callers->runtime_users, return_address) || !is_runtimes_table(table_id))
    return add_note(linked_in_note(object->path));
  add_gap(
      {"untraced-runtime",
       fmt::format("{} starts the driver as a CUDA runtime does, but no runtime could be found in it. Only its calls "
                   "of the driver are traced.",
                   object->path)});
}

}  // namespace cuwhy
