// libFuzzer targets for everything that cuwhy reads; `--reader=NAME` picks one. A reader may refuse its input with an
// InputError. Anything else, be it a crash, another exception, a hang or a huge allocation, is a fault.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <sstream>

#include "binaries/code_image.hpp"
#include "binaries/dump/fault.hpp"
#include "binaries/fat_binary.hpp"
#include "binaries/inspection.hpp"
#include "binaries/prologue.hpp"
#include "binaries/runtimes.hpp"
#include "investigation/located_fault.hpp"
#include "investigation/suppressions/suppressions.hpp"
#include "investigation/trace/reader.hpp"
#include "kernels/program.hpp"
#include "reports/json/report.hpp"
#include "reports/writers/formats.hpp"
#include "reports/writers/terminal.hpp"
#include "simulator/profiles/formats.hpp"

namespace cuwhy {
namespace {

// What was read must also be written, and what was written must be read again.
template <class Action>
void must_succeed(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    std::fprintf(stderr, "refused its own output: %s\n", error.what());
    std::abort();
  }
}

void write_in_every_format(const Report& report) {
  static const SourceTree sources;
  must_succeed([&] {
    parse_report(report_json(report));
    report_text(report, {});
    report_sarif(report, sources);
    report_junit(report, sources);
    report_html(report, sources);
  });
}

void read_elf(Bytes bytes) {
  const ElfFile file(bytes);
  Decoder decoder;
  for (const auto& runtime : find_runtimes(file, decoder)) {
    for (const auto& entry : runtime.entries) {
      const auto prologue = movable_prologue(file.from_address(entry.address), entry.size, entry.address, decoder);
      if (!prologue.empty()) trampoline(prologue, entry.address - 4096);
    }
  }
  fit_on(inspect(bytes, true), 90);
}

void read_fat_binary(Bytes bytes) {
  const Bytes linked[] = {bytes, bytes};
  read_gpu_code(linked);
  read_kernels(linked, 90);
  read_initial_values(linked, 90);
  inspect(bytes, true);
}

void read_image(Bytes bytes) { CodeImage(bytes).fact(); }

void read_dump(Bytes bytes) {
  const DumpedFault fault = fault_in_dump(bytes);
  // Its own launch, and memory behind its first argument.
  Aftermath aftermath{
      .launches = {{.kernel = fault.launch.kernel, .grid = fault.launch.grid, .block = fault.launch.block}}};
  if (!fault.launch.arguments.empty() && fault.launch.arguments.front().size() >= sizeof(Address)) {
    aftermath.memory = {
        {.start = read_at<Address>(fault.launch.arguments.front(), 0, ""), .size = 4000, .made = Origin{}}};
  }
  FactLog facts;
  write_in_every_format({.failures = {describe_located(fault, aftermath, facts)}});
}

void read_ptx_text(Bytes bytes) {
  const auto module = std::make_shared<const kernels::Module>(std::vector{std::string(as_text(bytes))});
  for (std::uint32_t index = 0; index < module->functions.size(); ++index) {
    if (module->functions[index].is_kernel) kernels::compile(module, index);
  }
}

void read_trace(Bytes bytes) {
  std::istringstream trace{std::string(as_text(bytes))};
  write_in_every_format(replay_trace(trace));
}

void read_report(Bytes bytes) { write_in_every_format(parse_report(as_text(bytes))); }

void read_profile(Bytes bytes) {
  std::string text(as_text(bytes));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fmemopen(text.data(), text.size(), "r"), std::fclose);
  if (!file) return;
  const auto profiles = read_profiles(file.get(), "input");
  must_succeed([&] { parse_profile_json(profile_json(profiles)); });
}

void read_suppressions(Bytes bytes) {
  Suppressions::from_text(as_text(bytes), "input").match({.api = "cudaMalloc", .site = {.function = "main"}});
}

void (*chosen_reader)(Bytes) = nullptr;

}  // namespace
}  // namespace cuwhy

#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using namespace cuwhy;
  const std::map<std::string_view, void (*)(Bytes)> readers = {
      {"--reader=elf", read_elf},         {"--reader=fat-binary", read_fat_binary},
      {"--reader=trace", read_trace},     {"--reader=report", read_report},
      {"--reader=profile", read_profile}, {"--reader=suppressions", read_suppressions},
      {"--reader=ptx", read_ptx_text},    {"--reader=image", read_image},
      {"--reader=dump", read_dump}};
  for (const char* argument : std::span(*arguments, *count)) {
    if (readers.contains(argument)) chosen_reader = readers.at(argument);
  }
  if (chosen_reader) return 0;
  for (const auto& reader : readers) std::fprintf(stderr, "give %s\n", reader.first.data());
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
  try {
    cuwhy::chosen_reader({data, size});
  } catch (const cuwhy::InputError&) {
    return 0;
  }
  return 0;
}

#pragma GCC visibility pop
