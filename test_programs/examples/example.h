// Each .cu file here is a program of examples. An example is one mistake and its repair, and knows nothing of cuwhy.
//   ./copies NAME          makes the mistake
//   ./copies NAME fixed    runs the repaired code
//   ./copies --list        prints each example's name, rule, mentions and needs, with tabs between
// The rule reference shows an example's body twice, with EITHER, MISTAKE and REPAIR resolved each way.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

struct Example {
  const char* name;
  void (*run)(bool fixed);
  // The first cause of the observed error or of a finding; "" where there must be none. A fault has two rules: on a
  // real GPU one of fault.*, and in simulation one of kernel.*. An example names either.
  const char* rule;
  const char* mentions;  // regular expressions, with spaces between, that this cause must match in any letter case
  // With spaces between:
  //   silent         the program sees no error, and the mistake is a finding
  //   wild           which fault a GPU gives depends on where an address happens to land
  //   kernels        its outcome depends on how a real GPU runs the work, so it is not simulated
  //   unproven       no rule proves its outcome, and only a proof fails a simulated call, so it is not simulated
  //   alone          it fills the GPU
  //   simulate=GPUS  it has no recording from such hardware, and is only simulated
  //   library=KIND   it calls one of NVIDIA's libraries; tests/libraries runs it with the real one or a stand-in.
  //                  With library=gpu it has only its recording
  //   driver=KIND    the mistake is the machine's; tests/environment runs it with a stand-in for the driver
  //   crashes        the runtime may crash inside the observed call, so the mistake is not simulated
  //   NAME=VALUE     a variable to set, when NAME is in capitals
  const char* needs;
};

inline std::vector<Example>& all_examples() {
  static std::vector<Example> examples;
  return examples;
}

inline bool list_example(const char* name, void (*run)(bool), const char* rule, const char* mentions,
                         const char* needs = "") {
  all_examples().push_back({name, run, rule, mentions, needs});
  return true;
}

// EXAMPLE(name, rule, mentions) or EXAMPLE(name, rule, mentions, needs), then a body.
#define EXAMPLE(name, ...)                                                  \
  static void name(bool);                                                   \
  static const bool name##_listed = list_example(#name, name, __VA_ARGS__); \
  static void name(bool fixed)

#define EITHER(mistake, repair) (fixed ? (repair) : (mistake))
#define MISTAKE(...) \
  if (!fixed) __VA_ARGS__
#define REPAIR(...) \
  if (fixed) __VA_ARGS__

// A program for another API defines its own before it includes this.
#ifndef NAME_OF_RESULT
#define NAME_OF_RESULT cudaGetErrorName
#endif

// A call that only prepares the example.
#define SETUP(...)                                                                 \
  do {                                                                             \
    if (const auto error_ = (__VA_ARGS__)) {                                       \
      std::printf("setup %s:%d %s\n", __FILE__, __LINE__, NAME_OF_RESULT(error_)); \
      std::exit(2);                                                                \
    }                                                                              \
  } while (0)

// The call at which the program sees the error. Keep it on one line.
#define OBSERVE(...) std::printf("result %s:%d %s\n", __FILE__, __LINE__, NAME_OF_RESULT(__VA_ARGS__))

template <class T = char>
T* host_buffer(size_t count) {
  return static_cast<T*>(std::calloc(count, sizeof(T)));
}

template <class T = char>
T* device_buffer(size_t count) {
  T* pointer = nullptr;
  SETUP(cudaMalloc(&pointer, count * sizeof(T)));
  return pointer;
}

template <class Texel>
cudaArray_t array_of(size_t width, size_t height, unsigned flags = 0) {
  const auto format = cudaCreateChannelDesc<Texel>();
  cudaArray_t array = nullptr;
  SETUP(cudaMallocArray(&array, &format, width, height, flags));
  return array;
}

template <class Texel>
cudaArray_t volume_of(size_t width, size_t height, size_t depth, unsigned flags = 0) {
  const auto format = cudaCreateChannelDesc<Texel>();
  cudaArray_t array = nullptr;
  SETUP(cudaMalloc3DArray(&array, &format, make_cudaExtent(width, height, depth), flags));
  return array;
}

inline cudaStream_t new_stream(unsigned flags = 0) {
  cudaStream_t stream = nullptr;
  SETUP(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t new_event(unsigned flags = 0) {
  cudaEvent_t event = nullptr;
  SETUP(cudaEventCreateWithFlags(&event, flags));
  return event;
}

int main(int argc, char** argv) {  // NOLINT(misc-definitions-in-headers): each program is one file
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const char* wanted = argc > 1 ? argv[1] : "";
  const bool listing = std::strcmp(wanted, "--list") == 0;
  for (const Example& example : all_examples()) {
    if (listing) std::printf("%s\t%s\t%s\t%s\n", example.name, example.rule, example.mentions, example.needs);
    if (std::strcmp(wanted, example.name) == 0) {
      example.run(argc > 2);
      return 0;
    }
  }
  if (!listing) std::fprintf(stderr, "usage: %s --list | NAME [fixed]\n", argv[0]);
  return listing ? 0 : 64;
}
