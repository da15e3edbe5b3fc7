core_sources += files(
  'block_allocator.cpp',
  'command.cpp',
  'descriptor.cpp',
  'engine_lock.cpp',
  'error.cpp',
  'files.cpp',
  'log.cpp',
  'settings.cpp',
  'shared_library.cpp',
  'thread.cpp',
  'words.cpp',
)
