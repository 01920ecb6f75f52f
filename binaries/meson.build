binaries_sources = files(
  'code_image.cpp',
  'cubin.cpp',
  'elf_file.cpp',
  'embedded_modules.cpp',
  'fat_binary.cpp',
  'fat_binary_entries.cpp',
  'function_table.cpp',
  'inspection.cpp',
  'instructions.cpp',
  'loaded_fat_binaries.cpp',
  'mapped_file.cpp',
  'named_runs.cpp',
  'package.cpp',
  'pointers.cpp',
  'prologue.cpp',
  'ptx.cpp',
  'ptx_mistakes.cpp',
  'ptx_syntax.cpp',
  'runtimes.cpp',
  'unnamed_entries.cpp',
)
binaries_needs = [model]
foreach name : ['capstone', 'lz4', 'zstd']
  binaries_needs += compiler.find_library(name, static: true)
endforeach
binaries = declare_dependency(dependencies: binaries_needs,
  link_with: static_library('binaries', binaries_sources, dependencies: binaries_needs, cpp_pch: precompiled))

# Only the command reads core dumps.
dumps_needs = [binaries]
foreach name : ['dw', 'elf', 'z']
  dumps_needs += compiler.find_library(name, static: true)
endforeach
dumps_sources = files('dump/core_dump.cpp', 'dump/fault.cpp', 'dump/line_table.cpp', 'dump/loaded_cubin.cpp',
  'dump/machine_code.cpp')
dumps = declare_dependency(dependencies: dumps_needs,
  link_with: static_library('dumps', dumps_sources, dependencies: dumps_needs, cpp_pch: precompiled))
