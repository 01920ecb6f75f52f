// Takes cuwhy's jumps out of the driver's code, and puts them back. Two processes differ by more than those cost.
#pragma once

#include <link.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>
#include <vector>

class DriverPatches {
 public:
  DriverPatches() { dl_iterate_phdr(look_at, this); }

  // Gives the number of bytes that differ from the file's.
  std::size_t set(bool patched) const {
    for (const Byte& byte : bytes_) *byte.at = patched ? byte.patched : byte.in_file;
    return bytes_.size();
  }

 private:
  struct Byte {
    char* at;
    char patched, in_file;
  };

  static int look_at(dl_phdr_info* object, std::size_t /*size*/, void* self) {
    if (!std::strstr(object->dlpi_name, "/libcuda.so")) return 0;
    for (int index = 0; index < object->dlpi_phnum; ++index) {
      const Elf64_Phdr& segment = object->dlpi_phdr[index];
      if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X)) continue;
      std::vector<char> in_file(segment.p_filesz);
      std::ifstream(object->dlpi_name)
          .seekg(static_cast<long>(segment.p_offset))
          .read(in_file.data(), static_cast<long>(in_file.size()));
      auto* code = reinterpret_cast<char*>(object->dlpi_addr + segment.p_vaddr);
      const std::size_t into_page = segment.p_vaddr % 4096;
      mprotect(code - into_page, into_page + in_file.size(), PROT_READ | PROT_WRITE | PROT_EXEC);
      for (std::size_t at = 0; at < in_file.size(); ++at) {
        if (code[at] != in_file[at])
          static_cast<DriverPatches*>(self)->bytes_.push_back({code + at, code[at], in_file[at]});
      }
    }
    return 1;
  }

  std::vector<Byte> bytes_;
};
