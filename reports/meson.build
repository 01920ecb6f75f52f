reports_sources = run_command(list_sources, check: true).stdout().split()
reports_needs = [analyzers]
reports = declare_dependency(dependencies: reports_needs,
  link_with: static_library('reports', reports_sources, dependencies: reports_needs))
