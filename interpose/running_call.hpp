// The record of a call, from its entry to its return. It is inline because every call comes this way.
#pragma once

#include "interpose/entry.hpp"
#include "interpose/thread_record.hpp"

namespace cuwhy {

// The part of the thread's stack that the program is using.
inline StackBounds live_stack(const ThreadRecord& thread, const EntryFrame& frame) {
  const auto top = reinterpret_cast<Address>(frame.stack_words());
  return thread.stack.holds(top) ? StackBounds{top, thread.stack.high} : StackBounds{};
}

inline RawCall& begin_call(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook, RawCall& call) {
  call.function = hook.function;
  call.error = cudaSuccess;
  call.runtime_version = hook.runtime_version;
  call.thread = thread.number;
  call.device = thread.device;
  call.runtime = hook.runtime;
  call.kept = 0;
  call.injected = false;
  call.after_unrun_kernel = false;
  call.not_simulated = false;
  call.stack.depth = 1;
  call.stack.addresses[0] = frame.return_address;
  // A word at a time, as they were just stored: a wider load would stall.
  for (std::size_t index = 0; index < kRegisterWords; ++index) {
    const Word word = static_cast<const volatile Word&>(frame.registers[index]);
    std::memcpy(&call.bytes[index * sizeof word], &word, sizeof word);
  }
  thread.history[thread.place()] = &call;
  thread.running = &call;
  thread.running_frame = reinterpret_cast<Address>(&frame);
  untraced_below = hook.of_library ? 0 : thread.running_frame;
  return call;
}

inline void keep_stack_words(RawCall& call, const EntryFrame& frame) {
  for (std::size_t index = 0; index < call.function->stack_words; ++index) {
    const Word word = static_cast<const volatile Word*>(frame.stack_words())[index];
    std::memcpy(&call.bytes[(kRegisterWords + index) * sizeof word], &word, sizeof word);
  }
}

inline void read_result(RawCall& call, Word result) {
  if (call.function->returns == Returns::Value) call.returned = result;
  if (call.function->returns == Returns::Error && static_cast<int>(result) != 0) {
    call.set_code(static_cast<int>(result));
  }
}

// What the runtime's function returns for this error.
inline Word result_for(cudaError error, const RawCall& call) {
  return static_cast<Word>(code_of(error, call.runtime_version));
}

// A signal handler can jump out of a call, which then never ends. Its frame is then below ours, or overwritten.
[[gnu::no_sanitize_address]] inline bool is_still_running(const ThreadRecord& thread, const EntryFrame& frame) {
  const auto here = reinterpret_cast<Address>(&frame);
  if (!thread.stack.holds(here) || !thread.stack.holds(thread.running_frame)) return true;
  const auto& outer = *reinterpret_cast<const EntryFrame*>(thread.running_frame);
  return here < thread.running_frame && outer.registers[0] == thread.running->word_at(0) &&
         outer.registers[1] == thread.running->word_at(sizeof(Word));
}

}  // namespace cuwhy
