#pragma once

#include <boost/container/vector.hpp>

#include "core/transport/transport.hpp"
#include "datatypes/long_copy.hpp"

namespace weft::packet {

// The link from a process to itself. Packets wait for `deliver`, as they would in a transport, so
// that the protocols never re-enter themselves.
class Loopback final : public Link, LocalCopies {
 public:
  Count send(Header header, const Data& data, Count offset, SendFlags flags) override;
  LocalCopies* local_copies() override { return this; }

  bool empty() const { return packets_.empty(); }
  void deliver(PeerId self, Sink& sink);

 private:
  void copy_out(std::byte* to, std::span<const std::byte> piece, Count /*length*/) override {
    copy_bytes(to, piece.data(), piece.size());
  }
  bool offers_single_copy() const override { return true; }
  std::optional<Count> receivers_share(const std::byte* /*to*/, PeerAddress /*from*/, Count length,
                                       Busy /*receiver*/) override {
    return length;
  }
  bool read(std::byte* to, PeerAddress from, Count size, Count length) override;
  bool write(PeerAddress /*to*/, const std::byte* /*from*/, Count /*size*/) override {
    return false;
  }

  boost::container::vector<std::byte> packets_;
  boost::container::vector<std::byte> delivering_;
};

}  // namespace weft::packet
