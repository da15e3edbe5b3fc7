# The other MPIs' names are in a folder that pkg-config searches only if it is told to.
languages = {
  'C': ['weft', ['ompi', 'ompi-c', 'mpi', 'mpi-c'], '', '-lmpi_abi'],
  'C++': ['weft-cxx', ['ompi-cxx', 'mpi-cxx'], '', '-lweft_cxx -lmpi_abi'],
  'Fortran': ['weft-fort', ['ompi-fort', 'mpi-fort'], '-fallow-argument-mismatch',
              '-lweft_fortran -lmpi_abi'],
}
foreach language, row : languages
  foreach name : [row[0]] + row[1]
    folder = (name == row[0] ? get_option('libdir') : vendor_libdir) / 'pkgconfig'
    up = []
    foreach part : folder.split('/')
      up += '..'
    endforeach
    configure_file(input: 'weft.pc.in', output: name + '.pc', install_dir: folder,
                   configuration: {'UP': '/'.join(up), 'LIBDIR': get_option('libdir'),
                                   'INCLUDEDIR': get_option('includedir'), 'LANGUAGE': language,
                                   'VERSION': meson.project_version(), 'FLAGS': row[2],
                                   'LIBRARIES': row[3]})
  endforeach
endforeach
