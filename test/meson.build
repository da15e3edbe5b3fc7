catch2 = dependency('catch2', version: '<3', required: get_option('tests'))
rapidcheck = cpp.find_library('rapidcheck', has_headers: 'rapidcheck.h',
                              required: get_option('tests'))
if catch2.found() and rapidcheck.found()
  subdir('unit')
  subdir('sim')
  subdir('programs')
endif
subdir('dss')
