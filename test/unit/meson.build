# Test code is not optimised, which halves its build time; the code under test is.
unit_options = ['optimization=0']
catch_main = static_library('catch_main', 'main.cpp', dependencies: catch2,
                            override_options: unit_options)
unit_dep = declare_dependency(link_with: catch_main, dependencies: [catch2, rapidcheck])
unit_env = {'RC_PARAMS': 'seed=20261226'}

comm_test = executable('comm_test', 'comm_test.cpp', dependencies: [core_dep, unit_dep],
                       override_options: unit_options)
test('comm', comm_test, env: unit_env)

test('datatypes', executable('datatypes_test',
                             'datatypes/deep.cpp', 'datatypes/long_copy.cpp',
                             'datatypes/model.cpp',
                             'datatypes/scalars.cpp', 'datatypes/strided_copy.cpp',
                             'datatypes/type_maps.cpp',
                             cpp_args: '-DFMT_HEADER_ONLY', dependencies: [unit_dep, datatypes_dep],
                             override_options: unit_options),
     env: unit_env, timeout: 120)

coll_test = executable('coll_test',
                       'coll/costs_test.cpp', 'coll/fold_test.cpp', 'coll/forms_test.cpp',
                       'coll/lines_test.cpp', 'coll/results_test.cpp', 'coll/shm_test.cpp',
                       dependencies: [core_dep, unit_dep], override_options: unit_options)
test('coll', coll_test, args: ['-#', '~[#costs_test]~[#lines_test]'], env: unit_env, timeout: 300)
# Meson would have malloc fill the scratch memory of thousands of ranks, which is never used.
test('coll costs', coll_test, args: ['-#', '[#costs_test]'], env: {'MALLOC_PERTURB_': '0'},
     suite: 'counting', timeout: 120)
test('coll lines', coll_test, args: ['-#', '[#lines_test]'], suite: 'counting', timeout: 600)

subdir('transports')

dss_test = executable('dss_test', 'dss_test.cpp', dependencies: [core_dep, unit_dep],
                      override_options: unit_options)
test('dss', dss_test, env: unit_env)

p2p_test = executable('p2p_test', 'p2p_test.cpp', 'requests_test.cpp',
                      dependencies: [core_dep, unit_dep], override_options: unit_options)
test('p2p', p2p_test, env: unit_env, timeout: 120)

test('hangs', executable('hangs_test', 'hangs_test.cpp', 'cluster_report_test.cpp',
                         '../../tools/info/cluster_report.cpp', dependencies: [core_dep, unit_dep],
                         override_options: unit_options), timeout: 300)

test('launch', executable('launch_test', 'launch_test.cpp', '../../tools/weftrun/binding.cpp',
                          '../../tools/weftrun/cpu_lists.cpp',
                          dependencies: [core_dep, unit_dep], override_options: unit_options),
     args: hwloc.found() ? [] : ['~[hwloc]'], env: unit_env)
