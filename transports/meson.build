transports_sources = files(
  'detector/detector.cpp',
  'detector/partners.cpp',
  'selection.cpp',
  'shm/copier.cpp',
  'shm/cpu_balancer.cpp',
  'shm/long_copies.cpp',
  'shm/process_memory.cpp',
  'shm/ring_link.cpp',
  'shm/segment.cpp',
  'shm/shm.cpp',
  'shm/single_copy_choice.cpp',
)
transports_deps = [core_dep]
subdir('net')
subdir('ofi')
subdir('tcp')
subdir('gateway')

transports_lib = static_library('transports', transports_sources, dependencies: transports_deps,
                                pic: true)
transports_dep = declare_dependency(link_with: transports_lib, dependencies: transports_deps)
