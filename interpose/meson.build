interpose_sources = run_command(list_sources, check: true).stdout().split()
exports = meson.current_source_dir() / 'exports.map'
interpose_needs = [reports, simulator, binaries, compiler.find_library('backtrace', static: true), compiler.find_library('dl')]

libcuwhy = shared_library('cuwhy', interpose_sources, dependencies: interpose_needs, link_depends: exports, install: true,
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--version-script=' + exports, '-Wl,--gc-sections',
    '-Wl,-z,now', '-Wl,-z,nodelete'])
