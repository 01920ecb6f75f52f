#include "cli/inputs.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <new>
#include <set>

#include "base/input_error.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "investigation/merge.hpp"
#include "reports/json/report.hpp"
#include "reports/programs.hpp"
#include "reports/wording.hpp"

namespace cuwhy {
namespace {

// A file or a pipe, whose first bytes can be looked at before it is read.
class Input : public std::streambuf {
 public:
  explicit Input(const std::string& path)
      : descriptor_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY)) {
    if (descriptor_ < 0) throw InputError(std::strerror(errno));
    fstat(descriptor_, &status_);
  }
  ~Input() override { close(descriptor_); }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  // 0 for a pipe.
  std::uint64_t size() const { return S_ISREG(status_.st_mode) ? status_.st_size : 0; }

  std::string_view peek() {
    sgetc();
    return {gptr(), egptr()};
  }

  std::string_view take() {
    const std::string_view block = peek();
    setg(eback(), egptr(), egptr());
    return block;
  }

 private:
  int_type underflow() override {
    ssize_t count = 0;
    do {
      count = read(descriptor_, block_.data(), block_.size());
    } while (count < 0 && errno == EINTR);
    if (count < 0) throw InputError(errno == EISDIR ? "it is a folder" : std::strerror(errno));
    setg(block_.data(), block_.data(), block_.data() + count);
    return count ? traits_type::to_int_type(block_[0]) : traits_type::eof();
  }

  int descriptor_;
  struct stat status_ {};
  std::array<char, 1 << 16> block_{};
};

void refuse_other_encodings(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kPackers{
      {{"\x1f\x8b", "gzip"}, {"\xfd\x37zXZ", "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"BZh", "bzip2"}}};
  for (const auto& [magic, tool] : kPackers) {
    if (start.starts_with(magic)) {
      throw InputError(fmt::format("it is compressed; pipe `{} -dc` into cuwhy, and name the file as -", tool));
    }
  }
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    throw InputError("it is UTF-16; save it as UTF-8");
}

// Worded beforehand, while there is memory for it.
std::string activity;

template <class Read>
Report reading(const std::string& path, Read read) {
  const std::string name = path == "-" ? "standard input" : path;
  try {
    activity = " while reading " + printable(name);
    Input input(path);
    refuse_other_encodings(input.peek());
    Report report = read(input);
    activity.clear();
    return report;
  } catch (const InputError& error) {
    activity.clear();
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

class ProgressLine {
 public:
  ProgressLine(bool wanted, std::uint64_t total) : shown_(wanted && isatty(STDERR_FILENO)), total_(total) {}
  ~ProgressLine() {
    if (drawn_) std::fputs("\r\x1b[K", stderr);
  }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void update(std::uint64_t bytes) {
    const auto now = std::chrono::steady_clock::now();
    if (!shown_ || now < next_) return;
    next_ = now + std::chrono::milliseconds(100);
    drawn_ = true;
    const std::string share = total_ ? fmt::format(" ({}%)", std::min(bytes, total_) * 100 / total_) : "";
    std::fputs(fmt::format("\rcuwhy: read {} MiB of the trace{}", bytes >> 20, share).c_str(), stderr);
  }

 private:
  bool shown_;
  bool drawn_ = false;
  std::uint64_t total_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace

Report load_report(const std::string& path) {
  return reading(path, [](Input& input) {
    // A trace is told from its first line, however long it is.
    const std::string_view start = input.peek();
    if (start.substr(0, start.find('\n')).find("\"cuwhy-trace/") != std::string_view::npos) {
      throw InputError("it is a trace, not a report: give it to `cuwhy analyze`");
    }
    std::string text;
    if (input.size() <= kLargestReport) text.reserve(input.size());
    for (std::string_view block = input.take(); !block.empty(); block = input.take()) {
      if (std::max<std::uint64_t>(input.size(), text.size() + block.size()) > kLargestReport) {
        throw InputError(fmt::format("it is larger than a report may be, {}", bytes_text(kLargestReport)));
      }
      text += block;
    }
    Report report = parse_report(text);
    index_runs(report);
    return report;
  });
}

Report load_reports(const std::vector<std::string>& paths) {
  if (paths.size() == 1) return load_report(paths.front());
  Merger merger;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& path : paths) {
    // Patterns that overlap name a file twice.
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && !seen.emplace(status.st_dev, status.st_ino).second) continue;
    merger.add(load_report(path));
  }
  return std::move(merger).finish();
}

Report load_trace(const std::string& path, bool with_progress, ReplayOptions options) {
  return reading(path, [&](Input& input) {
    constexpr std::size_t kHead = 64;
    if (input.peek().substr(0, kHead).find(kReportFormat) != std::string_view::npos) {
      throw InputError("it is a report, not a trace: give it to `cuwhy show`");
    }
    ProgressLine progress(with_progress, input.size());
    std::istream stream(&input);
    options.progress = [&](std::uint64_t bytes) { progress.update(bytes); };
    return replay_trace(stream, options);
  });
}

void exit_when_out_of_memory() {
  std::set_new_handler([] {
    std::fprintf(stderr, "cuwhy: out of memory%s; is `ulimit -v` too low?\n", activity.c_str());
    _exit(kOwnErrorStatus);
  });
}

}  // namespace cuwhy
