#pragma once

#include <memory>

#include "transports/shm/process_memory.hpp"
#include "transports/shm/shm_context.hpp"
#include "transports/shm/single_copy_choice.hpp"

namespace weft::shm {

// How long messages between this process and one peer are copied, in both directions.
class LongCopies final : public LocalCopies {
 public:
  explicit LongCopies(ShmContext& shm) : shm_(shm), choice_(shm.ranks_per_core > 1) {}
  void allow_single_copies(std::unique_ptr<ProcessMemory> peer) { peer_ = std::move(peer); }

  void copy_out(std::byte* to, std::span<const std::byte> piece, Count length) override;

  bool offers_single_copy() const override { return peer_ != nullptr; }
  Count receivers_share(const std::byte* to, PeerAddress from, Count length,
                        bool sends_too) override;
  bool read(std::byte* to, PeerAddress from, Count size, Count length) override;
  bool write(PeerAddress to, const std::byte* from, Count size) override {
    return peer_->is_open() && peer_->write(to, from, size);
  }

  Copier into_chunks{1.6F};

 private:
  Copier& out_of_chunks(Count length) { return length <= longest_cached ? cached_ : uncached_; }

  ShmContext& shm_;
  Copier cached_;
  Copier uncached_ = Copier::past_caches();
  SingleCopyChoice choice_;
  std::unique_ptr<ProcessMemory> peer_;
};

}  // namespace weft::shm
