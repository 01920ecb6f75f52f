gtest = dependency('gtest', main: true, required: false)
if gtest.found()
  unit_sources = run_command(list_sources, check: true).stdout().split()
  test_tools += executable('unit_tests', unit_sources, dependencies: [gtest, reports, simulator, binaries],
    override_options: ['optimization=0'], build_by_default: false)
endif
