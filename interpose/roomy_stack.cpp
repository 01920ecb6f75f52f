#include "interpose/roomy_stack.hpp"

#include <sys/mman.h>
#include <ucontext.h>

namespace cuwhy {
namespace {

constexpr std::size_t kOwnStackBytes = 4 * kStackNeeded;

void run(const std::function<void()>* work) { (*work)(); }

}  // namespace

void run_on_own_stack(ThreadRecord& thread, const std::function<void()>& work) {
  if (!thread.roomy_stack) {
    void* stack = mmap(nullptr, kOwnStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return work();
    thread.roomy_stack = stack;
  }
  ucontext_t back;
  ucontext_t there;
  getcontext(&there);
  there.uc_stack = {thread.roomy_stack, 0, kOwnStackBytes};
  there.uc_link = &back;
  // glibc passes pointers whole on x86-64.
  makecontext(&there, reinterpret_cast<void (*)()>(run), 1, &work);
  swapcontext(&back, &there);
}

}  // namespace cuwhy
