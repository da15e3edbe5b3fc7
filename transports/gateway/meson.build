transports_sources += files(
  'authenticator.cpp',
  'connection.cpp',
  'contact.cpp',
  'external_peer.cpp',
  'formats.cpp',
  'gateway.cpp',
  'graceful_close.cpp',
  'line.cpp',
  'outgoing_connection.cpp',
  'port.cpp',
  'xmpi.cpp',
)
