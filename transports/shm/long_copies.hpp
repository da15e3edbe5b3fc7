#pragma once

#include <memory>

#include "transports/shm/process_memory.hpp"
#include "transports/shm/single_copy_choice.hpp"

namespace weft::shm {

// How long messages between this process and one peer are copied, in both directions.
class LongCopies final : public LocalCopies {
 public:
  LongCopies(CopyTraits traits, Presence& peer)
      : into_chunks(traits.weak_string_move, 1.6F), traits_(traits), presence_(peer) {}
  void allow_single_copies(std::unique_ptr<ProcessMemory> peer) { peer_ = std::move(peer); }

  void copy_out(std::byte* to, std::span<const std::byte> piece, Count length) override;

  bool offers_single_copy() const override { return peer_ != nullptr; }
  std::optional<Count> receivers_share(const std::byte* to, PeerAddress from, Count length,
                                       Busy receiver) override;
  bool read(std::byte* to, PeerAddress from, Count size, Count length) override;
  bool write(PeerAddress to, const std::byte* from, Count size) override {
    return peer_->is_open() && peer_->write(to, from, size);
  }

  void summon() override { presence_.summon(); }

  Copier into_chunks;

 private:
  bool is_peer_computing() const;
  Copier& out_of_chunks(Count length) { return length <= longest_cached ? cached_ : uncached_; }

  CopyTraits traits_;
  Presence& presence_;
  Copier cached_{traits_.weak_string_move};
  Copier uncached_ = Copier::past_caches(traits_.weak_string_move);
  SingleCopyChoice choice_{traits_};
  std::unique_ptr<ProcessMemory> peer_;
};

}  // namespace weft::shm
