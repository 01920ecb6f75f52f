test_tools += executable('code_reader', 'code_reader.cpp', dependencies: [dumps], build_by_default: false)
