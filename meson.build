project('cuwhy', 'cpp', version: '0.3.0', license: 'MIT', meson_version: '>= 0.63',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'werror=true', 'optimization=2', 'debug=false'])

compiler = meson.get_compiler('cpp')
python = find_program('python3')
add_project_arguments('-fvisibility=hidden', '-ffunction-sections', '-fdata-sections', '-Wno-missing-field-initializers',
  '-ffile-prefix-map=' + meson.project_source_root() + '/=', language: 'cpp')

# libcuwhy.so may need nothing but glibc, so each library is header-only or static.
third_party = declare_dependency(include_directories: '.', dependencies: [
  dependency('nlohmann_json'),
  dependency('fmt').partial_dependency(includes: true),
  dependency('threads'),
])
# For code that no successful call on a real GPU runs: it builds in two thirds of the time.
seldom_run = get_option('optimization') == '2' ? ['optimization=1'] : []
often_run = get_option('optimization') == '2' ? ['optimization=3'] : []
precompiled = '../base/precompiled.hpp'

configure_file(output: 'version.hpp', input: 'cli/version.hpp.in', configuration: {'version': meson.project_version()})

subdir('base')
subdir('api')
subdir('model')
subdir('binaries')
subdir('machine')
subdir('kernels')
subdir('analyzers')
subdir('reports')
subdir('investigation')
subdir('simulator')
subdir('interpose')
subdir('cli')
subdir('tests')
subdir('bench')
