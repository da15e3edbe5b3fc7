# The arguments with which each ABI's folder prints and builds its Fortran library. The library is C++;
# only the modules need a Fortran compiler. The rules themselves stand in each folder, because their
# outputs have the same names for every ABI, and Meson puts an output beside its rule.
gfortran = find_program('gfortran', required: get_option('fortran'))

generate_fortran = [python, '-B', files('../api/generate_fortran.py')]
fortran_printing = {
  'output': ['mpif.h', 'modules.f90', 'fortran_abi.inc', 'fortran_entry_points.inc',
             'mpif_wide.h'],
  'depend_files': generator_inputs + files(
    '../api/fortran_entry_points.py', '../api/fortran_modules.py', '../api/fortran_table.py',
    '../api/fortran/differences.api', '../api/fortran/functions.api', '../api/fortran/kinds.api',
    '../api/fortran/modules.f90.in', '../api/fortran/sentinels.api'),
  'install': true,
}

# gfortran leaves a module alone if it would not change, which Ninja notices.
fortran_compiling = {
  'output': ['mpi.mod', 'mpi_f08.mod', 'modules.o', 'mpi_ext.mod', 'mpi_f08_ext.mod'],
  'command': [gfortran, '-O2', '-fPIC', '-J@OUTDIR@', '-c', '@INPUT@', '-o', '@OUTPUT2@'],
  'install': true,
}

fortran_sources = files('entry_points.cpp', 'sections.cpp')
fortran_map = meson.current_source_dir() / 'exports.map'
# Fortran cannot catch an exception, and clean-ups would double the time to compile.
fortran_linking = {
  'cpp_args': ['-fno-exceptions'],
  'include_directories': top,
  'link_whole': static_library('fortran_text', 'text.cpp', include_directories: top, pic: true),
  'link_args': ['-Wl,--version-script=' + fortran_map],
  'link_depends': fortran_map,
  'install': true,
  'install_rpath': '$ORIGIN',
}
