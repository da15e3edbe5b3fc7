transports_sources += files(
  'call.cpp',
  'card.cpp',
  'connection.cpp',
  'doorway.cpp',
  'graceful_close.cpp',
  'formats.cpp',
  'gateway.cpp',
  'external_peer.cpp',
  'line.cpp',
  'port.cpp',
  'wire.cpp',
  'xmpi.cpp',
)
