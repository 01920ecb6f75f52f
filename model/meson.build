api_table = custom_target('api table', output: ['api_constants.hpp', 'api_table.cpp'],
  command: [python, '-B', files('api/generate.py'), '@OUTPUT@'],
  depend_files: files('api/enums.txt', 'api/errors.txt', 'api/functions.txt', 'api/structs.txt', 'api/tables.py'))

model_sources = run_command(list_sources, check: true).stdout().split()
model = declare_dependency(sources: api_table[0], dependencies: third_party,
  link_with: static_library('model', model_sources, api_table, dependencies: third_party))
