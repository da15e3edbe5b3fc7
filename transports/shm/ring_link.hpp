#pragma once

#include <vector>

#include "core/runtime/copier.hpp"
#include "transports/shm/station.hpp"

namespace weft::shm {

// Writes one member's packets to another: small ones in the ring, large ones in chunks.
class RingLink : public Link, public Chute {
 public:
  RingLink(Station& station, Member to)
      : RingLink(station, to, station.segment().mailbox(to).state) {}
  virtual ~RingLink() = default;

  Count send(Header header, const Data& data, Count offset, Pace pace) override;
  Chute* chute() override { return this; }
  Copier* copier() override { return &copier_; }

 protected:
  // `rouse_reader` follows each packet unless `sleep` says that the reader is awake.
  RingLink(Station& station, Member to, const std::atomic<Sleep>& sleep)
      : RingLink(station, to, sleep, station.segment().map_ring(station.self(), to)) {}

  bool rouse_reader() override;

 private:
  RingLink(Station& station, Member to, const std::atomic<Sleep>& sleep, Mapping memory);

  Reuse reuse_for(Count message) const;
  // How many chunks the link may hold.
  std::size_t window_for(Count message, Reuse reuse) const;
  Count send_in_ring(Header header, const Data& data, Count offset, Count size);
  Count refuse();

  Mapping memory_;
  Mailbox& reader_;
  Station& station_;
  Member to_;
  Copier copier_{1.6F};
  // When each of the link's latest chunks comes back. A reader that is busy elsewhere can thus hold
  // only half of the pool.
  std::vector<std::uint64_t> chunks_due_;
  std::size_t chunks_used_ = 0;
};

}  // namespace weft::shm
