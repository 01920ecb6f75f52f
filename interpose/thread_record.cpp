#include "interpose/thread_record.hpp"

#include <pthread.h>

#include "base/kept_errno.hpp"
#include "investigation/investigation.hpp"

namespace cuwhy {

__thread ThreadRecord* this_thread __attribute__((tls_model("initial-exec"))) = nullptr;
__thread Address untraced_below __attribute__((tls_model("initial-exec"))) = 0;

namespace {

static_assert(kRecentCalls < ThreadRecord::kHistory);

// Records are only ever added, so the list needs no lock.
constinit std::atomic<ThreadRecord*> made_records = nullptr;
constinit std::atomic<std::uint32_t> threads_seen = 0;

void retire(void* ended) {
  this_thread->stop_running();
  this_thread = nullptr;
  static_cast<ThreadRecord*>(ended)->in_use = false;
}

StackBounds own_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<Address>(low), reinterpret_cast<Address>(low) + size};
}

ThreadRecord& take_record() {
  for (ThreadRecord* record = made_records; record; record = record->next_made) {
    if (!record->in_use && !record->in_use.exchange(true)) return *record;
  }
  auto* record = new ThreadRecord;
  record->next_made = made_records;
  while (!made_records.compare_exchange_weak(record->next_made, record)) {
  }
  return *record;
}

}  // namespace

History ThreadRecord::recent_calls() const {
  const std::uint64_t count = calls.load(std::memory_order_relaxed);
  History recent;
  for (std::uint64_t index = count - std::min(count - calls_at_start, kRecentCalls); index < count; ++index) {
    recent.push_back(history[index % kHistory]);
  }
  return recent;
}

ThreadRecord& attach_thread() {
  const KeptErrno kept;
  static const pthread_key_t at_thread_end = [] {
    pthread_key_t key = 0;
    pthread_key_create(&key, retire);
    return key;
  }();
  ThreadRecord& record = take_record();
  record.number = ++threads_seen;
  record.calls_at_start = record.calls;
  record.running = nullptr;
  record.awaited = false;
  record.watches_beneath = false;
  record.device = 0;
  record.stack = own_stack();
  record.stacks = {};
  record.launch_places.clear();
  record.injected_error = cudaSuccess;
  pthread_setspecific(at_thread_end, &record);
  this_thread = &record;
  return record;
}

ThreadRecord* all_thread_records() { return made_records; }

std::uint64_t calls_of_all_threads() {
  std::uint64_t calls = 0;
  for (const ThreadRecord* record = made_records; record; record = record->next_made) calls += record->calls;
  return calls;
}

void forget_other_threads() {
  for (ThreadRecord* record = made_records; record; record = record->next_made) {
    record->calls = record->count_due = record->calls_at_start = 0;
    record->in_use = record == this_thread;
    record->journals.launches.take_up_to(record->journals.launches.written());
    record->journals.memory.take_up_to(record->journals.memory.written());
  }
}

}  // namespace cuwhy
