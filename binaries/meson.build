binaries_sources = run_command(list_sources, check: true).stdout().split()
binaries_needs = [model]
binaries = declare_dependency(dependencies: binaries_needs,
  link_with: static_library('binaries', binaries_sources, dependencies: binaries_needs))
