cli_sources = run_command(list_sources, check: true).stdout().split()
cuwhy = executable('cuwhy', cli_sources, dependencies: [reports, simulator, binaries], install: true,
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'])
