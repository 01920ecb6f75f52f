#include "binaries/pointers.hpp"

#include <algorithm>

namespace cuwhy {

std::uint64_t Pointers::at(std::uint64_t address) {
  const Bytes bytes = file_->from_address(address);
  if (bytes.size() < sizeof(std::uint64_t)) return 0;
  if (const auto stored = read_at<std::uint64_t>(bytes, 0, "a pointer")) return stored;

  // Some linkers put the value only in the relocation.
  if (!relocations_) relocations_ = read_relocations();
  const auto found = std::lower_bound(relocations_->begin(), relocations_->end(), Relocations::value_type(address, 0));
  return found != relocations_->end() && found->first == address ? found->second : 0;
}

Pointers::Relocations Pointers::read_relocations() const {
  constexpr const char* kWhat = "the table of relocations";
  const auto starts = file_->dynamic_values(DT_RELA);
  const auto sizes = file_->dynamic_values(DT_RELASZ);
  if (starts.empty() || sizes.empty()) return {};
  const Bytes table = slice(file_->from_address(starts.front()), 0, sizes.front(), kWhat);

  Relocations relocations;
  for (std::size_t offset = 0; offset + sizeof(Elf64_Rela) <= table.size(); offset += sizeof(Elf64_Rela)) {
    const auto relocation = read_at<Elf64_Rela>(table, offset, kWhat);
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_RELATIVE) {
      relocations.emplace_back(relocation.r_offset, relocation.r_addend);
    }
  }
  if (!std::is_sorted(relocations.begin(), relocations.end())) std::sort(relocations.begin(), relocations.end());
  return relocations;
}

}  // namespace cuwhy
