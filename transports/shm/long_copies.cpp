#include "transports/shm/long_copies.hpp"

namespace weft::shm {

void LongCopies::copy_out(std::byte* to, std::span<const std::byte> piece, Count length) {
  out_of_chunks(length).copy(to, raw_bytes(piece.data(), std::ssize(piece)), 0, std::ssize(piece));
}

// One that is about to wait for what it has started is away for a moment too.
bool LongCopies::is_peer_computing() const {
  constexpr std::chrono::microseconds moment{3};
  if (!presence_.is_away()) return false;
  const auto end = std::chrono::steady_clock::now() + moment;
  while (presence_.is_away()) {
    if (std::chrono::steady_clock::now() > end) return true;
  }
  return false;
}

std::optional<Count> LongCopies::receivers_share(const std::byte* to, PeerAddress from,
                                                 Count length, Busy receiver) {
  if (peer_ == nullptr || !suits_direct_copy(length)) return std::nullopt;
  // The side that is inside MPI does it all.
  if (is_peer_computing() && peer_->is_open()) return length;
  if (receiver == Busy::computing && peer_->is_open()) return 0;
  const bool sends_too = receiver == Busy::sending;
  // The kernel copies with a string move, and the timings of other messages say nothing of its
  // trap.
  const bool single =
      traits_.always_direct ||
      (!(traits_.weak_string_move && traps_weak_string_move(to, from)) &&
       choice_.prefers_direct(length, out_of_chunks(length), sends_too ? &into_chunks : nullptr));
  if (!single || !peer_->is_open()) return std::nullopt;
  // The sender takes half, unless it has no core or is likely to be reading a message itself.
  return traits_.oversubscribed || sends_too ? length : length - length / 2;
}

bool LongCopies::read(std::byte* to, PeerAddress from, Count size, Count length) {
  const auto start = std::chrono::steady_clock::now();
  if (!peer_->read(to, from, size)) {
    choice_.note_failure(length);
    return false;
  }
  choice_.note_read(length, (std::chrono::steady_clock::now() - start) / static_cast<float>(size));
  return true;
}

}  // namespace weft::shm
