interpose_sources = files(
  'aside.cpp',
  'beneath.cpp',
  'binding/binding.cpp',
  'binding/callers.cpp',
  'binding/census.cpp',
  'binding/exports.cpp',
  'binding/loaded_object.cpp',
  'binding/loader_hook.cpp',
  'binding/nvidia_libraries.cpp',
  'binding/redirection.cpp',
  'crash.cpp',
  'dispatch.cpp',
  'entry.cpp',
  'exit_heap.cpp',
  'hook.cpp',
  'injector.cpp',
  'journal.cpp',
  'kept_images.cpp',
  'late_faults.cpp',
  'launch_places.cpp',
  'mappings.cpp',
  'output/claim.cpp',
  'output/log.cpp',
  'output/outputs.cpp',
  'output/progress.cpp',
  'output/trace_file.cpp',
  'pointees.cpp',
  'probes/live_probes.cpp',
  'probes/python.cpp',
  'probes/python_places.cpp',
  'probes/symbols.cpp',
  'recorder.cpp',
  'session.cpp',
  'settings.cpp',
  'simulation/simulated_call.cpp',
  'simulation/unsimulated.cpp',
  'thread_record.cpp',
  'unwind.cpp',
)
exports = meson.current_source_dir() / 'exports.map'

# libbacktrace comes with GCC, in folders that clang and clang-tidy do not search.
gcc_includes = run_command('gcc', '-print-file-name=include', check: true).stdout().strip()
backtrace = declare_dependency(dependencies: compiler.find_library('backtrace', static: true),
  compile_args: '-idirafter' + gcc_includes, link_args: '-Wl,--wrap=dl_iterate_phdr')
interpose_needs = [investigation, simulator, binaries, machine, backtrace]

# All but the exported hooks, so that tests can call it with nothing preloaded.
tracer = declare_dependency(dependencies: interpose_needs,
  link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free',
  link_with: static_library('tracer', interpose_sources, dependencies: interpose_needs, cpp_pch: precompiled))

libcuwhy = shared_library('cuwhy', 'loading.cpp', 'sought_libraries.cpp', dependencies: tracer, link_depends: exports, install: true,
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--version-script=' + exports, '-Wl,--gc-sections',
    '-Wl,-z,now', '-Wl,-z,nodelete'])

# It lies beside the library. With no "lib" in its name, ldconfig cannot take it for the machine's driver.
shared_module('cuwhy-driver', '../simulator/stand_in/driver.cpp', driver_exports, api_table[0], name_prefix: '',
  dependencies: third_party, install: true, install_dir: get_option('libdir'),
  link_args: ['-Wl,-soname,libcuda.so.1', '-Wl,-Bsymbolic-functions', '-static-libstdc++', '-static-libgcc'])
