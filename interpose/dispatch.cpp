// The one wrapper of every runtime function.
#include <algorithm>
#include <cerrno>
#include <utility>

#include "interpose/capture.hpp"
#include "interpose/hook.hpp"
#include "interpose/roomy_stack.hpp"
#include "interpose/session.hpp"
#include "interpose/unwind.hpp"

// No runtime function takes a floating-point value, so six registers and the stack are all of its arguments.
asm(R"(
  .pushsection .text
  .globl cuwhy_enter
  .hidden cuwhy_enter
  .type cuwhy_enter, @function
  .p2align 4
cuwhy_enter:
  .cfi_startproc
  endbr64
  sub $56, %rsp
  .cfi_adjust_cfa_offset 56
  mov %rdi, 0(%rsp)
  mov %rsi, 8(%rsp)
  mov %rdx, 16(%rsp)
  mov %rcx, 24(%rsp)
  mov %r8, 32(%rsp)
  mov %r9, 40(%rsp)
  mov %rbp, 48(%rsp)
  mov %rsp, %rdi
  mov %r11, %rsi
  call cuwhy_dispatch
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size cuwhy_enter, . - cuwhy_enter
  .popsection
)");

namespace cuwhy {
namespace {

using Word = std::uint64_t;

// Puts the program's errno back, whatever the tracer did meanwhile.
class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = value_; }

 private:
  int value_ = errno;
};

template <std::size_t... kIndex>
Word forward_with(const Hook& hook, const EntryFrame& frame, std::index_sequence<kIndex...> /*stack words*/) {
  using Original = Word (*)(Word, Word, Word, Word, Word, Word, decltype(Word{kIndex})...);
  const auto& in = frame.registers;
  return reinterpret_cast<Original>(hook.original)(in[0], in[1], in[2], in[3], in[4], in[5],
                                                   frame.stack_words()[kIndex]...);
}

// Passing more words than a function takes does no harm.
inline Word forward(const Hook& hook, const EntryFrame& frame) {
  constexpr std::size_t kUsualStackWords = 10;
  const std::size_t words = hook.function->stack_words;
  if (words == 0) return forward_with(hook, frame, std::make_index_sequence<0>());
  if (words <= kUsualStackWords) return forward_with(hook, frame, std::make_index_sequence<kUsualStackWords>());
  return forward_with(hook, frame, std::make_index_sequence<kMostStackWords>());
}

StackBounds live_stack(const ThreadRecord& thread, const EntryFrame& frame) {
  const auto top = reinterpret_cast<Address>(frame.stack_words());
  return thread.stack.holds(top) ? StackBounds{top, thread.stack.high} : StackBounds{};
}

inline Call& begin_call(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook) {
  Call& call = thread.next_call();
  call.function = hook.function;
  call.error = cudaSuccess;
  call.runtime_version = hook.runtime_version;
  call.thread = thread.number;
  call.device = thread.device;
  call.runtime = hook.runtime;
  call.captured = 0;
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
  thread.running = &call;
  thread.running_frame = reinterpret_cast<Address>(&frame);
  return call;
}

void read_result(Call& call, Word result) {
  if (call.function->returns == Returns::Value) call.returned = result;
  if (call.function->returns == Returns::Error && static_cast<int>(result) != 0) {
    call.error = error_from_code(static_cast<int>(result), call.runtime_version);
  }
}

// `launch_place` is where <<<>>> was written. The frames inside it are nvcc's stubs and the kernel's host function.
std::size_t whole_stack(const EntryFrame& frame, const ThreadRecord& thread, const Stack* launch_place,
                        std::span<Address> out) {
  const std::size_t depth = unwind(frame, thread.stack, out);
  if (!launch_place) return depth;
  const auto end = out.begin() + static_cast<std::ptrdiff_t>(depth);
  const auto caller = launch_place->depth > 1 ? std::find(out.begin() + 1, end, launch_place->addresses[1]) : end;
  if (caller == end) {
    std::copy_n(launch_place->addresses.begin(), launch_place->depth, out.begin());
    return launch_place->depth;
  }
  out[0] = launch_place->addresses[0];
  return std::rotate(out.begin() + 1, caller, end) - out.begin();
}

[[gnu::noinline]] void tell_session(ThreadRecord& thread, const EntryFrame& frame, Call& call,
                                    const Stack* launch_place) {
  const KeptErrno kept;
  std::array<Address, kDeepestReportedStack> whole;
  std::span<const Address> stack = call.stack.frames();
  if (call.failed()) {
    stack = {whole.data(), whole_stack(frame, thread, launch_place, whole)};
    call.stack.depth = std::min(stack.size(), Stack::kDepth);
    std::copy_n(stack.begin(), call.stack.depth, call.stack.addresses.begin());
  }
  with_room_on_stack(thread, [&] { session().observe(call, stack, thread); });
}

