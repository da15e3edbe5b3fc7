core_sources = []
core_deps = [datatypes_dep, dss_dep, dependency('threads')]
subdir('base')
subdir('object')
subdir('runtime')
subdir('p2p')
subdir('coll')
subdir('comm')
subdir('io')
subdir('dynamic')
subdir('rma')
subdir('mpit')
subdir('watch')
subdir('check')
subdir('profile')

core_lib = static_library('core', core_sources, dependencies: core_deps, pic: true)
core_dep = declare_dependency(link_with: core_lib, dependencies: core_deps)
