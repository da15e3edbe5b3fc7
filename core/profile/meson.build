core_deps += dependency('nlohmann_json')
core_sources += files(
  'call_kinds.cpp',
  'clock_offset.cpp',
  'job_profile.cpp',
  'late_ranks.cpp',
  'poll_gaps.cpp',
  'profile_reporter.cpp',
  'profiler.cpp',
  'rank_profile.cpp',
  'stats_writer.cpp',
  'trace_log.cpp',
  'trace_writer.cpp',
)
