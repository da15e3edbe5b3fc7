core_sources += files(
  'copier.cpp',
  'cpu_balancer.cpp',
)
