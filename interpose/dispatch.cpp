// The wrappers of the traced functions, and which function gets which. docs/architecture.md has the three ways.
// No frame around the runtime's holds an object with a destructor: a thread that is cancelled there unwinds through it.
#include <algorithm>

#include "analyzers/warnings/rules.hpp"
#include "interpose/aside.hpp"
#include "interpose/beneath.hpp"
#include "interpose/binding/callers.hpp"
#include "interpose/exit_heap.hpp"
#include "interpose/injector.hpp"
#include "interpose/late_faults.hpp"
#include "interpose/pointees.hpp"
#include "interpose/probes/python_places.hpp"
#include "interpose/running_call.hpp"
#include "interpose/session.hpp"
#include "interpose/simulation/simulated_call.hpp"

namespace cuwhy {
namespace {

[[gnu::noinline]] void tell_session(ThreadRecord& thread, const EntryFrame& frame, RawCall& call,
                                    const Stack* launch_place) {
  aside([&] {
    WholeStack room;
    std::span<const Address> stack = call.stack.frames();
    if (call.failed()) {
      keep_lists(call, live_stack(thread, frame));
      stack = whole_stack(frame, thread.stack, launch_place, room);
      call.stack.keep(stack);
      if (call.function->of_library()) settle_beneath(thread, call);
      if (call.error == cudaErrorCudartUnloading && !call.injected) leave_programs_heap();
    }
    session().observe(call, stack, thread);
  });
}

// So that a process that is killed leaves a count near the truth.
[[gnu::noinline]] void update_count(ThreadRecord& thread) {
  constexpr std::uint64_t kParts = 128;
  thread.count_due = thread.calls + thread.calls / kParts;
  if (session().keeps_count()) aside([] { session().update_count(); });
}

void end_call(ThreadRecord& thread) {
  thread.stop_running();
  if (thread.count_call()) [[unlikely]] {
    update_count(thread);
  }
}

void keep_compiler_log(ThreadRecord& thread, const Hook& hook, Address program) {
  constexpr std::size_t kLongestLog = 16 << 20;
  std::size_t bytes = 0;
  thread.compiler_log.clear();
  if (!hook.log.size || !hook.log.text || hook.log.size(program, &bytes) != 0 || bytes > kLongestLog) return;
  thread.compiler_log.resize(bytes);
  hook.log.text(program, thread.compiler_log.data());
}

Word make_call(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook) {
  if (!hook.of_library) return forward(hook, frame);
  thread.beneath.function = nullptr;
  thread.watches_beneath = true;
  const Word result = forward(hook, frame);
  thread.watches_beneath = false;
  if (static_cast<int>(result) != 0 && hook.function->api == Api::nvrtcCompileProgram)
    aside([&] { keep_compiler_log(thread, hook, frame.registers[0]); });
  return result;
}

// For a call that the session asked to hear of, before and after. It may inject an error, or simulate the call.
[[gnu::noinline]] Word steered_call(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook, RawCall& call,
                                    const Stack* launch_place) {
  cudaError injected = cudaSuccess;
  if (session().wants_notice_of(call)) aside([&] { injected = session().before(call); });
  // At the first call, Python had not been looked for yet.
  if (hook.keeps_python_place) add_python_place(call.stack);
  call.injected = injected != cudaSuccess;
  if (call.injected) {
    thread.injected_error = injected;
  } else if (session().simulates(*call.function)) {
    return simulate(thread, frame, call, launch_place);
  }
  const Word result = call.injected ? result_for(injected, call)
                                    : with_injected_last_error(thread, call, make_call(thread, frame, hook));
  read_result(call, result);
  if (!call.failed()) keep_results(call, live_stack(thread, frame));
  tell_session(thread, frame, call, launch_place);
  return result;
}

[[gnu::noinline]] ThreadRecord* first_or_nested_caller(const EntryFrame& frame) {
  if (!this_thread) return &attach_thread();
  if (is_still_running(*this_thread, frame)) return nullptr;
  session().call_was_abandoned();
  this_thread->stop_running();
  this_thread->watches_beneath = false;
  return this_thread;
}

// Null for a call that is made inside another.
ThreadRecord* caller(const EntryFrame& frame) {
  ThreadRecord* thread = this_thread;
  return thread && !thread->running ? thread : first_or_nested_caller(frame);
}

// Whether the call can be made without the session.
bool is_on_its_own(const ThreadRecord* thread) {
  return thread && !thread->running && !thread->awaited && !session_wants_every_call.load(std::memory_order_relaxed);
}

// Apart, since a decoded call is too large for every wrapper's frame on a small stack.
[[gnu::noinline]] bool earns_fill_warning(const RawCall& call) { return fills_with_no_byte(Call(call)); }

[[gnu::noinline]] Word locked_call_of(ThreadRecord& thread, const EntryFrame& frame, const Hook& hook) {
  const Api api = hook.function->api;
  RawCall& call = begin_call(thread, frame, hook, thread.next_call());
  keep_stack_words(call, frame);
  keep_inputs(call, live_stack(thread, frame));
  const bool internal = hook.function->internal();
  const Stack* launch_place = is_launch(api) ? thread.launch_places.take() : nullptr;
  if (launch_place) {
    call.stack.keep(launch_place->frames());
  } else if (internal) {
    call.stack.depth = 0;
    call.text = "";
    for (const Field& field : hook.function->fields) {
      if (field.kind != FieldKind::String || !call.value(field)) continue;
      call.text = reinterpret_cast<const char*>(call.value(field));
      break;
    }
  } else if (hook.keeps_stack || thread.calls == thread.calls_at_start) {
    call.stack = thread.stacks.of(frame, thread.stack);
  }
  if (hook.keeps_python_place) add_python_place(call.stack);
  if (can_be<op::UseCode, op::FindEntry>(api) && !internal) {
    for (const Field& field : hook.function->fields) {
      if (field.kind == FieldKind::String) keep_name(call, call.value(field));
    }
  }

  if (hook.may_end_context) aside([&] { await_late_faults(&call); });

  Word result = 0;
  if (session_wants_every_call.load(std::memory_order_relaxed) || thread.awaited) {
    result = steered_call(thread, frame, hook, call, launch_place);
  } else {
    result = make_call(thread, frame, hook);
    read_result(call, result);
    if (call.failed()) {
      tell_session(thread, frame, call, launch_place);
    } else {
      keep_results(call, live_stack(thread, frame));
      if (hook.changes_state || (fills_bytes(call.named()) && earns_fill_warning(call))) session().follow(&call);
    }
  }
  if (hook.may_start_kernel && !call.failed()) expect_late_faults();
  if (api == Api::cudaSetDevice && !call.failed()) thread.device = static_cast<std::int16_t>(call.word_at(0));
  if (can_be<op::LoadCode>(api)) aside([&] { session().keep_image_of(call); });
  if (!internal) end_call(thread);
  thread.stop_running();
  return result;
}

[[gnu::noinline]] Word locked_call(const EntryFrame& frame, const Hook& hook) {
  ThreadRecord* thread = caller(frame);
  if (thread) return locked_call_of(*thread, frame, hook);
  return this_thread->watches_beneath ? watched_call(frame, hook) : forward(hook, frame);
}

[[gnu::noinline]] Word end_failed_call(ThreadRecord& thread, const EntryFrame& frame, const Stack* launch_place,
                                       Word result) {
  // The next call will take its place in a journal.
  RawCall& call = thread.next_call() = *thread.running;
  thread.history[thread.place()] = thread.running = &call;
  read_result(call, result);
  tell_session(thread, frame, call, launch_place);
  end_call(thread);
  return result;
}

template <std::size_t kResultBytes>
Word quick_call(const EntryFrame& frame, const Hook& hook) {
  ThreadRecord* thread = this_thread;
  if (!is_on_its_own(thread)) [[unlikely]] {
    return locked_call(frame, hook);
  }
  RawCall& call = begin_call(*thread, frame, hook, thread->next_call());
  const Word result = forward_with(hook, frame, std::make_index_sequence<0>());
  if (static_cast<int>(result) != 0) [[unlikely]] {
    return end_failed_call(*thread, frame, nullptr, result);
  }
  if (kResultBytes > 0 && frame.registers[0]) {
    std::memcpy(&call.bytes[kRegisterWords * sizeof(Word)], reinterpret_cast<const void*>(frame.registers[0]),
                kResultBytes);
    call.kept = 1;
  }
  end_call(*thread);
  return result;
}

// For a library's function, one that is not in the table, and a question of the driver's with larger results.
template <bool kIsListed>
Word quick_call_of_any_form(const EntryFrame& frame, const Hook& hook) {
  ThreadRecord* thread = this_thread;
  if (!is_on_its_own(thread)) [[unlikely]] {
    return locked_call(frame, hook);
  }
  RawCall& call = begin_call(*thread, frame, hook, thread->next_call());
  if (kIsListed) keep_stack_words(call, frame);
  if (hook.keeps_stack) call.stack = thread->stacks.of(frame, thread->stack);
  const Word result = make_call(*thread, frame, hook);
  if (static_cast<int>(result) != 0) [[unlikely]] {
    return end_failed_call(*thread, frame, nullptr, result);
  }
  if (kIsListed) keep_results(call, live_stack(*thread, frame));
  end_call(*thread);
  return result;
}

// Only a value that earns a warning takes cudaMemset to the session.
template <std::size_t kValueRegister>
Word fill_call(const EntryFrame& frame, const Hook& hook) {
  const auto value = static_cast<std::int32_t>(frame.registers[kValueRegister]);
  return is_no_byte(value) ? locked_call(frame, hook) : quick_call<0>(frame, hook);
}

Word journaled_launch(const EntryFrame& frame, const Hook& hook) {
  ThreadRecord* thread = this_thread;
  if (!is_on_its_own(thread)) [[unlikely]] {
    return locked_call(frame, hook);
  }
  RawCall& call = begin_call(*thread, frame, hook, thread->journals.launches.next());
  keep_stack_words(call, frame);
  keep_inputs(call, live_stack(*thread, frame));
  const Stack* place = thread->launch_places.take();
  call.stack = place ? *place : thread->stacks.of(frame, thread->stack);
  const Word result = forward(hook, frame);
  if (static_cast<int>(result) != 0) [[unlikely]] {
    return end_failed_call(*thread, frame, place, result);
  }
  thread->journals.launches.commit(journal_clock.load(std::memory_order_relaxed), __builtin_ia32_rdtsc());
  end_call(*thread);
  return result;
}

Word journaled_memory_call(const EntryFrame& frame, const Hook& hook) {
  ThreadRecord* thread = this_thread;
  if (!is_on_its_own(thread)) [[unlikely]] {
    return locked_call(frame, hook);
  }
  auto& journal = thread->journals.memory;
  RawCall& call = begin_call(*thread, frame, hook, journal.next());
  call.stack = thread->stacks.of(frame, thread->stack);
  if (hook.keeps_python_place) add_python_place(call.stack);
  const Word result = forward_with(hook, frame, std::make_index_sequence<0>());
  if (static_cast<int>(result) != 0) [[unlikely]] {
    return end_failed_call(*thread, frame, nullptr, result);
  }
  if (!hook.function->pointees.empty()) keep_results(call, live_stack(*thread, frame));
  journal.commit(journal_clock++);
  if (journal.is_full()) session().follow(nullptr);
  end_call(*thread);
  return result;
}

// These two are no calls of the program's own.
Word push_configuration(const EntryFrame& frame, const Hook& hook) {
  if (ThreadRecord* thread = caller(frame))
    thread->launch_places.push(thread->stacks.of(frame, thread->stack, LaunchPlaces::kFrames));
  return forward(hook, frame);
}

Word pop_configuration(const EntryFrame& frame, const Hook& hook) {
  if (ThreadRecord* thread = caller(frame)) thread->launch_places.pop();
  return forward_with(hook, frame, std::make_index_sequence<0>());
}

// It is no call of the program's: only NVIDIA's own code knows the driver's private tables.
Word export_table_call(const EntryFrame& frame, const Hook& hook) {
  if (caller(frame)) aside([&] { note_private_caller(frame.return_address, frame.registers[1]); });
  return forward(hook, frame);
}

// NVIDIA's libraries ask the runtime for those tables.
Word runtimes_table_call(const EntryFrame& frame, const Hook& hook) {
  const Word result = locked_call(frame, hook);
  aside([&] { note_private_caller(frame.return_address, 0); });
  return result;
}

bool passes_all(const Function& function) { return !function.listed() || function.of_library(); }

bool may_start_kernel(const Function& function) {
  return is_launch(function.api) || function.api == Api::cudaGraphLaunch || function.of_library();
}

Wrapper wrapper_for(const Function& function, bool changes_state) {
  const auto pointees = function.pointees;
  if (function.api == Api::cuGetExportTable) return export_table_call;
  if (function.api == Api::cudaGetExportTable) return runtimes_table_call;
  const auto is_text = [](const Field& field) { return field.kind == FieldKind::String; };
  if (std::ranges::any_of(function.fields, is_text)) return locked_call;
  if (function.api == Api::cudaPushCallConfiguration) return push_configuration;
  if (function.api == Api::cudaPopCallConfiguration) return pop_configuration;
  if (session().locates() && (may_start_kernel(function) || may_end_context(function.api))) return locked_call;
  if (!function.listed()) return changes_state ? locked_call : quick_call_of_any_form<false>;
  if (is_launch(function.api)) return journaled_launch;
  const auto is_result = [](const Pointee& pointee) { return pointee.role == PointeeRole::Out; };
  if (function.internal() || function.api == Api::cudaSetDevice || function.returns != Returns::Error ||
      !std::all_of(pointees.begin(), pointees.end(), is_result)) {
    return locked_call;
  }
  if (function.of_library()) return changes_state ? locked_call : quick_call_of_any_form<true>;
  if (function.stack_words > 0) return locked_call;
  if (changes_state) return MemoryState::follows(function.api) ? journaled_memory_call : locked_call;
  if (fills_bytes(function.named)) return function.field("pitch") ? fill_call<2> : fill_call<1>;
  if (pointees.empty()) return quick_call<0>;
  if (pointees.size() == 1 && is_certain_result(function, pointees[0]) && pointees[0].size == sizeof(int))
    return quick_call<sizeof(int)>;
  return function.of_driver() && has_trait(function, Trait::Question) ? quick_call_of_any_form<true> : locked_call;
}

// A framework's allocations all come from one line of its own, and so do its launches.
bool needs_python_place(const Function& function) {
  const Api api = function.api;
  if (has_trait(api, Trait::Allocates) || is_one_of(api, {Api::cuMemCreate, Api::cuMemMap})) return true;
  return (may_start_kernel(function) || is_kernel_node(api)) && session().locates();
}

// Of a call that succeeds. Frameworks ask the driver and set up a library's descriptors many times for each kernel.
bool needs_stack(const Hook& hook) {
  const Function& function = *hook.function;
  if (hook.wrapper == quick_call<0> || hook.wrapper == quick_call<sizeof(int)>) return is_stream_work(function.api);
  if (hook.changes_state || hook.may_start_kernel || function.of_runtime()) return true;
  return function.of_library() ? is_librarys_work(function) : !has_trait(function, Trait::Question);
}

}  // namespace

Hook make_hook(const Function& function, std::uint8_t runtime, int version) {
  // While a capture is open, the session hears of every call anyway.
  const bool only_in_capture = is_stream_work(function.api) && !is_launch(function.api) &&
                               !MemoryState::follows(function.api) && function.api != Api::cudaLaunchHostFunc;
  // Frameworks call it all the time, and only a simulation needs what it tells.
  const bool only_in_simulation = function.api == Api::cuCtxGetCurrent;
  const bool changes_state = State::follows(function.api) && !only_in_capture && !only_in_simulation;
  Hook hook{.wrapper = wrapper_for(function, changes_state),
            .function = &function,
            .runtime_version = version,
            .runtime = runtime,
            .changes_state = changes_state,
            .passes_all = passes_all(function),
            .of_library = function.of_library(),
            .keeps_python_place = needs_python_place(function),
            .may_start_kernel = session().locates() && may_start_kernel(function),
            .may_end_context = session().locates() && may_end_context(function.api)};
  hook.keeps_stack = needs_stack(hook);
  return hook;
}

Wrapper cuwhy_choose_wrapper(const EntryFrame& frame, const Hook& hook) {
  ThreadRecord* thread = this_thread;
  if (thread && thread->running && is_still_running(*thread, frame))
    return thread->watches_beneath && !hook.of_library ? watched_call : nullptr;
  if (thread && thread->last_caller.holds(frame.return_address)) return hook.wrapper;
  const std::optional<OtherCode> code = other_code_around(frame.return_address);
  if (code && thread) thread->last_caller = *code;
  return code ? hook.wrapper : nullptr;
}

}  // namespace cuwhy
