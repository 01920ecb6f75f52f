// tracer_alone launch|copy|malloc: one loop of calls.cu through the tracer to a runtime that does nothing. It needs no
// GPU, and a profile of it shows the tracer's own work.
#include <chrono>
#include <cstdio>

#include "model/shapes.hpp"
#include "tests/core/stand_in_runtime.hpp"

extern "C" {
[[gnu::used]] cuwhy::Hook* next_hook = nullptr;
void enter_next_hook();
}

asm(R"(
  .pushsection .text
enter_next_hook:
  mov next_hook(%rip), %r11
  jmp cuwhy_enter
  .popsection
)");

namespace cuwhy {
namespace {

int do_nothing() { return cudaSuccess; }

int allocate(Address* result) {
  static Address next = 0x7000'0000'0000;
  *result = next += 512;
  return cudaSuccess;
}

template <class... Arguments>
void call(Hook* hook, Arguments... arguments) {
  next_hook = hook;
  void (*volatile entry)() = enter_next_hook;
  reinterpret_cast<void (*)(Arguments...)>(entry)(arguments...);
}

template <class Turn>
int timed(Turn turn) {
  constexpr int kTurns = 5'000'000;
  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < kTurns; ++index) turn();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  std::printf("%.0f ns a turn\n", taken.count() / kTurns);
  return 0;
}

int run(std::string_view loop) {
  Hook* push = hook_of("__cudaPushCallConfiguration", do_nothing);
  Hook* pop = hook_of("__cudaPopCallConfiguration", do_nothing);
  Hook* launch = hook_of("__cudaLaunchKernel", do_nothing);
  Hook* copy = hook_of("cudaMemcpyAsync", do_nothing);
  Hook* malloc = hook_of("cudaMalloc", allocate);
  Hook* free = hook_of("cudaFree", do_nothing);
  const Dim3 one{1, 1, 1};
  Address memory = 0;
  std::array<void*, 1> arguments{&memory};
  if (loop == "copy") return timed([&] { call(copy, memory, memory, 4L, cudaMemcpyHostToDevice, 0L); });
  if (loop == "malloc") {
    return timed([&] {
      call(malloc, &memory, 256L);
      call(free, memory);
    });
  }
  if (loop == "launch") {
    return timed([&] {
      call(push, one, one, 0L, 0L);
      call(pop);
      call(launch, &memory, one, one, arguments.data(), 0L, 0L);
    });
  }
  std::fputs("usage: tracer_alone launch|copy|malloc\n", stderr);
  return 64;
}

}  // namespace
}  // namespace cuwhy

int main(int argc, char** argv) { return cuwhy::run(argc > 1 ? argv[1] : ""); }
