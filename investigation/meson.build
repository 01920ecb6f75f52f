investigation_sources = files(
  'describe.cpp',
  'fact_log.cpp',
  'investigation.cpp',
  'kernel_findings.cpp',
  'located_fault.cpp',
  'merge.cpp',
  'probing.cpp',
  'retries.cpp',
  'settings/choices.cpp',
  'settings/injection.cpp',
  'settings/placeholders.cpp',
  'settings/trace_limit.cpp',
  'suppressions/condition.cpp',
  'suppressions/file.cpp',
  'suppressions/suppressions.cpp',
  'trace/aftermath_records.cpp',
  'trace/call_writer.cpp',
  'trace/reader.cpp',
  'trace/records.cpp',
  'warning_watch.cpp',
)
investigation = declare_dependency(dependencies: [reports],
  link_with: [
    static_library('investigation', investigation_sources, dependencies: [reports], cpp_pch: precompiled),
    # A long trace is nearly all calls, and the parser needs its small functions inlined.
    static_library('call_reader', 'trace/call_reader.cpp', dependencies: [reports], override_options: often_run),
  ])
