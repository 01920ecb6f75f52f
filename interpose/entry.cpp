#include "interpose/entry.hpp"

#include "base/own_memory.hpp"
#include "base/pages.hpp"
#include "interpose/thread_record.hpp"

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
  call *(%r11)
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size cuwhy_enter, . - cuwhy_enter
  .popsection
)");

// A call that is not the program's goes straight on, with no frame.
// One from the same code as the thread's last, and with no floating-point values, enters as the runtime's calls do.
asm(R"(
  .pushsection .text
  .globl cuwhy_enter_driver
  .hidden cuwhy_enter_driver
  .type cuwhy_enter_driver, @function
  .p2align 4
cuwhy_enter_driver:
  .cfi_startproc
  endbr64
  mov _ZN5cuwhy11this_threadE@gottpoff(%rip), %r10
  mov %fs:(%r10), %r10
  test %r10, %r10
  jz 1f
  cmpq $0, 0(%r10)
  jne 1f
  cmpb $0, 30(%r11)
  jne 1f
  mov (%rsp), %rax
  sub 32(%r10), %rax
  cmp 40(%r10), %rax
  jae 1f
  mov cuwhy_callers(%rip), %rax
  cmp 48(%r10), %rax
  je cuwhy_enter
1:
  sub $136, %rsp
  .cfi_adjust_cfa_offset 136
  movq %xmm0, 0(%rsp)
  movq %xmm1, 8(%rsp)
  movq %xmm2, 16(%rsp)
  movq %xmm3, 24(%rsp)
  movq %xmm4, 32(%rsp)
  movq %xmm5, 40(%rsp)
  movq %xmm6, 48(%rsp)
  movq %xmm7, 56(%rsp)
  mov %rax, 72(%rsp)
  mov %rdi, 80(%rsp)
  mov %rsi, 88(%rsp)
  mov %rdx, 96(%rsp)
  mov %rcx, 104(%rsp)
  mov %r8, 112(%rsp)
  mov %r9, 120(%rsp)
  mov %r11, 64(%rsp)
  mov %rbp, 128(%rsp)
  lea 80(%rsp), %rdi
  mov %r11, %rsi
  call cuwhy_choose_wrapper
  mov 64(%rsp), %r11
  test %rax, %rax
  jz 2f
  lea 80(%rsp), %rdi
  mov %r11, %rsi
  call *%rax
  .cfi_remember_state
  add $136, %rsp
  .cfi_adjust_cfa_offset -136
  ret
2:
  .cfi_restore_state
  movq 0(%rsp), %xmm0
  movq 8(%rsp), %xmm1
  movq 16(%rsp), %xmm2
  movq 24(%rsp), %xmm3
  movq 32(%rsp), %xmm4
  movq 40(%rsp), %xmm5
  movq 48(%rsp), %xmm6
  movq 56(%rsp), %xmm7
  mov 72(%rsp), %rax
  mov 80(%rsp), %rdi
  mov 88(%rsp), %rsi
  mov 96(%rsp), %rdx
  mov 104(%rsp), %rcx
  mov 112(%rsp), %r8
  mov 120(%rsp), %r9
  add $136, %rsp
  .cfi_adjust_cfa_offset -136
  jmp *16(%r11)
  .cfi_endproc
  .size cuwhy_enter_driver, . - cuwhy_enter_driver
  .popsection
)");

namespace cuwhy {
namespace {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
static_assert(offsetof(ThreadRecord, running) == 0 && offsetof(ThreadRecord, last_caller) == 32 &&
              offsetof(Hook, original) == 16 && offsetof(Hook, passes_all) == 30);
#pragma GCC diagnostic pop

// cudnnNormalizationBackward takes 27.
constexpr std::size_t kUnknownStackWords = 32;

template <std::size_t... kIndex>
[[gnu::no_sanitize_address]] Word call_with(const Hook& hook, const EntryFrame& frame, const Word* words,
                                            std::index_sequence<kIndex...> /*stack words*/) {
  using Original = Word (*)(Word, Word, Word, Word, Word, Word, double, double, double, double, double, double, double,
                            double, decltype(Word{kIndex})...);
  const auto& in = frame.registers;
  const double* reals = frame.reals();
  return reinterpret_cast<Original>(hook.original)(in[0], in[1], in[2], in[3], in[4], in[5], reals[0], reals[1],
                                                   reals[2], reals[3], reals[4], reals[5], reals[6], reals[7],
                                                   words[kIndex]...);
}

// The caller may be at the very top of a coroutine's stack.
[[gnu::noinline]] Word forward_from_stacks_end(const Hook& hook, const EntryFrame& frame) {
  std::array<Word, kUnknownStackWords> words{};
  const auto start = reinterpret_cast<Address>(frame.stack_words());
  if (!read_memory(start, words.data(), sizeof words)) read_memory(start, words.data(), (0 - start) % kPageSize);
  return call_with(hook, frame, words.data(), std::make_index_sequence<kUnknownStackWords>());
}

}  // namespace

Word forward_all(const Hook& hook, const EntryFrame& frame) {
  const auto first = reinterpret_cast<Address>(&frame.return_address);
  const auto last = reinterpret_cast<Address>(frame.stack_words() + kUnknownStackWords - 1);
  const bool is_there = first / kPageSize == last / kPageSize ||
                        (this_thread && this_thread->stack.holds(first) && this_thread->stack.holds(last));
  if (!is_there) return forward_from_stacks_end(hook, frame);
  return call_with(hook, frame, frame.stack_words(), std::make_index_sequence<kUnknownStackWords>());
}

}  // namespace cuwhy
