simulate = executable('simulate', 'job.cpp', 'links.cpp', 'main.cpp', 'model.cpp', 'program.cpp',
                      'provider.cpp', cpp_args: '-DFMT_HEADER_ONLY', dependencies: core_dep)
test('simulator', simulate, args: ['0', get_option('b_sanitize') == 'none' ? '2000' : '200'],
     timeout: 120)
