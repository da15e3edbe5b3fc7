datatypes_sources = files(
  'basic.cpp',
  'builder.cpp',
  'constructors.cpp',
  'data.cpp',
  'external.cpp',
  'kernels.cpp',
  'long_copy.cpp',
  'program.cpp',
  'reduce.cpp',
  'runs.cpp',
  'signature.cpp',
  'strided_copy.cpp',
  'survey.cpp',
  'walks.cpp',
)

# The only copy of fmt's code, which no other source may have included first.
text_lib = static_library('text', 'text.cpp', include_directories: top, pic: true)

# Reductions are vectorised, and round the same way on every CPU. Clang warns of each type for which
# the CPU has no vectors.
kernel_args = ['-fopenmp-simd', '-ffp-contract=off', cpp.get_supported_arguments('-Wno-pass-failed')]
datatypes_lib = static_library('datatypes', datatypes_sources, include_directories: top, pic: true,
                               link_with: text_lib, cpp_args: kernel_args)
datatypes_dep = declare_dependency(link_with: datatypes_lib, include_directories: top)

subdir('dss')
