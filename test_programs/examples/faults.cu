// Faults inside kernels, which a later call reports.
#include <cassert>

#include "example.h"

__global__ void idle() {}
__global__ void store(int* out) { *out = 1; }
__global__ void fill(float* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void expect_positive(int value) { assert(value > 0); }
__global__ void trap_unless(bool ready) {
  if (!ready) __trap();
}

__global__ void add_bias(float* out, const float* bias, long at) { out[at] = bias ? *bias : 0; }

struct Image {
  float* pixels;
  int width;
};
__global__ void clear(Image image) { image.pixels[image.width - 1] = 0; }

EXAMPLE(fault_host_pointer_argument, "fault.host-argument", "store host") {
  store<<<1, 1>>>(EITHER(host_buffer<int>(1), device_buffer<int>(1)));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_host_pointer_in_structure, "fault.host-argument", "clear Image host") {
  clear<<<1, 1>>>({EITHER(host_buffer<float>(64), device_buffer<float>(64)), 64});
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_null_argument, "fault.null-argument", "store null") {
  int* device = device_buffer<int>(1);
  int host = 0;
  store<<<1, 1>>>(EITHER(nullptr, device));
  OBSERVE(cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost));
}

EXAMPLE(fault_freed_argument, "fault.freed-argument", "store cudaFree") {
  int* device = device_buffer<int>(16 << 20);
  store<<<1, 1>>>(device);
  SETUP(cudaDeviceSynchronize());
  MISTAKE(SETUP(cudaFree(device)));
  store<<<1, 1>>>(device + (8 << 20));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_misaligned_argument, "fault.misaligned-argument", "store align \\b4\\b") {
  store<<<1, 1>>>(reinterpret_cast<int*>(device_buffer(64) + EITHER(1, 4)));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_past_the_end, "fault.bad-access", "fill 4194304 16777216 --locate") {
  const size_t count = 16 << 20;
  float* out = nullptr;
  SETUP(cudaMalloc(&out, EITHER(count, count * sizeof(float))));
  fill<<<count / 256, 256>>>(out);
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_beside_harmless_null, "fault.bad-access", "indices argument.2.*null.*ended.well") {
  float* out = device_buffer<float>(64);
  add_bias<<<1, 1>>>(out, nullptr, 0);
  SETUP(cudaDeviceSynchronize());
  add_bias<<<1, 1>>>(out, nullptr, EITHER(-(1L << 31), 1));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fill_size_wraps, "fault.oversized-copy", "cudaMemsetAsync overflow size_t ^(?!.*kernel)", "kernels") {
  const size_t bytes = 2400000000;
  char* device = device_buffer(bytes);
  SETUP(cudaMemsetAsync(device, 0, EITHER(static_cast<int>(bytes), bytes)));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_device_assert, "fault.failed-assert", "expect_positive assert") {
  idle<<<1, 1>>>();
  SETUP(cudaDeviceSynchronize());
  expect_positive<<<1, 1>>>(EITHER(0, 1));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_trap, "fault.kernel-stopped", "idle.or.trap_unless CUWHY_SYNC") {
  idle<<<1, 1>>>();
  trap_unless<<<1, 1>>>(EITHER(false, true));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_pinned_on_its_launch, "fault.failed-assert", "in.expect_positive\\. CUWHY_SYNC.waited",
        "kernels CUWHY_SYNC=1") {
  idle<<<1, 1>>>();
  expect_positive<<<1, 1>>>(EITHER(0, 1));
  OBSERVE(cudaDeviceSynchronize());
}

EXAMPLE(fault_in_a_graph, "fault.null-argument", "store null") {
  int* device = device_buffer<int>(1);
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  SETUP(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  store<<<1, 1, 0, stream>>>(EITHER(nullptr, device));
  SETUP(cudaStreamEndCapture(stream, &graph));
  SETUP(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  SETUP(cudaGraphLaunch(executable, stream));
  OBSERVE(cudaStreamSynchronize(stream));
}
