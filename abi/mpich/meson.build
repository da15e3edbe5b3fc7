mpich_generated = custom_target(
  output: front_outputs, command: [generate, 'mpich', '@OUTDIR@'],
  depend_files: [generator_inputs, 'types.h.in'],
  install: true, install_dir: [get_option('includedir') / 'weft/mpich'] + not_installed)

# The version is written as a suffix so that Meson makes no libmpi.so of its own.
mpich_lib = shared_library('mpi', front_sources, 'symbols.cpp', 'relatives.cpp', mpich_generated,
                           name_suffix: 'so.12', install_dir: vendor_libdir, kwargs: front_options)

# Not under MPICH's name: its classes are laid out differently, and its own library works over Weft.
shared_library('weft_cxx_mpich', cxx_sources, mpich_generated[0], name_suffix: 'so.1',
               link_with: mpich_lib, install_dir: vendor_libdir, kwargs: cxx_options)

# Debian's name for the same ABI: an empty library that needs the one above.
shared_library('mpich', 'debian_name.c', name_suffix: 'so.12', link_with: mpich_lib,
               install: true, install_dir: vendor_libdir, install_rpath: '$ORIGIN')

headers = get_option('includedir') / 'weft/mpich'
printed = custom_target(command: [generate_fortran, 'mpich', '@OUTDIR@'],
                        install_dir: [headers, false, false, false, headers],
                        kwargs: fortran_printing)
installed_links += {headers / 'wide/mpif.h': '../mpif_wide.h'}
modules = []
if gfortran.found()
  modules = custom_target(input: printed[1], install_dir: [headers, headers, false, headers, headers],
                          kwargs: fortran_compiling)[2]
endif
# Not under MPICH's names, since MPICH's own library must win where there is one.
shared_library('weft_fortran_mpich', fortran_sources, mpich_generated[0], printed[2], printed[3],
               modules, name_suffix: 'so.1', link_with: mpich_lib, install_dir: vendor_libdir,
               kwargs: fortran_linking)
