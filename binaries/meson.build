binaries_sources = run_command(list_sources, check: true).stdout().split()
binaries_needs = [model]
foreach name : ['capstone', 'lz4', 'zstd']
  binaries_needs += compiler.find_library(name, static: true)
endforeach
binaries = declare_dependency(dependencies: binaries_needs,
  link_with: static_library('binaries', binaries_sources, dependencies: binaries_needs))
