# Each page is its program's --help, so the two cannot drift apart.
help2man = find_program('help2man', required: get_option('man'))
if not help2man.found() or not meson.can_run_host_binaries()
  subdir_done()
endif

summaries = {
  'weftrun': 'start an MPI job on Weft',
  'weft-exec': 'run one MPI process on Weft',
  'weftcc': 'compile and link C programs with Weft',
  'weftcxx': 'compile and link C++ programs with Weft',
  'weftfort': 'compile and link Fortran programs with Weft',
  'weft-info': 'describe Weft, or what a program needs of it',
  'weft-dss': 'turn DSS buffers into text and back',
  'weft-bench': 'measure Weft beside other MPI libraries',
  'weft-conform': 'judge an MPI library against the standard',
  'weft-report': 'draw where the time of a traced MPI job went',
}
foreach name, summary : summaries
  custom_target(output: name + '.1', input: [programs[name], 'see_also.h2m'], capture: true,
                command: [help2man, '--no-info', '--name', summary, '--source=Weft',
                          '--version-string', meson.project_version(), '--include=@INPUT1@',
                          '--help-option', name == 'weft-bench' ? 'compare --help' : '--help',
                          meson.project_build_root() / 'bin' / name],
                install: true, install_dir: get_option('mandir') / 'man1')
endforeach
