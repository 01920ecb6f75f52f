#include <gtest/gtest.h>
#include <lz4.h>
#include <zstd.h>

#include <random>

#include "binaries/cubin.hpp"
#include "binaries/elf_file.hpp"
#include "binaries/fat_binary.hpp"
#include "binaries/fat_binary_entries.hpp"
#include "binaries/prologue.hpp"

namespace cuwhy {
namespace {

constexpr std::uint64_t kEntry = 0x10000;
constexpr std::uint64_t kTrampoline = 0x8000;

std::vector<Instruction> prologue_of(const Code& code, std::size_t size = 0) {
  Decoder decoder;
  return movable_prologue(code, size ? size : code.size(), kEntry, decoder);
}

// Where the moved instructions lead, and last where the trampoline goes back to.
std::vector<std::uint64_t> targets_after_moving(const Code& code) {
  const Code moved = trampoline(prologue_of(code), kTrampoline);
  std::vector<std::uint64_t> targets;
  for (const auto& instruction : Decoder().decode_all(moved, kTrampoline)) {
    if (instruction.target) targets.push_back(*instruction.target);
  }
  return targets;
}

using Targets = std::vector<std::uint64_t>;

TEST(Prologue, MovesWholeInstructions) {
  // push rbp; mov rbp, rsp; push r15; ret
  EXPECT_EQ(targets_after_moving({0x55, 0x48, 0x89, 0xe5, 0x41, 0x57, 0xc3}), Targets({kEntry + 6}));
}

TEST(Prologue, KeepsTheTargetsOfCallsAndOperands) {
  // push rbx; call +0x100; ret
  EXPECT_EQ(targets_after_moving({0x53, 0xe8, 0, 1, 0, 0, 0xc3}), Targets({kEntry + 0x106, kEntry + 6}));
  // cmp dword ptr [rip + 0x200], 7; ret
  EXPECT_EQ(targets_after_moving({0x83, 0x3d, 0, 2, 0, 0, 7, 0xc3}), Targets({kEntry + 0x207, kEntry + 7}));
}

TEST(Prologue, WidensAShortBranch) {
  // test rdi, rdi; je +1; nop; ret
  const Code code = {0x48, 0x85, 0xff, 0x74, 1, 0x90, 0xc3};
  EXPECT_EQ(targets_after_moving(code), Targets({kEntry + 6, kEntry + 5}));
  EXPECT_EQ(trampoline(prologue_of(code), kTrampoline)[4], 0x84);
}

TEST(Prologue, RefusesABranchIntoTheMovedBytes) {
  // push rbx; again: dec edi; nop; nop; jne again; ret
  EXPECT_TRUE(prologue_of({0x53, 0xff, 0xcf, 0x90, 0x90, 0x75, 0xfa, 0xc3}).empty());
  EXPECT_TRUE(prologue_of({0x53, 0xff, 0xcf, 0x90, 0x90, 0x0f, 0x85, 0xf6, 0xff, 0xff, 0xff, 0xc3}).empty());
  // The same bytes in the constant of `mov eax, ...` are no branch.
  EXPECT_FALSE(prologue_of({0x53, 0xff, 0xcf, 0x90, 0x90, 0xb8, 0x75, 0xfa, 0, 0, 0xc3}).empty());
}

TEST(Prologue, BorrowsPaddingButNotTheNextFunction) {
  // xor eax, eax; ret
  EXPECT_FALSE(prologue_of({0x31, 0xc0, 0xc3, 0x0f, 0x1f, 0x00}, 3).empty());
  EXPECT_TRUE(prologue_of({0x31, 0xc0, 0xc3, 0x48, 0x89, 0xe5}, 3).empty());
}

TEST(Prologue, RefusesWhatIsOutOfReach) {
  EXPECT_TRUE(jump(0, 1ULL << 32).empty());
  EXPECT_TRUE(trampoline(prologue_of({0x55, 0x48, 0x89, 0xe5, 0x41, 0x57, 0xc3}), 1ULL << 32).empty());
}

template <class Value>
void put(Code& bytes, std::size_t offset, Value value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

// With one entry, of PTX 8.4 for compute_90.
Code fat_binary(std::string_view payload, std::uint64_t flags = 0, std::uint64_t unpacked_size = 0) {
  Code bytes(80 + payload.size());
  put(bytes, 0, kFatBinaryMagic);
  put<std::uint16_t>(bytes, 6, 16);
  put<std::uint64_t>(bytes, 8, 64 + payload.size());
  put<std::uint16_t>(bytes, 16, 1);
  put<std::uint32_t>(bytes, 20, 64);
  put<std::uint64_t>(bytes, 24, payload.size());
  put<std::uint32_t>(bytes, 32, payload.size());
  put<std::uint32_t>(bytes, 40, 0x00080004);
  put<std::uint32_t>(bytes, 44, 90);
  put(bytes, 56, flags);
  put(bytes, 72, unpacked_size);
  std::copy(payload.begin(), payload.end(), bytes.begin() + 80);
  return bytes;
}

std::string unpacked(const Code& bytes) { return std::string(as_text(GpuImage(entries_of(bytes).at(0)).bytes())); }

TEST(FatBinary, UnpacksWhatWasPackedAndNothingOfAnotherSize) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::string text(1 + random() % 3000, 'a');
    for (char& letter : text) letter = static_cast<char>('a' + random() % 3);
    std::string lz4(4096, 0);
    lz4.resize(LZ4_compress_default(text.data(), lz4.data(), static_cast<int>(text.size()), 4096));
    std::string zstd(4096, 0);
    zstd.resize(ZSTD_compress(zstd.data(), zstd.size(), text.data(), text.size(), 1));

    for (const auto& [packed, flag] : {std::pair(lz4, 0x2000), std::pair(zstd, 0x8000)}) {
      EXPECT_EQ(unpacked(fat_binary(packed, flag, text.size())), text);
      EXPECT_THROW(unpacked(fat_binary(packed, flag, text.size() + 1)), InputError);
      EXPECT_THROW(unpacked(fat_binary(packed, flag, text.size() - 1)), InputError);
      EXPECT_THROW(unpacked(fat_binary(packed, flag, kLargestGpuImage + 1)), InputError);
    }
  }
}

TEST(FatBinary, RefusesEveryCut) {
  const Code whole = fat_binary(".entry k()");
  EXPECT_EQ(entries_of(whole).at(0).target, (Target{CodeKind::Ptx, 90, "", 84}));
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_THROW(entries_of(Bytes(whole).first(size)), InputError);
}

TEST(FatBinary, FollowsAWrapperOnlyIntoMappedMemory) {
  const Code bytes = fat_binary(".entry k()");
  FatBinaryWrapper wrapper{FatBinaryWrapper::kMagic, 1, reinterpret_cast<std::uint64_t>(bytes.data()), 0};
  const auto address = reinterpret_cast<std::uint64_t>(&wrapper);
  EXPECT_EQ(fat_binaries_at(address).at(0).size(), bytes.size());
  wrapper.data = 0x2000;
  EXPECT_THROW(fat_binaries_at(address), InputError);
  EXPECT_THROW(fat_binaries_at(0), InputError);
}

TEST(FatBinary, RefusesPartsWithEndlessSetsOfTargets) {
  std::vector<Code> parts(300, fat_binary(".entry k()"));
  const auto read = [&] { return read_gpu_code(std::vector<Bytes>(parts.begin(), parts.end())); };
  EXPECT_EQ(read().targets.size(), 1U);
  for (std::uint32_t index = 0; index < parts.size(); ++index) put(parts[index], 44, index);
  EXPECT_THROW(read(), InputError);
}

// `kernels` symbols and `sections` sections, each named by another ending of one name of 64 KiB.
Code with_overlapping_names(std::uint32_t kernels, std::uint32_t sections) {
  constexpr std::size_t kNameSize = 1 << 16;
  constexpr std::size_t kNames = sizeof(Elf64_Ehdr);
  constexpr std::size_t kSymbols = kNames + kNameSize;
  const std::size_t table = kSymbols + kernels * sizeof(Elf64_Sym);
  Code bytes(table + sections * sizeof(Elf64_Shdr), 'n');
  put(bytes, 0,
      Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB},
                 .e_shoff = table,
                 .e_shnum = static_cast<Elf64_Half>(sections)});
  for (std::uint32_t index = 0; index < kernels; ++index) {
    put(bytes, kSymbols + index * sizeof(Elf64_Sym),
        Elf64_Sym{.st_name = index, .st_info = STT_FUNC, .st_other = 0x10, .st_shndx = 1});
  }
  put(bytes, table, Elf64_Shdr{.sh_type = SHT_STRTAB, .sh_offset = kNames, .sh_size = kNameSize});
  for (std::uint32_t index = 1; index < sections; ++index) {
    put(bytes, table + index * sizeof(Elf64_Shdr),
        Elf64_Shdr{.sh_name = index, .sh_type = SHT_SYMTAB, .sh_offset = kSymbols, .sh_size = table - kSymbols});
  }
  return bytes;
}

TEST(ElfFile, RefusesNamesThatOverlapWithoutEnd) {
  const auto kernels = [](const Code& bytes) { return kernels_in(ElfFile(bytes), 90).size(); };
  EXPECT_EQ(kernels(with_overlapping_names(8, 8)), 8U);
  EXPECT_THROW(kernels(with_overlapping_names(1000, 8)), InputError);
  EXPECT_THROW(kernels(with_overlapping_names(8, 1000)), InputError);
}

TEST(ElfFile, RefusesTablesThatLeaveTheFile) {
  Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB}};
  const Bytes bytes(reinterpret_cast<const unsigned char*>(&header), sizeof header);
  EXPECT_TRUE(ElfFile(bytes).sections().empty());
  header.e_shoff = ~0ULL;
  EXPECT_THROW(ElfFile{bytes}, InputError);
}

}  // namespace
}  // namespace cuwhy
