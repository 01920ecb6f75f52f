// A program with its own spdlog and its own exceptions, which the tracer's copies must not meet.
#include <cuda_runtime_api.h>
#include <spdlog/spdlog.h>

#include <stdexcept>

int main() {
  spdlog::set_pattern("own: %v");
  try {
    throw std::runtime_error(cudaSetDevice(99) == cudaSuccess ? "succeeded" : "failed");
  } catch (const std::exception& error) {
    spdlog::info(error.what());
  }
  spdlog::info(spdlog::get("cuwhy") ? "the tracer's logger is here" : "no other logger");
}
