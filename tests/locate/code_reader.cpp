// code_reader CUBIN ARCHITECTURE: a line for each access that MachineCode knows, with the section, the offset, the
// action, the bytes, the address, and the last offset at which a thread keeps that address. Register N holds 4096 * (N
// + 1).
#include <iostream>

#include "base/text.hpp"
#include "binaries/dump/machine_code.hpp"
#include "binaries/elf_file.hpp"
#include "binaries/mapped_file.hpp"

namespace cuwhy {
namespace {

template <std::size_t kCount>
Bytes bytes_of(const std::array<std::uint32_t, kCount>& words) {
  return {reinterpret_cast<const unsigned char*>(words.data()), sizeof words};
}

void print_accesses(std::string_view section, Bytes bytes, int architecture) {
  std::array<std::uint32_t, 255> values{};
  for (std::uint32_t number = 0; number < values.size(); ++number) values[number] = 4096 * (number + 1);
  const std::array<std::uint32_t, 7> set{1, 1, 1, 1, 1, 1, 1}, clear{};
  const MachineCode code(bytes, architecture);
  for (std::uint64_t at = 0; at < bytes.size(); at += kInstructionBytes) {
    const auto access = code.access_at(at);
    if (!access) continue;
    const auto when_set = code.address_at(at, {bytes_of(values), bytes_of(values), bytes_of(set)});
    const auto when_clear = code.address_at(at, {bytes_of(values), bytes_of(values), bytes_of(clear)});
    std::uint64_t last = at;
    while (code.keeps_address(at, last + kInstructionBytes)) last += kInstructionBytes;
    const auto shown = [](std::optional<Address> address) { return address ? hex(*address) : "-"; };
    std::cout << fmt::format("{} {} {} {} {} {} {}\n", section, at, static_cast<int>(access->action), access->bytes,
                             shown(when_set), shown(when_clear), last);
  }
}

}  // namespace
}  // namespace cuwhy

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const cuwhy::MappedFile file(argv[1]);
  const cuwhy::ElfFile cubin(file.bytes());
  for (const cuwhy::Section& section : cubin.sections()) {
    if (section.name.starts_with(".text."))
      cuwhy::print_accesses(section.name, cubin.contents(section), std::stoi(argv[2]));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
