simulate = executable('simulate', 'deaths.cpp', 'job.cpp', 'links.cpp', 'main.cpp', 'model.cpp',
                      'program.cpp', 'provider.cpp', 'recovery.cpp',
                      cpp_args: '-DFMT_HEADER_ONLY', dependencies: core_dep)
test('simulator', simulate, args: ['0', get_option('b_sanitize') == 'none' ? '2000' : '200'],
     timeout: 120)
sanitized = get_option('b_sanitize') != 'none'
test('simulated recovery', simulate, args: ['recovery', '0', sanitized ? '40' : '400'], timeout: 120)
test('deaths at each step', simulate, args: ['deaths', '20'], suite: 'counting', timeout: 120)
