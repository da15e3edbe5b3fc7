core_sources += files(
  'client.cpp',
  'epochs.cpp',
  'hints.cpp',
  'latches.cpp',
  'memory.cpp',
  'operations.cpp',
  'regions.cpp',
  'server.cpp',
  'win.cpp',
)