inline void end_call(ThreadRecord& thread) {
  thread.count_call();
  thread.running = nullptr;
}

// Keeps the place of a <<<>>> launch until the launch itself is made. The two are not calls of the program's own.
Word follow_configuration(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook) {
  if (hook.function->api == Api::cudaPushCallConfiguration) {
    Stack& place = thread.launch_places[thread.pushed_launches++ % ThreadRecord::kNestedLaunches];
    // The line itself, and its caller, by which a failure's whole stack is joined to it.
    place.depth = unwind(frame, thread.stack, std::span(place.addresses).first(2));
  } else if (thread.pushed_launches > 0) {
    thread.popped_launch = &thread.launch_places[--thread.pushed_launches % ThreadRecord::kNestedLaunches];
  }
  return forward(hook, frame);
}

// A call that the user asked to fail never reaches the runtime, so its error is kept here as the last one.
Word with_injected_last_error(ThreadRecord& thread, const Call& call, Word result) {
  const bool takes = call.api() == Api::cudaGetLastError;
  if (!takes && call.api() != Api::cudaPeekAtLastError) {
    if (call.function->returns == Returns::Error && static_cast<int>(result) != 0) thread.injected_error = cudaSuccess;
    return result;
  }
  const cudaError error = takes ? std::exchange(thread.injected_error, cudaSuccess) : thread.injected_error;
  return static_cast<Word>(code_of(error, call.runtime_version));
}

// Makes the call in the way that the settings ask for. Sets `told` where the session has heard of it already.
[[gnu::noinline]] Word call_as_set(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook, Call& call,
                                   bool& told) {
  Session& tracer = session();
  cudaError injected = cudaSuccess;
  if (tracer.wants_notice_of(call)) {
    const KeptErrno kept;
    with_room_on_stack(thread, [&] { injected = tracer.before(call); });
  }
  if (injected != cudaSuccess) {
    call.injected = true;
    thread.injected_error = injected;
    return static_cast<Word>(code_of(injected, call.runtime_version));
  }
  told = tracer.simulates(*call.function);
  if (told) return 0;
  const Word result = forward(hook, frame);
  return thread.injected_error == cudaSuccess ? result : with_injected_last_error(thread, call, result);
}

using Callbacks = std::vector<std::function<void()>>;

[[gnu::noinline]] Word simulate(ThreadRecord& thread, const EntryFrame& frame, Call& call, const Stack* launch_place,
                                Callbacks& callbacks) {
  const KeptErrno kept;
  std::array<Address, kDeepestReportedStack> whole;
  const std::span<const Address> stack(whole.data(), whole_stack(frame, thread, launch_place, whole));
  const auto finish = [&] {
    if (thread.injected_error != cudaSuccess && call.function->returns == Returns::Error) {
      read_result(call, with_injected_last_error(thread, call, code_of(call.error, call.runtime_version)));
    }
    if (!call.failed()) capture_results(call, live_stack(thread, frame));
  };
  with_room_on_stack(thread, [&] { callbacks = session().simulate(call, stack, thread, finish); });
  return call.function->returns == Returns::Error ? static_cast<Word>(code_of(call.error, call.runtime_version))
                                                  : call.returned;
}

// The driver would run them on a thread of its own, which has its own errno.
[[gnu::noinline]] void run_callbacks(ThreadRecord& thread, const Callbacks& callbacks) {
  const KeptErrno kept;
  thread.in_callback = true;
  for (const auto& callback : callbacks) callback();
  thread.in_callback = false;
}

