core_sources += files(
  'call_site.cpp',
  'finishers.cpp',
  'hopeless.cpp',
  'pending.cpp',
  'hang_report.cpp',
  'usage.cpp',
  'wait_graph.cpp',
  'watch.cpp',
)
