test_tools += executable('answers', 'answers.cpp', dependencies: [simulator], override_options: ['optimization=0'],
  build_by_default: false)
