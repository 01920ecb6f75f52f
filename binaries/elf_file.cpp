#include "binaries/elf_file.hpp"

#include "base/text.hpp"

namespace cuwhy {
namespace {

constexpr std::uint64_t kMostSegments = 256;
// A core dump has three for each thread.
constexpr std::uint64_t kMostSections = 1 << 22;

}  // namespace

bool is_elf(Bytes bytes) { return as_text(bytes).starts_with(ELFMAG); }

ElfFile::ElfFile(Bytes bytes) : bytes_(bytes) {
  if (!is_elf(bytes)) throw InputError("it is not an ELF file");
  header_ = read_at<Elf64_Ehdr>(bytes, 0, "the ELF header");
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    throw InputError("it is not a 64-bit little-endian ELF file");
  }
  if (header_.e_phnum > kMostSegments) throw InputError(fmt::format("it has more than {} segments", kMostSegments));
  for (std::uint64_t index = 0; index < header_.e_phnum; ++index) {
    segments_.push_back(
        read_at<Elf64_Phdr>(bytes, header_.e_phoff + index * sizeof(Elf64_Phdr), "the table of segments"));
  }
  if (header_.e_shoff != 0) read_sections();
}

void ElfFile::read_sections() {
  constexpr const char* kWhat = "the table of sections";
  // Numbers that do not fit the file's header are kept in the first section's.
  const auto first = read_at<Elf64_Shdr>(bytes_, header_.e_shoff, kWhat);
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  const std::uint64_t names_index = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  if (count > kMostSections) throw InputError(fmt::format("it has more than {} sections", kMostSections));

  const Bytes table = slice(bytes_, header_.e_shoff, count * sizeof(Elf64_Shdr), kWhat);
  sections_.reserve(count);
  for (std::uint64_t index = 0; index < count; ++index) {
    sections_.push_back({{}, read_at<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr), kWhat)});
  }
  if (names_index >= count) return;
  const Bytes names = contents(sections_[names_index]);
  ReadingLimit limit(size());
  for (auto& section : sections_) section.name = limit.counted(string_at(names, section.header.sh_name));
}

const Section* ElfFile::section(std::string_view name) const {
  for (const auto& candidate : sections_) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

const Elf64_Phdr* ElfFile::segment(std::uint32_t type) const {
  for (const auto& candidate : segments_) {
    if (candidate.p_type == type) return &candidate;
  }
  return nullptr;
}

Bytes ElfFile::contents(const Section& section) const {
  if (section.header.sh_type == SHT_NOBITS) return {};
  return slice(bytes_, section.header.sh_offset, section.header.sh_size, "a section");
}

Bytes ElfFile::contents(const Elf64_Phdr& segment) const {
  return slice(bytes_, segment.p_offset, segment.p_filesz, "a segment");
}

Bytes ElfFile::from_address(std::uint64_t address) const {
  for (const auto& candidate : segments_) {
    if (candidate.p_type == PT_LOAD && address - candidate.p_vaddr < candidate.p_filesz) {
      return contents(candidate).subspan(address - candidate.p_vaddr);
    }
  }
  return {};
}

SymbolTable ElfFile::symbols(std::uint32_t type) const {
  for (const auto& candidate : sections_) {
    if (candidate.header.sh_type != type) continue;
    if (candidate.header.sh_link >= sections_.size()) throw InputError("a symbol table has no names");
    return {contents(candidate), contents(sections_[candidate.header.sh_link])};
  }
  return {};
}

std::vector<std::uint64_t> ElfFile::dynamic_values(std::int64_t tag) const {
  std::vector<std::uint64_t> values;
  const auto* dynamic = segment(PT_DYNAMIC);
  const Bytes entries = dynamic ? contents(*dynamic) : Bytes();
  for (std::size_t offset = 0; offset + sizeof(Elf64_Dyn) <= entries.size(); offset += sizeof(Elf64_Dyn)) {
    const auto entry = read_at<Elf64_Dyn>(entries, offset, "the dynamic section");
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == tag) values.push_back(entry.d_un.d_val);
  }
  return values;
}

std::vector<std::string_view> ElfFile::dynamic_strings(std::int64_t tag) const {
  const auto tables = dynamic_values(DT_STRTAB);
  if (tables.empty()) return {};
  const Bytes names = from_address(tables.front());
  std::vector<std::string_view> strings;
  ReadingLimit limit(size());
  for (const auto offset : dynamic_values(tag)) strings.push_back(limit.counted(string_at(names, offset)));
  return strings;
}

}  // namespace cuwhy
