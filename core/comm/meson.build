core_sources += files(
  'comm.cpp',
  'constructors.cpp',
  'dims.cpp',
  'failures.cpp',
  'group.cpp',
  'hints.cpp',
  'intercomm.cpp',
  'process.cpp',
  'process_topology.cpp',
  'resources.cpp',
  'session.cpp',
  'topology_constructors.cpp',
)
