chapters = [
  'attributes', 'collectives', 'communicators', 'datatypes', 'environment', 'errors', 'extensions',
  'info', 'io', 'languages', 'one_sided', 'point_to_point', 'processes', 'requests', 'startup',
  'tools', 'topologies',
  'cxx', 'failures',
]

generate = [python, '-B', files('generate.py')]
generator_inputs = files('c_text.py', 'table.py', 'constants.api', 'kinds.api', 'mpi.h.in')
generator_inputs += files('cxx_text.py', '../cxx/basics.hpp', '../cxx/comm.hpp',
                          '../cxx/comm_classes.hpp', '../cxx/datatypes.hpp', '../cxx/file.hpp',
                          '../cxx/requests.hpp', '../cxx/win.hpp')
# What the generator prints for an ABI. Only the first is installed.
front_outputs = ['mpi.h', 'constants.inc', 'unbound.inc']
foreach chapter : chapters
  generator_inputs += files('functions' / chapter + '.api')
  front_outputs += chapter + '.inc'
endforeach
not_installed = []
foreach output : range(front_outputs.length() - 1)
  not_installed += false
endforeach

# Rows of {"chapter", "MPI_Name"}, included as "abi/api/missing_functions.inc".
missing_functions = custom_target(output: 'missing_functions.inc', depend_files: generator_inputs,
                                  command: [generate, 'missing', '@OUTDIR@'])
