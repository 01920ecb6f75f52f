// What the tracer keeps for each thread, so that a successful call needs no lock.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "base/kept_texts.hpp"
#include "interpose/binding/callers.hpp"
#include "interpose/hook.hpp"
#include "interpose/journal.hpp"
#include "interpose/launch_places.hpp"
#include "investigation/investigation.hpp"

namespace cuwhy {

struct alignas(64) ThreadRecord {
  static constexpr std::size_t kHistory = 16;

  // cuwhy_enter_driver reads `running` and `last_caller`.
  RawCall* running = nullptr;    // the outermost call, while it lasts
  Address running_frame = 0;     // where its EntryFrame is
  bool awaited = false;          // a call of its has failed, and the session waits to see whether it goes on
  bool watches_beneath = false;  // the running call is a library's
  std::uint32_t number = 0;
  std::int16_t device = 0;
  OtherCode last_caller;                 // of the driver
  std::atomic<std::uint64_t> calls = 0;  // of all the threads that have had this record; only its own writes it
  std::uint64_t count_due = 0;           // when `calls` reaches this, the report's count is brought up to date
  std::uint64_t calls_at_start = 0;
  StackBounds stack;

  LaunchPlaces launch_places;
  cudaError injected_error = cudaSuccess;  // until cudaGetLastError takes it

  Journals journals;
  std::array<const RawCall*, kHistory> history{};  // in `calls_kept`, or in a journal
  RecentStacks stacks;
  std::array<RawCall, kHistory> calls_kept;
  std::array<std::vector<Address>, 8> list_copies;  // of the running call, by the bits of RawCall::kept
  RawCall beneath;                                  // see beneath.hpp; it has no function when there is none
  std::string compiler_log;                         // of its last compilation or load that failed
  KeptTexts names;
  std::array<Address, 1024> python_places{};  // some of those that the session has been told of
  StackBounds spare_stack;                    // see aside.hpp
  std::atomic<bool> in_use = true;
  ThreadRecord* next_made = nullptr;

  // Of the running call, which joins the history when `count_call` is called.
  std::size_t place() const { return calls.load(std::memory_order_relaxed) % kHistory; }
  RawCall& next_call() { return calls_kept[place()]; }
  // For its own thread alone.
  void stop_running() {
    running = nullptr;
    untraced_below = 0;
  }
  // True when the count is due.
  bool count_call() {
    const std::uint64_t count = calls.load(std::memory_order_relaxed) + 1;
    calls.store(count, std::memory_order_relaxed);
    return count >= count_due;
  }
  History recent_calls() const;
};

// Initial-exec: one load, and no call into the dynamic loader.
extern __thread ThreadRecord* this_thread __attribute__((tls_model("initial-exec")));

// Sets this_thread. When the thread ends, its record goes to the next new one.
ThreadRecord& attach_thread();
// The first of a list.
ThreadRecord* all_thread_records();
// It takes no lock, so a signal handler may ask.
std::uint64_t calls_of_all_threads();
// In a child.
void forget_other_threads();

}  // namespace cuwhy
