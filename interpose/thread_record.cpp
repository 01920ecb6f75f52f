#include "interpose/thread_record.hpp"

#include <pthread.h>

#include <mutex>

#include "reports/investigation.hpp"

namespace cuwhy {

__thread ThreadRecord* this_thread __attribute__((tls_model("initial-exec"))) = nullptr;

namespace {

static_assert(kRecentCalls < ThreadRecord::kHistory);

constinit std::mutex records_lock;
ThreadRecord* made_records = nullptr;
ThreadRecord* spare_records = nullptr;
std::uint64_t calls_of_ended_threads = 0;
std::uint32_t threads_seen = 0;

void retire(void* ended) {
  auto* record = static_cast<ThreadRecord*>(ended);
  this_thread = nullptr;
  const std::lock_guard lock(records_lock);
  calls_of_ended_threads += record->calls.exchange(0);
  record->next_spare = spare_records;
  spare_records = record;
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
  const std::lock_guard lock(records_lock);
  ThreadRecord* record = spare_records;
  if (record) {
    spare_records = record->next_spare;
  } else {
    record = new ThreadRecord;
    record->next_made = made_records;
    made_records = record;
  }
  record->number = ++threads_seen;
  return *record;
}

}  // namespace

RecentCalls ThreadRecord::recent_calls() const {
  const std::uint64_t count = calls.load(std::memory_order_relaxed);
  RecentCalls recent;
  for (std::uint64_t index = count - std::min(count, kRecentCalls); index < count; ++index) {
    recent.push_back(&history[index % kHistory]);
  }
  return recent;
}

ThreadRecord& attach_thread() {
  static const pthread_key_t at_thread_end = [] {
    pthread_key_t key = 0;
    pthread_key_create(&key, retire);
    return key;
  }();
  ThreadRecord& record = take_record();
  record.running = nullptr;
  record.device = 0;
  record.stack = own_stack();
  record.launch_places.clear();
  record.in_callback = false;
  record.injected_error = cudaSuccess;
  pthread_setspecific(at_thread_end, &record);
  this_thread = &record;
  return record;
}

std::uint64_t calls_of_all_threads() {
  const std::lock_guard lock(records_lock);
  std::uint64_t calls = calls_of_ended_threads;
  for (const ThreadRecord* record = made_records; record; record = record->next_made) calls += record->calls;
  return calls;
}

void hold_threads() { records_lock.lock(); }

void release_threads() { records_lock.unlock(); }

void forget_other_threads() {
  calls_of_ended_threads = 0;
  spare_records = nullptr;
  for (ThreadRecord* record = made_records; record; record = record->next_made) {
    record->calls = 0;
    if (record == this_thread) continue;
    record->next_spare = spare_records;
    spare_records = record;
  }
}

}  // namespace cuwhy
