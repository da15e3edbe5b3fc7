#pragma once

#include <boost/container/static_vector.hpp>

#include "core/rma/commands.hpp"
#include "core/rma/control.hpp"

namespace weft::rma {

// Carries out commands on a neighbour's memory with the kernel's copies, so that the neighbour
// takes no part. It lives for one call.
class SingleCopy {
 public:
  SingleCopy(Neighbour& neighbour, Latch& latch, const Team& team)
      : neighbour_(neighbour), latch_(latch), team_(team), blocks_(team.blocks()) {}

  // Returns how many of the commands are done, which is all unless the kernel refuses. Of the
  // others, only puts and gets may have been begun: it throws if an accumulate is left half done.
  int carry_out(const Command* commands, int count, std::byte* reply);
  bool copy(bool outward, std::byte* here, Stride there);

 private:
  static constexpr std::size_t runs_in_a_call = 128;

  bool update(const Command& command, std::byte* old);
  bool read(std::byte* to, Strides from);
  bool read_with_gaps(std::byte* to, Stride from);
  // Runs are collected, since a system call costs as much as three of them.
  bool add(bool outward, std::byte* here, Strides there, Count bytes);
  bool flush();

  Neighbour& neighbour_;
  Latch& latch_;
  const Team& team_;
  BlockAllocator& blocks_;
  bool outward_ = false;
  Count collected_ = 0;  // bytes
  Count written_ = 0;
  boost::container::static_vector<iovec, runs_in_a_call> here_;
  boost::container::static_vector<iovec, runs_in_a_call> there_;
};

}  // namespace weft::rma
