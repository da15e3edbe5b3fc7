#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/runtime/job.hpp"
#include "core/runtime/modex.hpp"
#include "core/transport/transport.hpp"

namespace weft::test {

using Bytes = std::vector<std::byte>;
using Factory = std::function<std::unique_ptr<Transport>(Job&)>;

// Bytes that differ with the seed and with their place.
Bytes pattern(std::size_t size, unsigned seed);
bool is_readable(int descriptor, std::chrono::milliseconds patience);

// One rank's transport, and what it has been handed. The packets that one peer sends with one tag
// add up to a message.
struct Rank final : Sink {
  struct Arrivals {
    std::vector<Header> headers;
    std::map<int, Bytes> messages;
  };

  bool deliver(PeerId from, Header header, std::span<const std::byte> payload) override;
  std::byte* landing(PeerId from, Header header, Count size) override;
  void lose(PeerId peer, std::string_view cause) override;
  void request_progress() override { wants_progress = true; }

  Link& link(PeerId peer);
  // Offers the rest of a message until it is refused, and returns the new offset, or `refused` if
  // no packet was taken.
  Count offer(PeerId peer, int tag, const Data& data, Count offset = 0,
              SendFlags flags = SendFlags::now);
  // Sends messages until one is refused, and returns what was taken, as one message with tag 0.
  Bytes fill(PeerId peer);
  bool poll(PollDepth depth = PollDepth::thorough);
  const Bytes& message(PeerId peer, int tag) { return from[peer].messages[tag]; }

  std::function<void()> enter_host = [] {};
  Modex modex;
  std::unique_ptr<Job> job;
  std::unique_ptr<Transport> transport;  // null once the rank has exited
  std::map<PeerId, Link*> links;

  std::map<PeerId, Arrivals> from;
  std::multimap<PeerId, std::string> lost;
  std::function<bool(PeerId, Header)> on_packet = [](PeerId, Header) { return true; };
  bool wants_progress = false;
  bool offers_landing = false;
  std::map<PeerId, Bytes> landing_places;
  std::size_t landed = 0;  // packets delivered in their landing place
};

// The ranks of one job, all in this process and moved by one thread.
class Rig {
 public:
  // With `enter_host`, the ranks may be on several hosts: it moves the thread to a rank's.
  Rig(const Factory& factory, int size, const std::function<void(int)>& enter_host = {});
  ~Rig();

  Rank& operator[](PeerId rank) { return *ranks_[rank]; }
  // Polls the ranks, or only `polled`, until `done`. False if that takes 30 s.
  bool run_until(const std::function<bool()>& done, const std::vector<PeerId>& polled = {},
                 PollDepth depth = PollDepth::quick);
  void run_for(std::chrono::milliseconds time, const std::vector<PeerId>& polled = {});
  // Sends a whole message, polling every rank while it is refused.
  void send(PeerId from, PeerId to, int tag, const Data& data, SendFlags flags = SendFlags::now);
  // Whether a message gets through whole.
  bool carries(PeerId from, PeerId to, int tag, std::size_t size = 100);

 private:
  std::vector<Bytes> records_;
  std::vector<std::unique_ptr<Rank>> ranks_;
};

inline Data data_of(const Bytes& bytes) {
  return raw_bytes(bytes.data(), static_cast<Count>(bytes.size()));
}

}  // namespace weft::test
