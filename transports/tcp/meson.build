transports_sources += files(
  'contact.cpp',
  'handshake.cpp',
  'leader_tree.cpp',
  'link.cpp',
  'tcp.cpp',
)
