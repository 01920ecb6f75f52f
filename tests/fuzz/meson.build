# Linking takes clang, and the options of scripts/fuzz.
executable('fuzz_readers', 'readers.cpp', dependencies: [investigation, simulator, dumps], link_args: '-fsanitize=fuzzer',
  build_by_default: false)
