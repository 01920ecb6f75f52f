#include "interpose/sought_libraries.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"
#include "interpose/aside.hpp"
#include "interpose/binding/loaded_object.hpp"
#include "machine/libraries.hpp"

// The real dlopen knows its caller by the return address, and takes that one's RPATH. So this one only jumps to it.
asm(R"(
  .pushsection .text
  .globl cuwhy_dlopen
  .type cuwhy_dlopen, @function
  .symver cuwhy_dlopen, dlopen@GLIBC_2.2.5
  .symver cuwhy_dlopen, dlopen@GLIBC_2.34
cuwhy_dlopen:
  .cfi_startproc
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, 0(%rsp)
  mov %rsi, 8(%rsp)
  call cuwhy_before_dlopen
  mov 0(%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size cuwhy_dlopen, . - cuwhy_dlopen
  .popsection
)");

namespace cuwhy {
namespace {

// The stems that were sought and are not loaded yet. There are fewer stems than places.
constinit std::array<std::atomic<const char*>, 32> awaited{};

// The hash of the path or the soname that this thread has asked for, until that is loaded.
__thread std::size_t awaited_path __attribute__((tls_model("initial-exec"))) = 0;

std::size_t hash_of(std::string_view path) { return std::hash<std::string_view>()(path); }

void tell(char mark, std::string_view name) {
  const char* path = std::getenv("CUWHY_SOUGHT_LIBRARIES");
  if (!path) return;
  const Descriptor file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file) write_all(file.number(), fmt::format("{} {} {}\n", getpid(), mark, name));
}

// `name` is a stem, or a soname.
bool is_loaded(std::string_view name) {
  bool loaded = false;
  for_each_loaded_object([&](const LoadedObject& object) {
    loaded =
        loaded || cuda_stem_of(object.name) == name || cuda_stem_of(object.soname()) == name || object.soname() == name;
  });
  return loaded;
}

void note_sought(std::string_view stem, std::string_view name) {
  if (name.find('\n') != std::string_view::npos) return;
  // A framework may have one version loaded, and a package beside it want another.
  if (is_loaded(stem)) {
    if (name.ends_with(".so") || name.find('/') != std::string_view::npos || is_loaded(name)) return tell('+', stem);
    awaited_path = hash_of(name);
    return tell('?', name);
  }
  for (auto& place : awaited) {
    if (const char* held = nullptr; place.compare_exchange_strong(held, stem.data()) || held == stem.data()) break;
  }
  tell('?', name);
}

// It may fail for want of one of CUDA's, unless the process has that already.
void note_path(std::string_view path) {
  bool loaded = false;
  std::string held;
  for_each_loaded_object([&](const LoadedObject& object) {
    loaded = loaded || object.name == path;
    if (!cuda_stem_of(object.name).empty()) held.append(object.soname()) += ':';
  });
  if (loaded || path.find('\n') != std::string_view::npos) return;
  awaited_path = hash_of(path);
  tell('>', fmt::format("{} {}", held, path));
}

}  // namespace

bool awaits_libraries() {
  return awaited_path || std::ranges::any_of(awaited, [](const auto& stem) { return stem != nullptr; });
}

void note_found_libraries() {
  if (awaited_path) {
    for_each_loaded_object([](const LoadedObject& object) {
      if (hash_of(object.name) != awaited_path && hash_of(object.soname()) != awaited_path) return;
      awaited_path = 0;
      tell('<', object.name);
    });
  }
  for (auto& place : awaited) {
    const char* stem = place;
    if (stem && is_loaded(stem) && place.exchange(nullptr)) tell('+', stem);
  }
}

// Gives the real one.
extern "C" [[gnu::used]] void* cuwhy_before_dlopen(const char* name, int flags) {
  static constinit std::atomic<void*> next = nullptr;
  // Another preloaded library may wrap dlsym: it would call dlopen, or find this one.
  if (!next) next = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"))(RTLD_NEXT, "dlopen");
  if (!name || (flags & RTLD_NOLOAD) != 0 || !environ || !std::getenv("CUWHY_SOUGHT_LIBRARIES")) return next;
  aside([&] {
    if (const std::string_view stem = cuda_stem_of(name); !stem.empty()) note_sought(stem, name);
    if (*name == '/') note_path(name);
  });
  return next;
}

}  // namespace cuwhy
