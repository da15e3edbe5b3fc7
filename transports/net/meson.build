# weftrun compiles this too, and needs nothing else of the transports.
poller_source = files('poller.cpp')
transports_sources += files(
  'acceptor.cpp',
  'address.cpp',
  'connector.cpp',
  'frame_reader.cpp',
  'poller.cpp',
  'reactor.cpp',
  'write_buffer.cpp',
  'socket.cpp',
)
# Static, so that a program's own libsodium cannot clash with it.
transports_deps += dependency('libsodium', static: true)
