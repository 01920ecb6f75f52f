// A benchmark's program reads "LOOP COUNT" lines and answers each with the nanoseconds that one turn took, so that
// bench/run can alternate between processes every few milliseconds.
#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <iostream>
#include <map>
#include <string>

using Loops = std::map<std::string, std::function<double(long)>>;

template <class Turn>
double timed(long count, Turn turn) {
  const auto start = std::chrono::steady_clock::now();
  for (long index = 0; index < count; ++index) turn();
  const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(count);
}

inline void serve(const Loops& loops, const std::function<void()>& wait_for_gpu) {
  std::string name;
  for (long count = 0; std::cin >> name >> count;) {
    const double answer = loops.at(name)(count);
    wait_for_gpu();
    std::printf("%f\n", answer);
    std::fflush(stdout);
  }
}
