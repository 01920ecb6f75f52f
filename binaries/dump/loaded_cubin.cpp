#include "binaries/dump/loaded_cubin.hpp"

#include "base/text.hpp"
#include "binaries/dump/line_table.hpp"

namespace cuwhy {
namespace {

// A function that is not inlined lies in its kernel's section, as $KERNEL$FUNCTION. The linker numbers its copies, as
// FUNCTION$N.
std::string_view source_name(std::string_view symbol) {
  return symbol.starts_with('$') ? symbol.substr(symbol.rfind('$') + 1) : symbol.substr(0, symbol.find('$'));
}

}  // namespace

std::optional<LoadedCode> LoadedCode::at(Address address, std::span<const DumpedModule> modules, int architecture) {
  for (const DumpedModule& module : modules) {
    try {
      ElfFile cubin(module.loaded);
      for (std::size_t index = 0; index < cubin.sections().size(); ++index) {
        const Elf64_Shdr& header = cubin.sections()[index].header;
        if ((header.sh_flags & SHF_EXECINSTR) && header.sh_addr && address - header.sh_addr < header.sh_size)
          return LoadedCode(module, std::move(cubin), index, address, architecture);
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
  std::vector<Site> sites = lines_at(module_.loaded, address_);
  if (sites.empty()) sites.push_back({.function_offset = function ? address_ - function->st_value : 0});
  if (function) sites.back().function = source_name(symbols.name(*function));
  return sites;
}

std::optional<std::string_view> LoadedCode::relocated_to(const Literal& literal) const {
  const SymbolTable symbols = cubin_.symbols(SHT_SYMTAB);
  const std::string name = literal.bank ? fmt::format(".nv.constant{}", *literal.bank) : std::string(section().name);
  for (const auto& [prefix, size] : {std::pair(".rel", sizeof(Elf64_Rel)), std::pair(".rela", sizeof(Elf64_Rela))}) {
    const Section* table = cubin_.section(prefix + name);
    const Bytes entries = table ? cubin_.contents(*table) : Bytes();
    for (std::size_t at = 0; at + size <= entries.size(); at += size) {
      Elf64_Rela entry{};
      std::memcpy(&entry, &entries[at], size);
      if (entry.r_offset == literal.offset && entry.r_addend == 0)
        return symbols.name(symbols[ELF64_R_SYM(entry.r_info)]);
    }
  }
  return std::nullopt;
}

std::optional<std::string> LoadedCode::text_in(unsigned number) const {
  constexpr std::size_t kLongest = 4096;
  const std::optional<Literal> literal = machine_code().literal_in(number, offset());
  const std::optional<std::string_view> symbol = literal ? relocated_to(*literal) : std::nullopt;
  if (!symbol || module_.original.empty()) return std::nullopt;
  // Loading gives each variable an address in place of its offset, so only the original still leads to its bytes.
  const auto values = initial_values_in(ElfFile(module_.original));
  const auto value = values.find(std::string(*symbol));
  if (value == values.end()) return std::nullopt;
  return std::string(value->second.begin(), std::ranges::find(value->second, 0)).substr(0, kLongest);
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
