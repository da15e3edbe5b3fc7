#include "core/runtime/launchers/spawn_request.hpp"

#include "datatypes/dss/dss.hpp"

namespace weft {

std::vector<std::byte> SpawnRequest::encode() const {
  dss::Buffer buffer;
  buffer.pack(parent_port).pack(universe_size).pack(tools).pack(binding).pack(mapping);
  for (const Program& program : programs) {
    buffer.pack(program.ranks).pack(program.appnum).pack(program.folder).pack(program.host);
    for (const auto* list : {&program.command, &program.variables}) {
      buffer.pack(list->size());
      for (const std::string& word : *list) buffer.pack(word);
    }
  }
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

SpawnRequest SpawnRequest::decode(std::span<const std::byte> bytes) {
  dss::Buffer buffer(bytes);
  SpawnRequest request{
      {}, buffer.unpack<std::string>(), buffer.unpack<int>(), buffer.unpack<std::string>()};
  request.binding = buffer.unpack<std::string>();
  request.mapping = buffer.unpack<std::string>();
  while (buffer.unread() > 0) {
    Program& program = request.programs.emplace_back(Program{{},
                                                             buffer.unpack<int>(),
                                                             buffer.unpack<int>(),
                                                             buffer.unpack<std::string>(),
                                                             buffer.unpack<std::string>()});
    for (auto* list : {&program.command, &program.variables}) {
      for (auto words = buffer.unpack<std::size_t>(); words > 0; --words)
        list->push_back(buffer.unpack<std::string>());
    }
  }
  return request;
}

}  // namespace weft
