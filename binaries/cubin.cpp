#include "binaries/cubin.hpp"

#include <algorithm>
#include <set>

#include "binaries/fat_binary_entries.hpp"

namespace cuwhy {
namespace {

constexpr unsigned char kKernelMark = 0x10;  // in a symbol's st_other
constexpr std::uint8_t kSizedFormat = 4;
constexpr std::size_t kMostParameters = 32768;
// From sm_90 on, a kernel's section of shared memory starts with the part that the driver reserves. In code
// that is compiled separately, the linker adds that part.
constexpr int kFirstWithReservedShared = 90;
constexpr std::uint64_t kReservedShared = 1024;

enum class Attribute : std::uint8_t {
  MaxThreads = 0x05,
  RequiredThreads = 0x10,
  FrameSize = 0x11,
  Parameter = 0x17,
  Registers = 0x2f,
  ClusterSize = 0x3d,
  ExplicitCluster = 0x3e,
  MaxClusterBlocks = 0x3f,
  LargeParameter = 0x45,
  BlocksAreClusters = 0x5b,
};

struct AttributeHeader {
  std::uint8_t format;
  Attribute attribute;
  std::uint16_t size;  // in the other formats, the value itself
};

using SectionsByName = std::map<std::string_view, const Section*>;

template <class Visit>
void for_each_attribute(Bytes info, Visit visit) {
  constexpr const char* kWhat = "a kernel's attribute";
  for (std::size_t offset = 0; offset < info.size();) {
    const auto header = read_at<AttributeHeader>(info, offset, kWhat);
    offset += sizeof header;
    const std::size_t size = header.format == kSizedFormat ? header.size : 0;
    visit(header.attribute, slice(info, offset, size, kWhat));
    offset += size;
  }
}

std::uint32_t word(Bytes value, std::size_t index) {
  return read_at<std::uint32_t>(value, index * 4, "a kernel's attribute");
}

std::array<std::uint32_t, 3> sides_in(Bytes value) { return {word(value, 0), word(value, 1), word(value, 2)}; }

bool is_kernel(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kKernelMark) && symbol.st_shndx != SHN_UNDEF;
}

bool is_variable(const Elf64_Sym& symbol) {
  const int type = ELF64_ST_TYPE(symbol.st_info);
  // Before linking, variables have a type of NVIDIA's own.
  return (type == STT_OBJECT || type == STT_LOPROC) && symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0;
}

void set_parameter(KernelResources& kernel, Bytes value, std::uint32_t size) {
  const std::size_t ordinal = word(value, 1) & 0xffff;
  if (ordinal >= kMostParameters) throw InputError("a kernel has an impossible number of parameters");
  if (ordinal >= kernel.parameter_sizes.size()) kernel.parameter_sizes.resize(ordinal + 1);
  kernel.parameter_offsets.resize(kernel.parameter_sizes.size());
  kernel.parameter_sizes[ordinal] = static_cast<int>(size);
  kernel.parameter_offsets[ordinal] = static_cast<int>(word(value, 1) >> 16);
}

void read_own_attributes(Bytes info, KernelResources& kernel) {
  for_each_attribute(info, [&](Attribute attribute, Bytes value) {
    if (attribute == Attribute::MaxThreads) {
      kernel.max_threads = threads_in(sides_in(value));
    } else if (attribute == Attribute::RequiredThreads) {
      kernel.required_block = sides_in(value);
    } else if (attribute == Attribute::ClusterSize) {
      kernel.required_cluster = sides_in(value);
    } else if (attribute == Attribute::MaxClusterBlocks) {
      kernel.max_cluster_blocks = word(value, 0);
    } else if (attribute == Attribute::ExplicitCluster) {
      kernel.needs_cluster = true;
    } else if (attribute == Attribute::BlocksAreClusters) {
      kernel.grid_counts_clusters = true;
    } else if (attribute == Attribute::Parameter) {
      set_parameter(kernel, value, word(value, 2) >> 18);
    } else if (attribute == Attribute::LargeParameter) {
      set_parameter(kernel, value, word(value, 2) & 0xffff);
    }
  });
  // Each parameter takes 16 bytes to describe.
  if (kernel.parameter_sizes.size() > info.size() / 16) throw InputError("a kernel's parameters are not all described");
}

const Section* find_section(const SectionsByName& sections, const std::string& name) {
  const auto found = sections.find(name);
  return found == sections.end() ? nullptr : found->second;
}

KernelResources read_kernel(const ElfFile& cubin, const SectionsByName& sections, const std::string& name,
                            int architecture, ReadingLimit& limit) {
  KernelResources kernel;
  // Old toolkits give the count only here.
  if (const auto* code = find_section(sections, ".text." + name)) {
    kernel.registers = static_cast<int>(code->header.sh_info >> 24);
  }
  if (const auto* constants = find_section(sections, ".nv.constant3"))
    kernel.constant_bytes = constants->header.sh_size;
  if (const auto* shared = find_section(sections, ".nv.shared." + name)) {
    const std::uint64_t size = shared->header.sh_size;
    const bool has_reserved =
        architecture >= kFirstWithReservedShared && cubin.header().e_type != ET_REL && size >= kReservedShared;
    kernel.static_shared_bytes = has_reserved ? size - kReservedShared : size;
  }
  if (const auto* info = find_section(sections, ".nv.info." + name)) {
    const Bytes attributes = cubin.contents(*info);
    limit.count(attributes.size());
    read_own_attributes(attributes, kernel);
  }
  return kernel;
}

// The driver fills their handles into the kernel's own bank of constants.
std::vector<std::string> references_of(const ElfFile& cubin, const SectionsByName& sections, const SymbolTable& symbols,
                                       const std::string& name, ReadingLimit& limit) {
  constexpr int kTextureSymbol = 10;
  constexpr int kSurfaceSymbol = 12;
  std::set<std::string> names;
  for (const auto& [prefix, size] : {std::pair(".rel", sizeof(Elf64_Rel)), std::pair(".rela", sizeof(Elf64_Rela))}) {
    const auto* section = find_section(sections, prefix + (".nv.constant0." + name));
    const Bytes entries = section ? cubin.contents(*section) : Bytes();
    limit.count(entries.size());
    for (std::size_t offset = 0; offset < entries.size(); offset += size) {
      const Elf64_Sym symbol = symbols[ELF64_R_SYM(read_at<Elf64_Rel>(entries, offset, "a relocation").r_info)];
      const int type = ELF64_ST_TYPE(symbol.st_info);
      if (type == kTextureSymbol || type == kSurfaceSymbol) names.emplace(limit.counted(symbols.name(symbol)));
    }
  }
  return {names.begin(), names.end()};
}

// A bank whose name goes on after its number belongs to one kernel.
bool holds_initial_values(std::string_view section) {
  return section == ".nv.global.init" || (section.starts_with(".nv.constant") && section.rfind('.') == 3);
}

}  // namespace

