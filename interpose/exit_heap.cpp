#include "interpose/exit_heap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>

extern "C" {
void* __real_malloc(std::size_t bytes);
void* __real_calloc(std::size_t count, std::size_t bytes);
void* __real_realloc(void* block, std::size_t bytes);
void* __real_aligned_alloc(std::size_t alignment, std::size_t bytes);
void __real_free(void* block);
[[gnu::weak, gnu::visibility("default")]] void __lsan_register_root_region(const void* start, std::size_t bytes);
}

namespace cuwhy {
namespace {

struct alignas(std::max_align_t) Header {
  std::size_t bytes;
};

constexpr std::size_t kHeapBytes = 64 << 20;
constexpr std::size_t kHeapUnits = kHeapBytes / sizeof(Header);

constinit std::atomic<Header*> heap = nullptr;
constinit std::atomic<std::size_t> units_used = 0;

// Zeroed. Null while the program's heap is to be used.
void* own_block(std::size_t bytes) {
  Header* start = heap.load(std::memory_order_acquire);
  if (!start || bytes > kHeapBytes) return nullptr;
  const std::size_t units = 2 + bytes / sizeof(Header);
  const std::size_t first = units_used.fetch_add(units, std::memory_order_relaxed);
  if (first + units > kHeapUnits) return nullptr;
  start[first].bytes = bytes;
  return &start[first + 1];
}

bool is_own(const void* block) {
  const Header* start = heap.load(std::memory_order_acquire);
  return start && block >= start && block < start + kHeapUnits;
}

}  // namespace

void leave_programs_heap() {
  if (heap) return;
  void* start = mmap(nullptr, kHeapBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return;
  if (Header* none = nullptr; !heap.compare_exchange_strong(none, static_cast<Header*>(start))) {
    munmap(start, kHeapBytes);
  } else if (__lsan_register_root_region) {
    // It will hold the only pointers to some older blocks.
    __lsan_register_root_region(start, kHeapBytes);
  }
}

}  // namespace cuwhy

// The linker sends this library's own calls here, with those of its copy of libstdc++.
extern "C" {

void* __wrap_malloc(std::size_t bytes) {
  void* block = cuwhy::own_block(bytes);
  return block ? block : __real_malloc(bytes);
}

void* __wrap_calloc(std::size_t count, std::size_t bytes) {
  std::size_t total = 0;
  void* block = __builtin_mul_overflow(count, bytes, &total) ? nullptr : cuwhy::own_block(total);
  return block ? block : __real_calloc(count, bytes);
}

void* __wrap_realloc(void* block, std::size_t bytes) {
  if (!block) return __wrap_malloc(bytes);
  if (!cuwhy::is_own(block)) return __real_realloc(block, bytes);
  void* moved = __wrap_malloc(bytes);
  if (moved) std::memcpy(moved, block, std::min(bytes, static_cast<cuwhy::Header*>(block)[-1].bytes));
  return moved;
}

// For `new`, so the block is never resized, and needs no header.
void* __wrap_aligned_alloc(std::size_t alignment, std::size_t bytes) {
  std::size_t room = bytes + alignment;
  void* block = cuwhy::own_block(room);
  return block ? std::align(alignment, bytes, block, room) : __real_aligned_alloc(alignment, bytes);
}

void __wrap_free(void* block) {
  if (!cuwhy::is_own(block)) __real_free(block);
}
}
