transports_sources += files(
  'contact.cpp',
  'handshake.cpp',
  'link.cpp',
  'tcp.cpp',
)
