cli11 = dependency('CLI11')

# Each program finds the prefix one folder above itself, so all are built in this folder. Loading
# the C++ runtime as a shared library would take a third of a short job's time.
program_dep = declare_dependency(
  link_with: static_library('program', 'common/abis.cpp', 'common/program.cpp',
                            'common/foreign_mpi.cpp', 'common/linkage.cpp', 'common/redirect.cpp',
                            cpp_args: ['-DWEFT_LIBDIR="@0@"'.format(get_option('libdir')),
                                       '-DWEFT_INCLUDEDIR="@0@"'.format(get_option('includedir'))],
                            dependencies: core_dep),
  link_args: ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections'],
  dependencies: core_dep)

programs = {}
weftrun_sources = files(
  'weftrun/allocation.cpp',
  'weftrun/backtrace.cpp',
  'weftrun/binding.cpp',
  'weftrun/command_line.cpp',
  'weftrun/config_file.cpp',
  'weftrun/cpu_lists.cpp',
  'weftrun/guard.cpp',
  'weftrun/hand_over.cpp',
  'weftrun/hosts.cpp',
  'weftrun/input_copier.cpp',
  'weftrun/layout.cpp',
  'weftrun/local_job.cpp',
  'weftrun/main.cpp',
  'weftrun/mapping.cpp',
  'weftrun/mca.cpp',
  'weftrun/option_reader.cpp',
  'weftrun/option_table.cpp',
  'weftrun/options.cpp',
  'weftrun/processes.cpp',
  'weftrun/rank_file.cpp',
  'weftrun/rank_server.cpp',
  'weftrun/rank_setup.cpp',
  'weftrun/relay.cpp',
  'weftrun/remote_rank.cpp',
  'weftrun/streams.cpp',
  'weftrun/supervisor.cpp',
  'weftrun/text_file.cpp',
  'weftrun/timeout_report.cpp',
  'weftrun/usage_report.cpp',
)
programs += {'weftrun': executable('weftrun', weftrun_sources, poller_source,
                                   dependencies: program_dep, install: true)}
programs += {'weft-exec': executable('weft-exec', 'weft_exec.cpp', dependencies: program_dep,
                                     install: true)}
wrapper_args = []
foreach own, names : vendors_library_names
  wrapper_args += '-DWEFT_NAMES_OF_@0@="@1@"'.format(own.to_upper(), ' '.join(names))
endforeach
link_check = static_library('link_check', 'wrapper/link_check.cpp', dependencies: core_dep)
foreach wrapper, language : {'weftcc': 'c', 'weftcxx': 'cxx', 'weftfort': 'fortran'}
  programs += {wrapper: executable(wrapper, 'wrapper/main.cpp', link_with: link_check,
                                   cpp_args: [wrapper_args, '-DWEFT_LANGUAGE=' + language],
                                   dependencies: program_dep, install: true)}
endforeach
programs += {'weft-info': executable('weft-info', 'info/main.cpp', 'info/verdict.cpp',
                                     'info/cluster.cpp', 'info/cluster_report.cpp',
                                     missing_functions, override_options: 'optimization=0',
                                     dependencies: [program_dep, cli11, abi_dep],
                                     install: true)}

shared_library('weft_audit', 'audit.c', 'audit_foreign.c', include_directories: top,
               c_args: ['-ffreestanding', '-fno-stack-protector'],
               link_args: ['-nostdlib', '-Wl,--no-undefined'],
               override_options: ['b_sanitize=none', 'b_coverage=false'],
               install: true, install_dir: vendor_libdir)

# These let one folder on the library path serve every ABI. MVAPICH 4 has the last name.
installed_links += {
  vendor_libdir / 'libmpi_abi.so.1': '../libmpi_abi.so.1',
  vendor_libdir / 'libweft_cxx.so.1': '../libweft_cxx.so.1',
  vendor_libdir / 'libweft_fortran.so.1': '../libweft_fortran.so.1',
  vendor_libdir / 'libmpi.so.0': 'libmpi.so.12',
}
# What the wrappers' -l options find.
installed_links += {
  vendor_libdir / 'libmpich.so': 'libmpi.so.12',
  vendor_libdir / 'libmpi_cxx.so': 'libmpi_cxx.so.40',
  vendor_libdir / 'libweft_cxx_mpich.so': 'libweft_cxx_mpich.so.1',
  vendor_libdir / 'libmpi_mpifh.so': 'libmpi_mpifh.so.40',
  vendor_libdir / 'libweft_fortran_mpich.so': 'libweft_fortran_mpich.so.1',
}
if get_option('generic_names')
  installed_links += {'bin/mpiexec': 'weftrun', 'bin/mpirun': 'weftrun', 'bin/mpicc': 'weftcc',
                      'bin/mpicxx': 'weftcxx', 'bin/mpic++': 'weftcxx',
                      'bin/mpiCC': 'weftcxx', 'bin/mpicc_abi': 'weftcc',
                      'bin/mpifort': 'weftfort', 'bin/mpif90': 'weftfort',
                      'bin/mpif77': 'weftfort'}
endif

foreach tool : ['bench', 'conform', 'report']
  programs += {'weft-' + tool: configure_file(input: 'common/start.py', output: 'weft-' + tool,
                                              configuration: {'TOOL': tool}, install_dir: 'bin',
                                              install_mode: 'rwxr-xr-x')}
endforeach
subdir('bench')
subdir('conform')
subdir('report')
subdir('dss')
subdir('man')
subdir('pkgconfig')
