cli_sources = run_command(list_sources, check: true).stdout().split()
rule_pages = custom_target('rule pages', output: 'rule_pages.cpp', depfile: 'rule_pages.d',
  command: [python, '-B', files('reference/rule_pages.py'), '@OUTPUT@', '@DEPFILE@'],
  depend_files: files('reference/example_source.py'))
configure_file(output: 'installation.hpp', input: 'installation.hpp.in', configuration: {
  'bindir': get_option('prefix') / get_option('bindir'),
  'libdir': get_option('prefix') / get_option('libdir'),
})
install_man('cuwhy.1')
cuwhy = executable('cuwhy', cli_sources, rule_pages, dependencies: [reports, simulator, binaries], install: true,
  override_options: seldom_run,
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'])
