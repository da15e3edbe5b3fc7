openmpi_generated = custom_target(
  output: front_outputs, command: [generate, 'openmpi', '@OUTDIR@'],
  depend_files: [generator_inputs, 'types.h.in'],
  install: true, install_dir: [get_option('includedir') / 'weft/openmpi'] + not_installed)

# The version is written as a suffix so that Meson makes no libmpi.so of its own.
openmpi_lib = shared_library('mpi', front_sources, 'symbols.cpp', openmpi_generated,
                             name_suffix: 'so.40', install_dir: vendor_libdir,
                             kwargs: front_options)

# Without this link, dlopen("libmpi.so") would bring in the system's MPI.
installed_links += {vendor_libdir / 'libmpi.so': 'libmpi.so.40'}

shared_library('mpi_cxx', cxx_sources, openmpi_generated[0], name_suffix: 'so.40',
               link_with: openmpi_lib, install_dir: vendor_libdir, kwargs: cxx_options)

headers = get_option('includedir') / 'weft/openmpi'
printed = custom_target(command: [generate_fortran, 'openmpi', '@OUTDIR@'],
                        install_dir: [headers, false, false, false, headers],
                        kwargs: fortran_printing)
installed_links += {headers / 'wide/mpif.h': '../mpif_wide.h'}
modules = []
if gfortran.found()
  modules = custom_target(input: printed[1], install_dir: [headers, headers, false, headers, headers],
                          kwargs: fortran_compiling)[2]
endif
shared_library('mpi_mpifh', fortran_sources, openmpi_generated[0], printed[2], printed[3],
               modules, name_suffix: 'so.40', link_with: openmpi_lib, install_dir: vendor_libdir,
               kwargs: fortran_linking)
