# Compiled once for each ABI, against its mpi.h and traits.
front_sources = []
# Compiled once for all ABIs; they include no mpi.h.
abi_sources = files('crash_handler.cpp', 'objects.cpp', 'observers.cpp', 'single_abi.cpp',
                    'startup.cpp', 'world.cpp')
abi_deps = [dependency('dl'), core_dep, transports_dep]

subdir('api')
subdir('bindings')
subdir('check')
subdir('weft')

abi_lib = static_library('abi', abi_sources, dependencies: abi_deps, pic: true)
abi_dep = declare_dependency(link_with: abi_lib, dependencies: abi_deps)

# Only functions bind within a library: the live copy of an exported object may be the program's.
export_map = meson.current_source_dir() / 'exports.map'
front_link_args = ['-Wl,--version-script=' + export_map, '-Wl,--exclude-libs,ALL',
                   '-Wl,--gc-sections', '-Wl,-Bsymbolic-functions', '-Wl,-z,nodelete']
front_options = {'dependencies': abi_dep, 'cpp_args': '-DWEFT_SKIP_MPICXX',
                 'link_args': front_link_args,
                 'link_depends': export_map, 'install': true}
vendor_libdir = get_option('libdir') / 'weft'

# What makefiles write after -l for MPICH and Open MPI, by the library of the standard ABI that serves.
vendors_library_names = {
  'mpi_abi': ['mpi', 'mpich'],
  'weft_cxx': ['mpicxx', 'mpichcxx', 'mpi_cxx'],
  'weft_fortran': ['mpifort', 'mpichfort', 'mpichf90', 'fmpich', 'mpi_mpifh', 'mpi_usempi',
                   'mpi_usempif08', 'mpi_usempi_ignore_tkr', 'mpi_f77', 'mpi_f90'],
}

foreach name : ['mpi-ext.h', 'mpif-ext.h']
  install_headers(name, subdir: 'weft/standard')
  foreach abi : ['mpich', 'openmpi']
    installed_links += {get_option('includedir') / 'weft' / abi / name: '../standard' / name}
  endforeach
endforeach

subdir('fortran')
subdir('cxx')
subdir('standard')
subdir('mpich')
subdir('openmpi')