// A call that the State follows, or that has structures to copy, or any call while the session wants them all.
[[gnu::noinline]] Word attended_call(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook) {
  const Api api = hook.function->api;
  if (api == Api::cudaPushCallConfiguration || api == Api::cudaPopCallConfiguration) {
    return follow_configuration(thread, frame, hook);
  }
  Call& call = begin_call(thread, frame, hook);
  std::memcpy(&call.bytes[kRegisterWords * sizeof(Word)], frame.stack_words(),
              hook.function->stack_words * sizeof(Word));
  const StackBounds live = live_stack(thread, frame);
  capture_inputs(call, live);
  const bool internal = hook.function->internal();
  const Stack* launch_place = is_launch(api) ? std::exchange(thread.popped_launch, nullptr) : nullptr;
  if (launch_place) {
    call.stack = *launch_place;
  } else if (internal) {
    call.stack.depth = 0;
    const Address name = call.first(FieldKind::String).value_or(0);
    call.text = name ? reinterpret_cast<const char*>(name) : "";
  } else if (!hook.plain || is_stream_work(api) || thread.calls.load(std::memory_order_relaxed) == 0) {
    call.stack.depth = unwind(frame, thread.stack, call.stack.addresses);
  }

  const bool attentive = session_wants_every_call.load(std::memory_order_relaxed);
  bool simulated = false;
  Callbacks callbacks;
  Word result = attentive ? call_as_set(thread, frame, hook, call, simulated) : forward(hook, frame);
  if (simulated) {
    result = simulate(thread, frame, call, launch_place, callbacks);
  } else {
    read_result(call, result);
    if (!call.failed()) capture_results(call, live);
    if (attentive || call.failed()) {
      tell_session(thread, frame, call, launch_place);
    } else if (hook.followed) {
      const KeptErrno kept;
      session().follow(call);
    }
  }
  if (api == Api::cudaSetDevice && !call.failed()) thread.device = static_cast<std::int16_t>(call.word_at(0));
  if (!internal) thread.count_call();
  thread.running = nullptr;
  if (!callbacks.empty()) run_callbacks(thread, callbacks);
  return result;
}

[[gnu::noinline]] Word end_failed_plain_call(ThreadRecord& thread, const EntryFrame& frame, Call& call, Word result) {
  read_result(call, result);
  tell_session(thread, frame, call, nullptr);
  end_call(thread);
  return result;
}

// A signal handler can jump out of a call, which then never ends. Its frame is then below ours, or overwritten.
[[gnu::no_sanitize_address]] bool is_still_running(const ThreadRecord& thread, const EntryFrame& frame) {
  const auto here = reinterpret_cast<Address>(&frame);
  if (!thread.stack.holds(here) || !thread.stack.holds(thread.running_frame)) return true;
  const auto& outer = *reinterpret_cast<const EntryFrame*>(thread.running_frame);
  return here < thread.running_frame && outer.registers[0] == thread.running->word_at(0) &&
         outer.registers[1] == thread.running->word_at(sizeof(Word));
}

[[gnu::noinline]] Word first_or_nested_call(const EntryFrame& frame, const Hook& hook) {
  if (!this_thread) {
    ThreadRecord* thread = nullptr;
    {
      const KeptErrno kept;
      thread = &attach_thread();
    }
    return attended_call(*thread, frame, hook);
  }
  ThreadRecord& thread = *this_thread;
  if (is_still_running(thread, frame)) return forward(hook, frame);
  session().call_was_abandoned(thread);
  return attended_call(thread, frame, hook);
}

// While a capture is open, the session hears of every call anyway.
bool matters_only_in_capture(Api api) {
  return is_stream_work(api) && !is_launch(api) && !MemoryState::follows(api) && api != Api::cudaLaunchHostFunc;
}

}  // namespace

extern "C" [[gnu::used]] Word cuwhy_dispatch(const EntryFrame& frame, const Hook& hook) {
  ThreadRecord* thread = this_thread;
  if (!thread || thread->running) [[unlikely]] {
    return first_or_nested_call(frame, hook);
  }
  if (!hook.plain || session_wants_every_call.load(std::memory_order_relaxed))
    return attended_call(*thread, frame, hook);

  Call& call = begin_call(*thread, frame, hook);
  const Word result = forward_with(hook, frame, std::make_index_sequence<0>());
  if (static_cast<int>(result) != 0) [[unlikely]] {
    return end_failed_plain_call(*thread, frame, call, result);
  }
  if (hook.has_int_result && frame.registers[0]) {
    std::memcpy(&call.bytes[kRegisterWords * sizeof(Word)], reinterpret_cast<const void*>(frame.registers[0]),
                sizeof(int));
    call.captured = 1;
  }
  end_call(*thread);
  return result;
}

Hook* make_hook(const Function& function, std::uint8_t runtime) {
  auto* hook = new Hook{&function, nullptr, session().version_of(runtime), runtime};
  hook->followed = State::follows(function.api) && !matters_only_in_capture(function.api);
  hook->has_int_result = function.captures.size() == 1 && function.captures[0].size == sizeof(int) &&
                         is_certain_result(function, function.captures[0]);
  hook->plain = !hook->followed && !function.internal() && !is_launch(function.api) &&
                function.api != Api::cudaSetDevice && function.returns == Returns::Error && function.stack_words == 0 &&
                (function.captures.empty() || hook->has_int_result);
  return hook;
}

}  // namespace cuwhy
