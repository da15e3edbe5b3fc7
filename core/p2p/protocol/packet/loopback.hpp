#pragma once

#include <boost/container/vector.hpp>

#include "core/transport/transport.hpp"

namespace weft::packet {

// The link from a process to itself. Packets wait for `deliver`, as they would in a transport, so
// that the protocols never re-enter themselves.
class Loopback final : public Link {
 public:
  Count send(Header header, const Data& data, Count offset, SendFlags flags) override;

  bool empty() const { return packets_.empty(); }
  void deliver(PeerId self, Sink& sink);

 private:
  boost::container::vector<std::byte> packets_;
  boost::container::vector<std::byte> delivering_;
};

}  // namespace weft::packet
