standard_generated = custom_target(
  output: front_outputs, command: [generate, 'standard', '@OUTDIR@'],
  depend_files: [generator_inputs, 'types.h.in', 'older.h.in'],
  install: true, install_dir: [get_option('includedir') / 'weft/standard'] + not_installed)

standard_lib = shared_library('mpi_abi', front_sources, standard_generated, soversion: 1,
                              kwargs: front_options)

shared_library('weft_cxx', cxx_sources, standard_generated[0], soversion: 1,
               link_with: standard_lib, kwargs: cxx_options)

headers = get_option('includedir') / 'weft/standard'
printed = custom_target(command: [generate_fortran, 'standard', '@OUTDIR@'],
                        install_dir: [headers, false, false, false, headers],
                        kwargs: fortran_printing)
installed_links += {headers / 'wide/mpif.h': '../mpif_wide.h'}
modules = []
if gfortran.found()
  modules = custom_target(input: printed[1], install_dir: [headers, headers, false, headers, headers],
                          kwargs: fortran_compiling)[2]
endif
shared_library('weft_fortran', fortran_sources, standard_generated[0], printed[2], printed[3],
               modules, soversion: 1, link_with: standard_lib, kwargs: fortran_linking)

# For makefiles that name MPI's folders and libraries themselves. Without these links they would
# find another MPI's files in the system's folders.
if get_option('generic_names')
  module_files = gfortran.found() ? ['mpi.mod', 'mpi_f08.mod', 'mpi_ext.mod', 'mpi_f08_ext.mod'] : []
  foreach name : ['mpi.h', 'mpif.h', 'mpi-ext.h', 'mpif-ext.h'] + module_files
    installed_links += {get_option('includedir') / name: 'weft/standard' / name}
  endforeach
  foreach own, names : vendors_library_names
    foreach name : names
      installed_links += {get_option('libdir') / f'lib@name@.so': f'lib@own@.so.1'}
    endforeach
  endforeach
endif
