analyzers_sources = run_command(list_sources, check: true).stdout().split()
analyzers_needs = [model]
analyzers = declare_dependency(dependencies: analyzers_needs,
  link_with: static_library('analyzers', analyzers_sources, dependencies: analyzers_needs, override_options: seldom_run))
