cli_sources = files(
  'arguments.cpp',
  'doctor/doctor_command.cpp',
  'doctor/fitness.cpp',
  'doctor/trial.cpp',
  'explain_command.cpp',
  'gpus_command.cpp',
  'inputs.cpp',
  'inspect_command.cpp',
  'inspection_output.cpp',
  'locating.cpp',
  'main.cpp',
  'outputs.cpp',
  'profile_command.cpp',
  'report_commands.cpp',
  'run/dumps.cpp',
  'run/gathering.cpp',
  'run/missing_libraries.cpp',
  'run/preload.cpp',
  'run/process_tree.cpp',
  'run/program_exit.cpp',
  'run/run_command.cpp',
  'run/scratch.cpp',
  'run/settings.cpp',
  'run/unloadable.cpp',
  'run/untraced.cpp',
  'trace_command.cpp',
)
rule_pages = custom_target('rule pages', output: 'rule_pages.cpp', depfile: 'rule_pages.d',
  command: [python, '-B', files('reference/rule_pages.py'), '@OUTPUT@', '@DEPFILE@'],
  depend_files: files('reference/example_source.py'))
configure_file(output: 'installation.hpp', input: 'installation.hpp.in', configuration: {
  'bindir': get_option('prefix') / get_option('bindir'),
  'libdir': get_option('prefix') / get_option('libdir'),
})
install_man('cuwhy.1')
cuwhy = executable('cuwhy', cli_sources, rule_pages, dependencies: [investigation, simulator, dumps, machine], install: true,
  override_options: seldom_run, cpp_pch: precompiled,
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'])
