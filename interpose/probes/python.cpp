#include "interpose/probes/python.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>
#include <utf8.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <climits>

#include "base/own_memory.hpp"
#include "base/split.hpp"
#include "interpose/probes/python_places.hpp"

namespace cuwhy {
namespace {

// For the versions that export no function that writes a traceback: 3.9, 3.10, 3.13 and 3.14.
struct Offsets {
  std::size_t current_frame, previous, executable, filename, name, type;
};

// Which words of _Py_DebugOffsets, the table that CPython keeps for debuggers, hold them. By major and minor version.
constexpr std::array<std::pair<unsigned long, Offsets>, 2> kOffsetWords{
    {{0x30d, {23, 29, 30, 35, 36, 45}}, {0x30e, {26, 32, 33, 40, 41, 51}}}};
constexpr std::size_t kFreeThreadedWord = 2;

// None of these functions allocates or counts a reference.
struct Interpreter {
  int (*is_running)();
  Address (*thread_state)();
  void (*dump_traceback)(int descriptor, Address thread);
  const unsigned long* version;
  const std::uint64_t* debug_offsets;
  void* code_type;
  int (*line_of)(Address frame);
  long (*text_length)(Address text);
  std::uint32_t (*character_at)(Address text, long index);
};

constinit Interpreter interpreter{};
constinit std::atomic<bool> looked = false;

void append_character(std::string& text, std::uint32_t code) {
  // Python keeps a file name's bytes that are not UTF-8 as these surrogates.
  if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) return text.push_back(static_cast<char>(code));
  utf8::unchecked::append(code, std::back_inserter(text));
}

// A traceback has \xNN, \uNNNN or \UNNNNNNNN for all but ASCII.
std::string unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::size_t kind = text.size() > 1 && text[0] == '\\' ? std::string_view("xuU").find(text[1]) : text.npos;
    const std::size_t length = kind == text.npos ? 0 : 2 + (std::size_t{2} << kind);
    const char* end = text.data() + std::min(length, text.size());
    std::uint32_t code = 0;
    if (length > 0 && length <= text.size() && std::from_chars(text.data() + 2, end, code, 16).ptr == end) {
      append_character(plain, code);
      text.remove_prefix(length);
    } else {
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

// `  File "train.py", line 14 in step`
std::optional<Site> site_in(std::string_view line) {
  constexpr std::string_view kBeforeFile = "  File \"";
  constexpr std::string_view kBeforeLine = "\", line ";
  constexpr std::string_view kBeforeFunction = " in ";
  const std::size_t file_end = line.rfind(kBeforeLine);
  const std::size_t line_end = line.find(kBeforeFunction, file_end);
  if (!line.starts_with(kBeforeFile) || line_end == line.npos) return std::nullopt;
  Site site{unescaped(line.substr(line_end + kBeforeFunction.size())),
            unescaped(line.substr(kBeforeFile.size(), file_end - kBeforeFile.size()))};
  std::from_chars(line.data() + file_end + kBeforeLine.size(), line.data() + line_end, site.line);
  return site;
}

// By the function behind faulthandler, which is made to be called without the GIL.
std::vector<Site> dumped_stack(Address thread) {
  constexpr std::size_t kPipeBytes = 64 << 10;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return {};
  interpreter.dump_traceback(ends[1], thread);
  std::string dump(kPipeBytes, '\0');
  dump.resize(std::max<ssize_t>(read(ends[0], dump.data(), dump.size()), 0));
  close(ends[0]);
  close(ends[1]);

  std::vector<Site> sites;
  // A full pipe cuts the last line short.
  for (const std::string_view line : split(std::string_view(dump).substr(0, dump.rfind('\n') + 1), '\n')) {
    if (auto site = site_in(line); site && sites.size() < kMostPythonFrames) sites.push_back(std::move(*site));
  }
  return sites;
}

std::string text_of(Address text) {
  std::string utf8;
  const long length = text ? std::min<long>(interpreter.text_length(text), PATH_MAX) : 0;
  for (long index = 0; index < length; ++index) append_character(utf8, interpreter.character_at(text, index));
  return utf8;
}

std::vector<Site> walked_stack(Address thread, const Offsets& offsets) {
  constexpr Address kTagBits = 3;
  const auto member = [](Address object, std::size_t offset) {
    Address value = 0;
    return read_memory(object + offset, &value, sizeof value) ? value : 0;
  };
  std::vector<Site> sites;
  Address frame = member(thread, offsets.current_frame);
  // The frames between C and Python hold no code, and can be every other one.
  for (std::size_t steps = 0; frame && steps < 2 * kMostPythonFrames && sites.size() < kMostPythonFrames; ++steps) {
    const Address code = member(frame, offsets.executable) & ~kTagBits;
    if (member(code, offsets.type) == reinterpret_cast<Address>(interpreter.code_type)) {
      sites.push_back(
          {text_of(member(code, offsets.name)), text_of(member(code, offsets.filename)), interpreter.line_of(frame)});
    }
    frame = member(frame, offsets.previous);
  }
  return sites;
}

std::optional<Offsets> offsets_to_walk() {
  const Interpreter& python = interpreter;
  if (!python.code_type || !python.line_of || !python.text_length || !python.character_at) return std::nullopt;
  // Py_Version came with 3.11.
  if (!python.version) {
    const FrameLayout* layout = python_layout;
    if (!layout) return std::nullopt;
    return Offsets{layout->top,    layout->previous, layout->code, layout->file, layout->file + sizeof(Address),
                   sizeof(Address)};
  }
  for (const auto& [version, words] : kOffsetWords) {
    const std::uint64_t* table = python.debug_offsets;
    // With no GIL in the build, finding a line takes a lock.
    if (version != *python.version >> 16 || !table || table[kFreeThreadedWord] != 0) continue;
    return Offsets{table[words.current_frame], table[words.previous], table[words.executable],
                   table[words.filename],      table[words.name],     table[words.type]};
  }
  return std::nullopt;
}

}  // namespace

void find_python() {
  if (looked.exchange(true)) return;
  const auto look_up = []<class Pointer>(Pointer& entry, const char* name) {
    if (!entry) entry = reinterpret_cast<Pointer>(dlsym(RTLD_DEFAULT, name));
  };
  look_up(interpreter.thread_state, "PyGILState_GetThisThreadState");
  if (interpreter.thread_state) {
    look_up(interpreter.dump_traceback, "PyUnstable_DumpTraceback");
    look_up(interpreter.dump_traceback, "_Py_DumpTraceback");
    look_up(interpreter.version, "Py_Version");
    look_up(interpreter.debug_offsets, "_PyRuntime");
    look_up(interpreter.code_type, "PyCode_Type");
    look_up(interpreter.line_of, interpreter.version ? "PyUnstable_InterpreterFrame_GetLine" : "PyFrame_GetLineNumber");
    look_up(interpreter.text_length, "PyUnicode_GetLength");
    look_up(interpreter.character_at, "PyUnicode_ReadChar");
    look_up(interpreter.is_running, "Py_IsInitialized");
    learn_python_layout();
  }
  dlerror();  // The program must not find our message there.
}

Address python_thread() {
  // Once it starts to shut down, it frees the states of the threads that still run.
  return interpreter.is_running && interpreter.is_running() ? interpreter.thread_state() : 0;
}

std::optional<std::vector<Site>> python_stack() {
  const Address thread = python_thread();
  if (!thread) return std::nullopt;
  const std::optional<Offsets> offsets = offsets_to_walk();
  if (!interpreter.dump_traceback && !offsets) return std::nullopt;
  std::vector<Site> sites = interpreter.dump_traceback ? dumped_stack(thread) : walked_stack(thread, *offsets);
  // The interpreter's own frames, such as the one under a constructor, have no line and would pass for the user's.
  std::erase_if(sites, [](const Site& site) { return site.line <= 0; });
  return sites;
}

}  // namespace cuwhy
