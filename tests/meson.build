test_tools = []
subdir('core')
subdir('differential')
subdir('fuzz')
subdir('kernels')
subdir('locate')
subdir('manuals')
subdir('unit')
alias_target('test-tools', test_tools)
