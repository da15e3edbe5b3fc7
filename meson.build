project('weft', 'c', 'cpp',
        version: '0.1.0',
        meson_version: '>=1.0.0',
        default_options: ['cpp_std=c++20', 'c_std=gnu11', 'optimization=2', 'debug=false',
                          'warning_level=2', 'libdir=lib', 'unity=on', 'unity_size=1000'])

cpp = meson.get_compiler('cpp')
fs = import('fs')
python = find_program('python3')

add_project_arguments('-fvisibility=hidden', '-fvisibility-inlines-hidden',
                      '-ffunction-sections', '-fdata-sections', '-fno-plt',
                      '-DBOOST_DISABLE_ASSERTS', language: 'cpp')
# Each target is compiled as one file, which reads the headers once and inlines across its sources.
# GCC takes those sources for headers.
add_project_arguments(cpp.get_supported_arguments('-Wno-subobject-linkage'), language: 'cpp')
# Clang objects to a call inside libstdc++ 12's own stable_sort.
if cpp.get_id() == 'clang'
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif
add_project_arguments('-DWEFT_VERSION="@0@"'.format(meson.project_version()),
                      language: ['c', 'cpp'])

if get_option('b_sanitize').contains('address')
  add_project_arguments('-DWEFT_NO_POOLS', language: 'cpp')
endif

# Every include is written from the top of the tree, so that it shows its layer.
top = include_directories('.')

foreach header : ['fmt/core.h', 'boost/intrusive/list.hpp', 'tsl/robin_map.h']
  cpp.has_header(header, required: true)
endforeach

# Symbolic links to install, each as {'path under the prefix': 'what it points to'}.
installed_links = {}

subdir('datatypes')
subdir('core')
subdir('transports')
subdir('abi')
subdir('tools')
subdir('packaging')
subdir('test')

install_subdir('docs', install_dir: get_option('datadir') / 'doc/weft', strip_directory: true)

link_pairs = []
foreach link, target : installed_links
  install_symlink(fs.name(link), pointing_to: target, install_dir: fs.parent(link))
  link_pairs += [link, target]
endforeach
meson.add_postconf_script(python, files('tools/stage.py'), get_option('prefix'), link_pairs)
