#include "binaries/dump/line_table.hpp"

#include <elfutils/libdw.h>

#include <algorithm>
#include <filesystem>
#include <memory>

namespace cuwhy {
namespace {

constexpr std::size_t kMostInlined = 64;

// The row for that instruction, and those of the calls that it was inlined at.
std::vector<Dwarf_Line*> rows_for(Dwarf_Lines* lines, std::size_t count, Address instruction) {
  std::vector<Dwarf_Line*> all;
  std::size_t sequence = 0;
  // They are in the order of their addresses, and of those at one address the last is the innermost.
  for (Dwarf_Addr address = 0; all.size() < count;) {
    Dwarf_Line* line = dwarf_onesrcline(lines, all.size());
    if (dwarf_lineaddr(line, &address) != 0 || address > instruction) break;
    all.push_back(line);
    if (bool ends = false; dwarf_lineendsequence(line, &ends) == 0 && ends) sequence = all.size();
  }
  std::vector<Dwarf_Line*> rows;
  for (std::size_t index = all.size() - 1; index >= sequence && index < all.size() && rows.size() < kMostInlined;) {
    rows.push_back(all[index]);
    // A row names its caller by a number that counts from its sequence's start, and libdw counts from the table's.
    index = sequence + (std::ranges::find(all, dwarf_linecontext(lines, all[index])) - all.begin());
  }
  return rows;
}

Site site_of(Dwarf* dwarf, Dwarf_Line* line) {
  const char* function = dwarf_linefunctionname(dwarf, line);
  const char* file = dwarf_linesrc(line, nullptr, nullptr);
  Site site{function ? function : "", file ? std::filesystem::path(file).lexically_normal().string() : ""};
  dwarf_lineno(line, &site.line);
  return site;
}

}  // namespace

std::vector<Site> lines_at(Bytes cubin, Address instruction) {
  // libelf may write to its image.
  std::string image(as_text(cubin));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(image.data(), image.size()), elf_end);
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(elf ? dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr) : nullptr,
                                                      dwarf_end);
  Dwarf_CU* unit = nullptr;
  Dwarf_Lines* lines = nullptr;
  std::size_t count = 0;
  std::vector<Site> sites;
  for (Dwarf_Off at = 0; dwarf && sites.empty() &&
                         dwarf_next_lines(dwarf.get(), at, &at, &unit, nullptr, nullptr, &lines, &count) == 0;) {
    for (Dwarf_Line* line : rows_for(lines, count, instruction)) sites.push_back(site_of(dwarf.get(), line));
  }
  return sites;
}

}  // namespace cuwhy
