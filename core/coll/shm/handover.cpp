#include "core/coll/shm/handover.hpp"

#include <array>

#include "core/base/error.hpp"
#include "core/runtime/local_socket.hpp"
#include "core/runtime/secret.hpp"

namespace weft::coll {
namespace {

// A connection blocks once the listener's queue is full, and before Linux 5.4 that holds 128.
constexpr int ranks_per_batch = 64;
// Rank 0 holds the memory, the listener and one connection. Two more are for the transports.
constexpr int descriptors_for_sharing = 5;

// Rank 0 makes the memory and hands it out. A collective follows each step, so no rank ever blocks
// on a socket, where it would make no progress.
class Handover {
 public:
  Handover(Sharers& all, Need need) : all_(all), need_(need), rank_(all.rank()) {}

  Mapping run(const char* name, std::size_t size) {
    if (!together([&] { prepare(name, size); })) return {};
    all_.bcast(&invitation_, sizeof invitation_, 0);
    for (int first = 1; first < all_.size(); first += ranks_per_batch) {
      const bool in_batch = rank_ >= first && rank_ < first + ranks_per_batch;
      if (!together([&] { in_batch ? connect() : void(); }) ||
          !together([&] { rank_ == 0 ? hand_out() : void(); })) {
        return {};
      }
    }
    Mapping mapping;
    if (!together([&] { mapping = Mapping(rank_ == 0 ? std::move(memory_) : take(), 0, size); })) {
      return {};
    }
    return mapping;
  }

 private:
  // Runs a step on every rank. If it fails on any, all return false or all throw.
  template <class Step>
  bool together(const Step& step) {
    int failed_rank = all_.size();
    std::array<char, 200> cause{};
    try {
      step();
    } catch (const std::exception& error) {
      failed_rank = rank_;
      std::string_view(error.what()).copy(cause.data(), cause.size() - 1);
    }
    failed_rank = all_.minimum(failed_rank);
    if (failed_rank == all_.size()) return true;
    if (need_ == Need::optional) return false;
    all_.bcast(cause.data(), std::ssize(cause), failed_rank);
    fail(ErrorClass::no_mem, "on rank {}: {}", failed_rank, cause.data());
  }

  static std::span<std::byte> bytes_in(Secret& secret) {
    return std::as_writable_bytes(std::span(&secret, 1));
  }

  void prepare(const char* name, std::size_t size) {
    if (need_ == Need::optional && !has_spare_descriptors(descriptors_for_sharing)) {
      fail(ErrorClass::other, "too few descriptors are left");
    }
    if (rank_ != 0) return;
    memory_ = make_shared_memory(name, size);
    if (all_.size() == 1) return;
    invitation_ = {listener_.emplace().address(), random_value<Secret>()};
  }

  void connect() {
    socket_ = LocalSocket::connect(invitation_.address);
    if (!socket_ || !socket_.send(bytes_in(invitation_.secret))) {
      fail(ErrorClass::other, "cannot reach rank 0 through a local socket");
    }
  }

  void hand_out() const {
    while (const LocalSocket external_peer = listener_->accept()) {
      Secret shown;
      if (external_peer.receive(bytes_in(shown), LocalSocket::Wait::no) &&
          shown == invitation_.secret) {
        external_peer.send(bytes_in(shown).first(1), memory_.get());
      }
    }
  }

  Descriptor take() const {
    std::array<std::byte, 1> note{};
    auto answer = socket_.receive(note, LocalSocket::Wait::no);
    if (!answer || !answer->attached) {
      fail(ErrorClass::other, "rank 0's shared memory did not arrive");
    }
    return std::move(answer->attached);
  }

  Sharers& all_;
  Need need_;
  int rank_;
  struct {
    LocalAddress address;
    Secret secret;
  } invitation_{};
  Descriptor memory_;
  std::optional<LocalListener> listener_;
  LocalSocket socket_;
};

}  // namespace

Mapping hand_over_memory(Sharers& all, const char* name, std::size_t size, Need need) {
  return Handover(all, need).run(name, size);
}

}  // namespace weft::coll
