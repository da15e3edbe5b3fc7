transports_test = executable('transports_test', 'contract_test.cpp', 'copies_test.cpp',
                             'exchange_test.cpp', 'gateway_adapter.cpp',
                             'pool_test.cpp', 'rig.cpp',
                             'tag_layout_test.cpp', 'tcp_test.cpp',
                             dependencies: [transports_dep, unit_dep],
                             override_options: unit_options)
test('transport contract', transports_test, args: '[contract]', timeout: 120)
test('chunk pool', transports_test, args: '[pool]')
test('long copies', transports_test, args: '[copies]')
test('tag layout', transports_test, args: '[layout]')
test('exchange', transports_test, args: '[exchange]', timeout: 120)
test('exchange at scale', transports_test, args: '[exchange at scale]', suite: 'counting',
     timeout: 300)
test('tcp', transports_test, args: '[tcp]', timeout: 120)
test('tcp between hosts', find_program('in_namespace.sh'), args: [transports_test, '[hosts]'],
     timeout: 120)
if libfabric.found()
  test('ofi', executable('ofi_test', 'ofi_test.cpp', dependencies: [transports_dep, unit_dep],
                         override_options: unit_options))
endif
