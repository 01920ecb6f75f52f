// faults NAME: a kernel that faults on a real GPU. A comment marks the line of each fault, launch and allocation that
// its explanation should give.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace {

constexpr long kFar = 1L << 33;

template <class T>
T* buffer(size_t count) {
  T* pointer = nullptr;
  cudaMalloc(&pointer, count * sizeof(T));  // allocation
  cudaMemset(pointer, 0, count * sizeof(T));
  return pointer;
}

int* table_with(int place, int value) {
  int* table = buffer<int>(1024);
  cudaMemcpy(table + place, &value, sizeof value, cudaMemcpyHostToDevice);
  return table;
}

}  // namespace

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void fill(float* out, long shift) {
  out[thread_number() + shift] = 1;  // fault: fill
}

__global__ void look_up(const double* table, const int* index, double* out) {
  const int wanted = index[thread_number()];
  const double found = table[wanted];  // fault: look_up
  out[thread_number()] = found * 2;
}

__global__ void count(const int* index, unsigned* bins) {
  atomicAdd(&bins[index[thread_number()]], 1);  // fault: count
}

struct Image {
  int width, height;
  unsigned char* pixels;
};

__device__ __forceinline__ void put(Image image, long row, int column) {
  image.pixels[row * image.width + column] = 255;  // fault: put
}

__device__ __forceinline__ void mark_row(Image image, long row) {
  put(image, row, threadIdx.x);  // caller: mark_row
}

__global__ void mark(int first, Image image, long row) {
  if (threadIdx.y == first) mark_row(image, row);  // caller: mark
}

__device__ __noinline__ float element(const float* values, long index) {
  return values[index] * 3;  // fault: element
}

__global__ void call_element(float* values, long index) {
  values[threadIdx.x] = element(values, index) + 1;  // caller: call_element
}

__global__ void follow(float* const* rows) {
  rows[blockIdx.x][threadIdx.x] = 2;  // fault: follow
}

struct Table {
  float* values;
};

__global__ void follow_member(const Table* table) {
  table->values[threadIdx.x] = 2;  // fault: follow_member
}

__global__ void widen(const float4* in, float4* out) {
  out[threadIdx.x] = in[threadIdx.x];  // fault: widen
}

__global__ void stage(int* data) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = data[threadIdx.x];  // fault: stage
  __syncthreads();
  data[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void tile_up(int* data, int stride) {
  __shared__ int tile[256];
  tile[threadIdx.x * stride] = data[threadIdx.x];  // fault: tile_up
  __syncthreads();
  data[threadIdx.x] = tile[255 - threadIdx.x];
}

__global__ void check(const int* label, int classes) {
  assert(classes > 1);
  assert(label[thread_number()] < classes);  // fault: check
  assert(label[thread_number()] >= 0 && "labels count from 0");
}

__global__ void give_up(const int* flags) {
  if (flags[thread_number()]) __trap();  // fault: give_up
}

__device__ __noinline__ int descend(volatile int* out, int depth) {
  volatile int pad[32];
  pad[depth % 32] = *out;
  return depth ? descend(out, depth - 1) + pad[*out % 32] : 0;
}

__global__ void recurse(int* out, int depth) { *out = descend(out, depth); }

__global__ void dispatch(void (*step)(int*), int* out) {
  step(out);  // fault: dispatch
}

__global__ void spin(long cycles) {
  for (const long start = clock64(); clock64() - start < cycles;) {
  }
}

// Its other threads work on, so that the registers of the address are used again.
__global__ void sum_rows(const float* matrix, float* sums, long stride, int rows) {
  float sum = 0;
  for (int row = 0; row < rows; ++row) sum += matrix[row * stride + threadIdx.x];  // fault: sum_rows
  sums[threadIdx.x] = sum;
}

__global__ void spread(float* out, long stride, int rows) {
  for (int row = 0; row < rows; ++row) out[row * stride + threadIdx.x] = row;  // fault: spread
}

namespace {

void host_step(int* out) { *out = 1; }

void through_graph(bool captured) {
  float* out = buffer<float>(256);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaGraph_t graph = nullptr;
  if (captured) {
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    for (int step = 0; step < 100; ++step) fill<<<1, 256, 0, stream>>>(out, 0);
    fill<<<1, 256, 0, stream>>>(out, kFar);  // launch: captured_graph
    cudaStreamEndCapture(stream, &graph);
  } else {
    long shift = kFar;
    void* arguments[] = {&out, &shift};
    const cudaKernelNodeParams node{reinterpret_cast<void*>(fill), dim3(1), dim3(256), 0, arguments, nullptr};
    cudaGraphNode_t added = nullptr;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&added, graph, nullptr, 0, &node);  // launch: built_graph
  }
  cudaGraphExec_t runnable = nullptr;
  cudaGraphInstantiateWithFlags(&runnable, graph, 0);
  cudaGraphLaunch(runnable, stream);
}

void through_driver() {
  float* out = buffer<float>(256);
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(fill));
  long shift = kFar;
  void* arguments[] = {&out, &shift};
  cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr);  // launch: driver
}

