core_sources += files(
  'copier.cpp',
  'cpus.cpp',
  'launcher.cpp',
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
  'topology.cpp',
  'weftrun_client.cpp',
  'weftrun_protocol.cpp',
  'peer_list.cpp',
  'shared_memory.cpp',
  'secret.cpp',
)

# Opened with dlopen when first needed, so only the headers are used.
core_deps += dependency('hwloc', version: '>=2.3').partial_dependency(compile_args: true)
core_deps += dependency('dl')
pmix = dependency('pmix', required: false, include_type: 'system')
core_deps += pmix.partial_dependency(compile_args: true)
configure_file(output: 'pmix_found.hpp', configuration: {'WEFT_HAS_PMIX': pmix.found().to_int()})
