core_sources += files(
  'attributes.cpp',
  'datatype.cpp',
  'errhandler.cpp',
  'error_codes.cpp',
  'info.cpp',
  'op.cpp',
)
