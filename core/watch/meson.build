core_sources += files(
  'call_site.cpp',
  'hopeless.cpp',
  'pending.cpp',
  'testimony.cpp',
  'usage.cpp',
  'watch.cpp',
)
