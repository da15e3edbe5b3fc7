#pragma once

#include <vector>

#include "transports/shm/long_copies.hpp"
#include "transports/shm/shm_context.hpp"

namespace weft::shm {

// Writes one member's packets to another: small ones in the ring, large ones in chunks.
class RingLink : public Link, public RingSender {
 public:
  RingLink(ShmContext& shm, Member to) : RingLink(shm, to, shm.segment().mailbox(to).state) {}
  virtual ~RingLink() = default;

  Count send(Header header, const Data& data, Count offset, SendFlags flags) override;
  RingSender* ring_sender() override { return this; }
  LongCopies* local_copies() override { return &copies_; }
  void reclaim() override {
    if (!chunks_due_.empty()) shm_.pool().reclaim(*this);
  }

 protected:
  // `rouse_reader` follows each packet unless `sleep` says that the reader is awake.
  RingLink(ShmContext& shm, Member to, const std::atomic<Sleep>& sleep)
      : RingLink(shm, to, sleep, shm.segment().map_ring(shm.self(), to)) {}

  bool rouse_reader() override;

 private:
  RingLink(ShmContext& shm, Member to, const std::atomic<Sleep>& sleep, Mapping memory);

  Reuse reuse_for(Count message) const;
  // How many chunks the link may hold.
  std::size_t window_for(Count message, Reuse reuse) const;
  Count send_in_ring(Header header, const Data& data, Count offset, Count size);
  Count refuse();
  void knock();

  Mapping memory_;
  Mailbox& reader_;
  ShmContext& shm_;
  Member to_;
  LongCopies copies_{shm_.traits, reader_.presence};
  // When each of the link's latest chunks comes back. A reader that is busy elsewhere can thus hold
  // only half of the pool.
  std::vector<std::uint64_t> chunks_due_;
  std::size_t chunks_used_ = 0;
};

}  // namespace weft::shm