// The host is far ahead of the GPU, and only the arguments tell the launches apart.
void among_many() {
  float* out = buffer<float>(4096);
  fill<<<1, 256>>>(out, 0);
  spin<<<1, 1>>>(200'000'000);
  for (int step = 0; step < 300; ++step) fill<<<1, 256>>>(out, step);
  fill<<<1, 256>>>(out, kFar);  // launch: among_many
  for (int step = 0; step < 600; ++step) fill<<<1, 256>>>(out, step);
}

// Nothing tells these two apart: the index that they read has changed between them.
void alike() {
  int* index = buffer<int>(1024);
  unsigned* bins = buffer<unsigned>(16);
  count<<<1, 32>>>(index, bins);
  cudaDeviceSynchronize();
  spin<<<1, 1>>>(200'000'000);
  count<<<1, 32>>>(index, bins);  // launch: alike
  cudaMemsetAsync(index, 0x7f, sizeof(int));
  count<<<1, 32>>>(index, bins);  // launch: alike_again
}

void beside_another() {
  cudaStream_t streams[2] = {};
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  float* out = buffer<float>(256);
  fill<<<1, 256>>>(out, 0);
  cudaDeviceSynchronize();
  spin<<<4, 64, 0, streams[0]>>>(2'000'000'000);
  fill<<<1, 256, 0, streams[1]>>>(out, kFar);  // launch: beside_another
}

void freed() {
  float* out = buffer<float>(1 << 22);
  cudaFree(out);             // release
  fill<<<1, 256>>>(out, 0);  // launch: freed
}

void freed_afterwards() {
  float* out = nullptr;
  cudaMallocAsync(&out, 1024, nullptr);
  fill<<<1, 256>>>(out, 0);
  spin<<<1, 1>>>(200'000'000);
  fill<<<1, 256>>>(out, kFar);  // launch: freed_afterwards
  cudaFreeAsync(out, nullptr);
}

// The one warp that stores has ended by the time that its store is refused, and so the wait succeeds.
void end_after_last_store(void (*end)()) {
  mark<<<1, dim3(32, 4)>>>(2, {64, 64, buffer<unsigned char>(4096)}, 1L << 30);  // launch: last_store
  cudaDeviceSynchronize();
  end();
}

void rows_with(float* second) {
  const std::vector<float*> rows{buffer<float>(32), second};
  float** table = buffer<float*>(2);
  cudaMemcpy(table, rows.data(), 2 * sizeof(float*), cudaMemcpyHostToDevice);
  follow<<<2, 32>>>(table);
}

void shallow_copy() {
  const Table table{static_cast<float*>(std::calloc(256, sizeof(float)))};
  auto* copy = buffer<Table>(1);
  cudaMemcpy(copy, &table, sizeof table, cudaMemcpyHostToDevice);
  follow_member<<<1, 256>>>(copy);
}

const std::map<std::string, std::function<void()>> kScenes{
    {"healthy", [] { fill<<<4, 256>>>(buffer<float>(1024), 0); }},
    {"far_store", [] { fill<<<4, 256>>>(buffer<float>(1000), kFar); }},
    {"before_start", [] { fill<<<1, 64>>>(buffer<float>(1000), -kFar); }},
    {"past_last_page", [] { fill<<<4, 256>>>(buffer<float>(1 << 24), (1 << 24) - 1000); }},
    {"null_argument", [] { fill<<<1, 64>>>(nullptr, 0); }},
    {"host_argument", [] { fill<<<1, 64>>>(static_cast<float*>(std::calloc(64, sizeof(float))), 0); }},
    {"freed", freed},
    {"freed_afterwards", freed_afterwards},
    {"bad_index", [] { look_up<<<4, 256>>>(buffer<double>(100), table_with(700, 1 << 30), buffer<double>(1024)); }},
    {"bad_bin", [] { count<<<4, 256>>>(table_with(333, 1 << 30), buffer<unsigned>(16)); }},
    {"inlined",
     [] {
       mark<<<1, dim3(32, 4)>>>(2, {64, 64, buffer<unsigned char>(4096)}, 1L << 30);
     }},
    {"called", [] { call_element<<<1, 32>>>(buffer<float>(32), kFar); }},
    {"null_in_table", [] { rows_with(nullptr); }},
    {"host_in_table", [] { rows_with(static_cast<float*>(std::calloc(32, sizeof(float)))); }},
    {"shallow_copy", shallow_copy},
    {"misaligned", [] { widen<<<1, 32>>>(reinterpret_cast<float4*>(buffer<float>(256) + 1), buffer<float4>(32)); }},
    {"no_shared", [] { stage<<<1, 512>>>(buffer<int>(512)); }},
    {"short_shared", [] { stage<<<1, 1024, 1024>>>(buffer<int>(1024)); }},
    {"shared_array", [] { tile_up<<<1, 256>>>(buffer<int>(256), 64); }},
    {"then_reset", [] { end_after_last_store([] { cudaDeviceReset(); }); }},
    {"then_quick_exit", [] { end_after_last_store([] { std::_Exit(0); }); }},
    {"healthy_reset",
     [] {
       fill<<<4, 256>>>(buffer<float>(1024), 0);
       cudaDeviceSynchronize();
       cudaDeviceReset();
     }},
    {"healthy_unawaited",
     [] {
       spin<<<132 * 2, 1024>>>(3'000'000'000);
       std::exit(0);
     }},
    {"assert", [] { check<<<4, 256>>>(table_with(645, 10), 10); }},
    {"trap", [] { give_up<<<4, 256>>>(table_with(300, 1)); }},
    {"recursion", [] { recurse<<<1, 1>>>(buffer<int>(1), 100000); }},
    {"host_function", [] { dispatch<<<1, 1>>>(host_step, buffer<int>(1)); }},
    {"loop_of_loads", [] { sum_rows<<<1, 32>>>(buffer<float>(1 << 19), buffer<float>(32), 1 << 16, 4096); }},
    {"loop_of_stores", [] { spread<<<1, 32>>>(buffer<float>(1 << 19), 1L << 30, 4096); }},
    {"captured_graph", [] { through_graph(true); }},
    {"built_graph", [] { through_graph(false); }},
    {"driver", through_driver},
    {"among_many", among_many},
    {"alike", alike},
    {"beside_another", beside_another},
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || !kScenes.count(argv[1])) {
    for (const auto& scene : kScenes) std::puts(scene.first.c_str());
    return 64;
  }
  kScenes.at(argv[1])();
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));  // wait
}