std::map<std::string, KernelResources> kernels_in(const ElfFile& cubin, int architecture) {
  SectionsByName sections;
  for (const auto& section : cubin.sections()) sections.emplace(section.name, &section);

  const SymbolTable symbols = cubin.symbols(SHT_SYMTAB);
  std::map<std::string, KernelResources> kernels;
  std::map<std::size_t, KernelResources*> by_symbol;
  ReadingLimit limit(cubin.size());
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    if (!is_kernel(symbols[index])) continue;
    const auto [kernel, is_new] = kernels.try_emplace(std::string(limit.counted(symbols.name(symbols[index]))));
    if (is_new) {
      kernel->second = read_kernel(cubin, sections, kernel->first, architecture, limit);
      kernel->second.references = references_of(cubin, sections, symbols, kernel->first, limit);
    }
    by_symbol[index] = &kernel->second;
  }

  const auto* info = find_section(sections, ".nv.info");
  for_each_attribute(info ? cubin.contents(*info) : Bytes(), [&](Attribute attribute, Bytes value) {
    if (attribute != Attribute::Registers && attribute != Attribute::FrameSize) return;
    const auto kernel = by_symbol.find(word(value, 0));
    if (kernel == by_symbol.end()) return;
    if (attribute == Attribute::Registers) kernel->second->registers = static_cast<int>(word(value, 1) & 0xffff);
    if (attribute == Attribute::FrameSize) kernel->second->local_bytes = word(value, 1);
  });
  return kernels;
}

std::map<std::string, std::vector<unsigned char>> initial_values_in(const ElfFile& cubin) {
  const SymbolTable symbols = cubin.symbols(SHT_SYMTAB);
  std::map<std::string, std::vector<unsigned char>> values;
  ReadingLimit limit(cubin.size());
  std::uint64_t total = 0;
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const auto symbol = symbols[index];
    if (!is_variable(symbol) || symbol.st_shndx >= cubin.sections().size()) continue;
    const Section& section = cubin.sections()[symbol.st_shndx];
    if (!holds_initial_values(section.name) || section.header.sh_type == SHT_NOBITS) continue;
    const Bytes value = slice(cubin.contents(section), symbol.st_value, symbol.st_size, "a variable's initial value");
    limit.count(value.size());
    total += value.size();
    if (total > kLargestGpuImage) throw InputError("a module's initial values are larger than 1 GiB");
    values.try_emplace(std::string(limit.counted(symbols.name(symbol))), value.begin(), value.end());
  }
  return values;
}

std::vector<std::string> variables_in(const ElfFile& cubin) {
  const SymbolTable symbols = cubin.symbols(SHT_SYMTAB);
  std::vector<std::string> names;
  ReadingLimit limit(cubin.size());
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    if (is_variable(symbols[index])) names.emplace_back(limit.counted(symbols.name(symbols[index])));
  }
  return names;
}

bool has_kernels_or_variables(const ElfFile& cubin) {
  const SymbolTable symbols = cubin.symbols(SHT_SYMTAB);
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    if (is_kernel(symbols[index]) || is_variable(symbols[index])) return true;
  }
  return false;
}

}  // namespace cuwhy
