# Opened with dlopen when first needed, so only the headers are used.
libfabric = dependency('libfabric', version: '>=1.9', required: get_option('libfabric'))
if libfabric.found()
  transports_deps += libfabric.partial_dependency(compile_args: true)
  transports_sources += files(
    'adapters.cpp',
    'address_table.cpp',
    'card.cpp',
    'choice.cpp',
    'keepalive.cpp',
    'library.cpp',
    'ofi.cpp',
    'path_proof.cpp',
    'peer_monitor.cpp',
    'pinger.cpp',
    'provider_endpoint.cpp',
    'provider_rma.cpp',
    'providers.cpp',
  )
else
  transports_sources += files('no_ofi.cpp')
endif
