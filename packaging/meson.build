modulefile_folder = get_option('datadir') / 'modulefiles/weft'
up = []
foreach part : modulefile_folder.split('/')
  up += '..'
endforeach
configure_file(input: 'modulefile.in', output: meson.project_version(),
               install_dir: modulefile_folder,
               configuration: {'UP': '/'.join(up), 'LIBDIR': get_option('libdir'),
                               'VERSION': meson.project_version()})
