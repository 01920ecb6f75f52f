// Each .cu file here makes seeded calls of one family, valid and invalid and dense around every boundary.
//   ./copies SEED COUNT
// The audit of its trace sets the runtime's answer to each call beside the rules'.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <random>

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t below(std::uint64_t bound) { return bound ? engine_() % bound : 0; }
  std::uint64_t between(std::uint64_t low, std::uint64_t high) { return low + below(high - low + 1); }
  bool percent(unsigned chance) { return below(100) < chance; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  // Mostly the boundary or a step or two from it, and sometimes well to either side.
  std::uint64_t near(std::uint64_t boundary, std::uint64_t step = 1) {
    if (percent(15)) return below(boundary + 1);
    if (percent(10)) return boundary + below(boundary + 1);
    const std::uint64_t distance = one_of<std::uint64_t>({0, 0, 1, 1, 1, 2}) * step;
    return percent(50) || distance > boundary ? boundary + distance : boundary - distance;
  }

  // Wraps each generated call. The audit knows one by the cudaGetLastError that follows it, so make no other.
  // That call makes no context current, so it serves the driver API's generators too.
  template <class Result>
  Result tried(Result result) {
    cudaGetLastError();
    ++tried_;
    return result;
  }

  std::uint64_t tried_count() const { return tried_; }

 private:
  std::mt19937_64 engine_;
  std::uint64_t tried_ = 0;
};

// A call that only prepares the generated ones.
#define SETUP(...)                                                                \
  do {                                                                            \
    if (const int error_ = (__VA_ARGS__)) {                                       \
      std::fprintf(stderr, "setup %s:%d error %d\n", __FILE__, __LINE__, error_); \
      std::exit(2);                                                               \
    }                                                                             \
  } while (0)

// For the parameter that graph calls gained in 13.0.
#if CUDART_VERSION >= 13000
#define NO_EDGE_DATA nullptr,
#else
#define NO_EDGE_DATA
#endif

// Makes one generated call, or a few. Each program defines it.
void generate(Generator& generator);

int main(int argc, char** argv) {  // NOLINT(misc-definitions-in-headers): each program is one file
  if (argc != 3) {
    std::fprintf(stderr, "usage: %s SEED COUNT\n", argv[0]);
    return 64;
  }
  Generator generator(std::strtoull(argv[1], nullptr, 10));
  const std::uint64_t count = std::strtoull(argv[2], nullptr, 10);
  while (generator.tried_count() < count) generate(generator);
  return 0;
}
