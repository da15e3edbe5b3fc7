front_sources += files(
  'collectives.cpp',
  'files.cpp',
  'point_to_point.cpp',
  'requests.cpp',
  'unbuffered.cpp',
  'windows.cpp',
)

abi_sources += files(
  'ledger.cpp',
  'process_check.cpp',
  'thread_rules.cpp',
)
