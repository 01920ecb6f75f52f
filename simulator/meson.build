simulator_sources = run_command(list_sources, check: true).stdout().split()
simulator_needs = [analyzers, binaries]
simulator = declare_dependency(dependencies: simulator_needs,
  link_with: static_library('simulator', simulator_sources, dependencies: simulator_needs, override_options: seldom_run))
