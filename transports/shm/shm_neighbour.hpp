#pragma once

#include "core/base/error.hpp"
#include "core/transport/remote_memory.hpp"
#include "transports/shm/segment.hpp"

namespace weft::shm {

class ShmNeighbour final : public Neighbour {
 public:
  ShmNeighbour(const Segment& segment, Member self, Member member, PeerId peer)
      : segment_(segment),
        member_(member),
        own_card_(segment.mailbox(self).process),
        memory_(own_card_, segment.mailbox(member).process, peer) {}

  std::span<std::byte> shared_area() override {
    try {
      if (!area_) area_ = segment_.map_area(member_);
    } catch (const Error&) {
      return {};
    }
    return {area_.data(), Segment::area_size};
  }

  bool allows_copies() override { return own_card_.pid != 0 && memory_.is_open(); }
  Count read(std::span<const iovec> here, std::span<const iovec> there) override {
    return memory_.read(here, there);
  }
  Count write(std::span<const iovec> here, std::span<const iovec> there) override {
    return memory_.write(here, there);
  }

 private:
  const Segment& segment_;
  Member member_;
  const ProcessCard& own_card_;
  ProcessMemory memory_;
  Mapping area_;
};

}  // namespace weft::shm
