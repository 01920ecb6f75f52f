#include <algorithm>
#include <map>

#include "binaries/pointers.hpp"
#include "binaries/stripped_runtime.hpp"

namespace cuwhy {
namespace {

// A runtime has over 200 named functions in a row, so sampling finds them without reading all of a large program.
constexpr std::size_t kSamplingStep = 64;
constexpr std::size_t kLongestBreak = 16;
constexpr std::size_t kLongestFunction = 8192;
constexpr std::size_t kLongestName = 96;

constexpr unsigned char kLoadAddress = 0x8d;

// mov, and the movq, movhps and movlps with which the compiler fills two fields at once.
bool loads_pointer(unsigned char opcode) {
  return opcode == 0x8b || opcode == 0x7e || opcode == 0x16 || opcode == 0x12;
}

class NameReader {
 public:
  explicit NameReader(const ElfFile& file) : file_(file), pointers_(file) {}

  // Empty unless it refers to exactly one. Any bytes that look like an operand relative to rip are followed: those
  // that are none do not happen to lead to a name.
  std::string_view name_in(const FunctionCode& function) {
    if (function.bytes.size() > kLongestFunction) return {};
    const unsigned char* code = function.bytes.data();
    std::string_view found;
    for (std::size_t at = 2, size = function.bytes.size(); at + 4 <= size; ++at) {
      if ((code[at - 1] & 0xc7) != 0x05) continue;
      const unsigned char opcode = code[at - 2];
      if (opcode != kLoadAddress && !loads_pointer(opcode)) continue;
      const std::uint64_t target = function.address + at + 4 + read_at<std::int32_t>(function.bytes, at, "code");
      const auto name = name_at(opcode == kLoadAddress ? target : pointers_.at(target));
      if (name.empty() || name == found) continue;
      if (!found.empty()) return {};
      found = name;
    }
    return found;
  }

 private:
  std::string_view name_at(std::uint64_t address) const {
    const Bytes bytes = file_.from_address(address);
    const auto text = string_at(bytes.first(std::min(bytes.size(), kLongestName)), 0);
    return looks_like_api(text) ? text : std::string_view();
  }

  const ElfFile& file_;
  Pointers pointers_;
};

void drop_repeated_names(std::vector<Entry>& entries) {
  std::map<std::string_view, int> uses;
  for (const auto& entry : entries) ++uses[entry.symbol];
  std::erase_if(entries, [&](const Entry& entry) { return uses[entry.symbol] > 1; });
}

}  // namespace

bool looks_like_api(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  if (name.size() <= 4 || !name.starts_with("cuda") || name[4] < 'A' || name[4] > 'Z') return false;
  return std::all_of(name.begin(), name.end(), [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           letter == '_';
  });
}

std::vector<NamedRun> find_named_runs(const ElfFile& file, const FunctionTable& functions) {
  NameReader reader(file);
  std::vector<NamedRun> runs;
  std::size_t searched = 0;  // the functions before this one belong to earlier runs
  for (std::size_t sample = 0; sample < functions.size(); sample += kSamplingStep) {
    if (sample < searched || reader.name_in(functions[sample]).empty()) continue;

    NamedRun run{.first = sample};
    for (std::size_t index = sample; index > searched && run.first - index < kLongestBreak; --index) {
      if (!reader.name_in(functions[index - 1]).empty()) run.first = index - 1;
    }
    searched = run.first;
    for (std::size_t index = run.first; index < functions.size() && index - searched < kLongestBreak; ++index) {
      const auto function = functions[index];
      if (const auto name = reader.name_in(function); !name.empty()) {
        run.entries.push_back({name, function.address, function.bytes.size()});
        searched = index + 1;
      }
    }
    drop_repeated_names(run.entries);
    runs.push_back(std::move(run));
  }
  return runs;
}

}  // namespace cuwhy
