front_sources += files(
  'cxx.cpp',
  'datatypes.cpp',
  'collectives.cpp',
  'communicators.cpp',
  'processes.cpp',
  'topologies.cpp',
  'frame/arguments.cpp',
  'frame/guard.cpp',
  'frame/handles.cpp',
  'frame/observe.cpp',
  'frame/unbound.cpp',
  'attributes.cpp',
  'environment.cpp',
  'errors.cpp',
  'failures.cpp',
  'info.cpp',
  'io.cpp',
  'languages.cpp',
  'one_sided.cpp',
  'point_to_point.cpp',
  'requests.cpp',
  'startup.cpp',
  'tools.cpp',
)

abi_sources += files(
  'frame/failure.cpp',
)
