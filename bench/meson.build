executable('tracer_alone', 'tracer_alone.cpp', dependencies: tracer, link_args: '-static-libgcc', build_by_default: false)
