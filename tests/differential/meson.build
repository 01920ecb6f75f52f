test_tools += executable('audit', 'audit.cpp', dependencies: [reports], build_by_default: false)
