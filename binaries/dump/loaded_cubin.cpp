#include "binaries/dump/loaded_cubin.hpp"

#include "base/text.hpp"
#include "binaries/dump/line_table.hpp"

namespace cuwhy {
namespace {

// A function that is not inlined lies in its kernel's section, as $KERNEL$FUNCTION.
std::string_view without_kernel(std::string_view symbol) {
  return symbol.starts_with('$') ? symbol.substr(symbol.rfind('$') + 1) : symbol;
}

}  // namespace

std::optional<LoadedCode> LoadedCode::at(Address address, std::span<const Bytes> cubins, int architecture) {
  for (const Bytes bytes : cubins) {
    try {
      ElfFile cubin(bytes);
      for (std::size_t index = 0; index < cubin.sections().size(); ++index) {
        const Elf64_Shdr& header = cubin.sections()[index].header;
        if ((header.sh_flags & SHF_EXECINSTR) && header.sh_addr && address - header.sh_addr < header.sh_size)
          return LoadedCode(bytes, std::move(cubin), index, address, architecture);
      }
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

std::vector<Site> LoadedCode::frames() const {
  const SymbolTable symbols = cubin_.symbols(SHT_SYMTAB);
  std::optional<Elf64_Sym> function;
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const Elf64_Sym symbol = symbols[index];
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || address_ - symbol.st_value >= symbol.st_size) continue;
    if (!function || symbol.st_size < function->st_size) function = symbol;
  }
  std::vector<Site> sites = lines_at(bytes_, address_);
  if (sites.empty()) sites.push_back({.function_offset = function ? address_ - function->st_value : 0});
  if (function) sites.back().function = without_kernel(symbols.name(*function));
  return sites;
}

std::optional<Address> LoadedCode::relocated_to(const Literal& literal) const {
  const std::string name = literal.bank ? fmt::format(".nv.constant{}", *literal.bank) : std::string(section().name);
  for (const auto& [prefix, size] : {std::pair(".rel", sizeof(Elf64_Rel)), std::pair(".rela", sizeof(Elf64_Rela))}) {
    const Section* table = cubin_.section(prefix + name);
    const Bytes entries = table ? cubin_.contents(*table) : Bytes();
    for (std::size_t at = 0; at + size <= entries.size(); at += size) {
      Elf64_Rela entry{};
      std::memcpy(&entry, &entries[at], size);
      if (entry.r_offset == literal.offset)
        return cubin_.symbols(SHT_SYMTAB)[ELF64_R_SYM(entry.r_info)].st_value + entry.r_addend;
    }
  }
  return std::nullopt;
}

std::optional<std::string> LoadedCode::text_in(unsigned number) const {
  constexpr std::size_t kLongest = 4096;
  const std::optional<Literal> literal = machine_code().literal_in(number, offset());
  const std::optional<Address> address = literal ? relocated_to(*literal) : std::nullopt;
  const Section* data = cubin_.section(".nv.global.init");
  if (!address || !data || *address - data->header.sh_addr >= data->header.sh_size) return std::nullopt;
  return std::string(string_at(cubin_.contents(*data), *address - data->header.sh_addr).substr(0, kLongest));
}

std::vector<MemoryObject> LoadedCode::variables() const {
  const SymbolTable symbols = cubin_.symbols(SHT_SYMTAB);
  std::vector<MemoryObject> found;
  ReadingLimit limit(cubin_.size());
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const Elf64_Sym symbol = symbols[index];
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx >= cubin_.sections().size()) continue;
    if (!cubin_.sections()[symbol.st_shndx].name.starts_with(".nv.global")) continue;
    found.push_back({MemoryObject::Kind::Variable, symbol.st_value, symbol.st_size,
                     std::string(limit.counted(symbols.name(symbol)))});
  }
  return found;
}

}  // namespace cuwhy
