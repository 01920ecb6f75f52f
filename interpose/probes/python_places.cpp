#include "interpose/probes/python_places.hpp"

#include <dlfcn.h>

#include "base/own_memory.hpp"
#include "interpose/aside.hpp"
#include "interpose/probes/python.hpp"
#include "interpose/session.hpp"
#include "interpose/thread_record.hpp"
#include "investigation/hashing.hpp"

namespace cuwhy {

constinit std::atomic<const FrameLayout*> python_layout = nullptr;

namespace {

constexpr auto kLayouts = std::to_array<FrameLayout>({
    {"3.8.", 24, {}, 24, 32, 104, 104, 40},
    {"3.9.", 24, {}, 24, 32, 104, 104, 40},
    {"3.10.", 24, {}, 24, 32, 96, 104, 40},
    {"3.11.", 56, 8, 48, 32, 56, 112, 72},
    {"3.12.", 56, 0, 8, 0, 56, 112, 68},
    {"3.13.", 72, {}, 8, 0, 56, 112, 68},
    {"3.14.", 72, {}, 8, 0, 56, 112, 68},
    {"3.15.", 72, {}, 8, 0, 56, 112, 68},
});

constinit Address code_type = 0;
constinit std::atomic<bool> layout_fits = false;

// Gives 0 where there is no frame.
template <class Read>
std::uint64_t fingerprint(const FrameLayout& layout, Address thread, Read word_at) {
  constexpr Address kTagBits = 3;
  constexpr std::size_t kTypeOffset = 8;
  // The frames between C and Python hold no code, and can be every other one.
  constexpr std::size_t kMostSteps = 2 * kMostPythonFrames;
  Address frame = word_at(thread + layout.top);
  if (frame && layout.nested) frame = word_at(frame + *layout.nested);
  std::uint64_t hash = 0;
  for (std::size_t step = 0; frame && step < kMostSteps; ++step, frame = word_at(frame + layout.previous)) {
    const Address code = word_at(frame + layout.code) & ~kTagBits;
    if (!code || word_at(code + kTypeOffset) != code_type) continue;
    const auto low = [&](Address at) -> std::uint64_t { return static_cast<std::uint32_t>(word_at(at)); };
    hash = mixed(mixed(mixed(hash, code), word_at(code + layout.file)),
                 low(code + layout.first_line) << 32 | low(frame + layout.instruction));
  }
  return hash;
}

// A build for debugging, or with no GIL, has other offsets, and no code is found by these.
bool fits(const FrameLayout& layout, Address thread) {
  const auto safe_word = [](Address at) {
    Address word = 0;
    return read_memory(at, &word, sizeof word) ? word : 0;
  };
  if (!layout_fits) layout_fits = fingerprint(layout, thread, safe_word) != 0;
  return layout_fits;
}

}  // namespace

void learn_python_layout() {
  const auto version = reinterpret_cast<const char* (*)()>(dlsym(RTLD_DEFAULT, "Py_GetVersion"));
  code_type = reinterpret_cast<Address>(dlsym(RTLD_DEFAULT, "PyCode_Type"));
  const bool is_unusual = dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") || dlsym(RTLD_DEFAULT, "_Py_RefTotal");
  for (const FrameLayout& layout : kLayouts) {
    if (version && !is_unusual && std::string_view(version()).starts_with(layout.version)) python_layout = &layout;
  }
}

void add_python_place_slowly(Stack& stack) {
  const FrameLayout& layout = *python_layout;
  const Address thread = python_thread();
  if (!thread || (stack.depth && is_python_place(stack.frames().back())) || !fits(layout, thread)) return;
  const std::uint64_t hash = fingerprint(layout, thread, [](Address at) {
    Address word = 0;
    std::memcpy(&word, reinterpret_cast<const void*>(at), sizeof word);
    return word;
  });
  if (!hash) return;
  const Address place = python_place_of(hash);
  auto& told = this_thread->python_places;
  if (std::exchange(told[place % told.size()], place) != place) aside([&] { session().keep_python_place(place); });
  stack.depth = std::min<std::uint32_t>(stack.depth + 1, Stack::kDepth);
  stack.addresses[stack.depth - 1] = place;
}

}  // namespace cuwhy
