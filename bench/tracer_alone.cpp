// tracer_alone LOOP: one loop of calls.cu, or its twin in the driver API, through the tracer to a runtime or driver
// that does nothing. It needs no GPU, and a profile of it shows the tracer's own work.
#include <chrono>
#include <cstdio>

#include "model/shapes.hpp"
#include "tests/core/stand_in_runtime.hpp"

extern "C" {
[[gnu::used]] cuwhy::Hook* next_hook = nullptr;
void enter_next_hook();
void enter_next_driver_hook();
}

asm(R"(
  .pushsection .text
enter_next_hook:
  mov next_hook(%rip), %r11
  jmp cuwhy_enter
enter_next_driver_hook:
  mov next_hook(%rip), %r11
  jmp cuwhy_enter_driver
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

template <void (*kEntry)() = enter_next_hook, class... Arguments>
void call(Hook* hook, Arguments... arguments) {
  next_hook = hook;
  void (*volatile entry)() = kEntry;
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

  constexpr auto kDriver = enter_next_driver_hook;
  call<kDriver>(hook_of("cuInit", do_nothing), 0);
  copy = hook_of("cuMemcpyHtoDAsync_v2", do_nothing);
  malloc = hook_of("cuMemAlloc_v2", allocate);
  free = hook_of("cuMemFree_v2", do_nothing);
  launch = hook_of("cuLaunchKernel", do_nothing);
  if (loop == "driver-copy") return timed([&] { call<kDriver>(copy, memory, memory, 4L, 0L); });
  if (loop == "driver-malloc") {
    return timed([&] {
      call<kDriver>(malloc, &memory, 256L);
      call<kDriver>(free, memory);
    });
  }
  if (loop == "driver-launch")
    return timed([&] { call<kDriver>(launch, &memory, 1, 1, 1, 1, 1, 1, 0, 0L, arguments.data(), 0L); });
  std::fputs("usage: tracer_alone [driver-]launch|[driver-]copy|[driver-]malloc\n", stderr);
  return 64;
}

}  // namespace
}  // namespace cuwhy

int main(int argc, char** argv) { return cuwhy::run(argc > 1 ? argv[1] : ""); }
