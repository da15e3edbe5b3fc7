core_sources += files(
  'cpus.cpp',
  'external_peers.cpp',
  'host_map.cpp',
  'host_segment.cpp',
  'job.cpp',
  'local_socket.cpp',
  'modex.cpp',
  'peer_list.cpp',
  'record_table.cpp',
  'secret.cpp',
  'shared_memory.cpp',
  'startup_wait.cpp',
  'launchers/host_exchange.cpp',
  'launchers/host_group.cpp',
  'launchers/launcher.cpp',
  'launchers/launcher_monitor.cpp',
  'launchers/launcher_tripwires.cpp',
  'launchers/pmi_client.cpp',
  'launchers/pmix_client.cpp',
  'launchers/spawn_request.cpp',
  'launchers/start_deadline.cpp',
  'launchers/store_client.cpp',
  'launchers/weftrun_client.cpp',
  'launchers/weftrun_protocol.cpp',
)

# Opened with dlopen when first needed, so only the headers are used.
hwloc = dependency('hwloc', version: '>=2.3', required: get_option('hwloc'))
pmix = dependency('pmix', required: get_option('pmix'), include_type: 'system')
core_deps += [dependency('dl'), hwloc.partial_dependency(compile_args: true),
              pmix.partial_dependency(compile_args: true)]
core_sources += files(hwloc.found() ? 'topology.cpp' : 'no_topology.cpp')
configure_file(output: 'pmix_found.hpp', configuration: {'WEFT_HAS_PMIX': pmix.found().to_int()})
