core_sources += files(
  'cpus.cpp',
  'launcher.cpp',
  'launcher_tripwires.cpp',
  'local_socket.cpp',
  'modex.cpp',
  'guests.cpp',
  'host_segment.cpp',
  'job.cpp',
  'overseer.cpp',
  'pmi_client.cpp',
  'pmix_client.cpp',
  'spawn_request.cpp',
  'store_client.cpp',
  'weftrun_client.cpp',
  'weftrun_protocol.cpp',
  'peer_list.cpp',
  'shared_memory.cpp',
  'secret.cpp',
)

# Opened with dlopen when first needed, so only the headers are used.
hwloc = dependency('hwloc', version: '>=2.3', required: get_option('hwloc'))
pmix = dependency('pmix', required: get_option('pmix'), include_type: 'system')
core_deps += [dependency('dl'), hwloc.partial_dependency(compile_args: true),
              pmix.partial_dependency(compile_args: true)]
core_sources += files(hwloc.found() ? 'topology.cpp' : 'no_topology.cpp')
configure_file(output: 'pmix_found.hpp', configuration: {'WEFT_HAS_PMIX': pmix.found().to_int()})
