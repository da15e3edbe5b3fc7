#include "core/rma/win.hpp"

#include <algorithm>

#include "core/comm/constructors.hpp"
#include "core/comm/exchange.hpp"
#include "core/comm/failures.hpp"
#include "core/comm/hints.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/rma/background.hpp"
#include "core/rma/client.hpp"
#include "core/rma/hints.hpp"
#include "core/rma/server.hpp"
#include "core/runtime/job.hpp"

namespace weft {

namespace {

// What each rank tells the others before memory is allocated.
struct Application {
  rma::Wish wish;
  Count unit;
  HostId host;
  std::int32_t uses_shared_memory;
  std::int32_t allows_gaps;
};

// What each rank tells the others of its part, and of its ways to theirs.
struct Exposure {
  rma::Extent extent;
  MemoryKey key;
  std::int32_t slot;
  std::uint8_t is_registered;
  std::uint8_t has_neighbours;
  std::uint8_t copies_to_all;
  std::uint8_t unused = 0;
};

void check_size(Count size) {
  if (size < 0) fail(ErrorClass::size, "size {} is negative", size);
}

void require_dynamic(rma::Flavor flavor) {
  if (flavor != rma::Flavor::dynamic) {
    fail(ErrorClass::rma_flavor, "the window was not made by MPI_Win_create_dynamic");
  }
}

}  // namespace

Win::Win(Comm& parent, rma::Flavor flavor, rma::Extent own, const Hints& hints)
    : flavor_(flavor), rank_(parent.rank()), group_(&parent.group()), hints_(rma::default_hints()) {
  parent.require_intra();
  check_size(own.size);
  if (own.unit <= 0) fail(ErrorClass::disp, "disp_unit {} is not positive", own.unit);
  rma::adopt_hints(hints_, hints);
  const bool allocates = flavor == rma::Flavor::allocate || flavor == rma::Flavor::shared;
  const auto alignment = static_cast<Count>(allocates ? alignment_in(hints) : 1);

  comm_ = split_comm(parent, Color{}, 0);
  targets_.resize(comm_->size());
  set_name("");
  if (allocates) share_host_memory(own, alignment);
  if (segment_.mapping) {
    own.base = targets_[rank_].base;
  } else if (allocates) {
    private_memory_ = rma::allocate_private(own.size, alignment);
    own.base = private_memory_.get();
  }
  if (std::ssize(segment_.controls) < size()) connect(own);
  for (int rank = 0; rank < size(); ++rank) {
    if (targets_[rank].control != nullptr) lockable_.push_back(rank);
  }
}

Win::~Win() = default;

void Win::share_host_memory(rma::Extent own, Count alignment) {
  const Application mine{{own.size, alignment},
                         own.unit,
                         comm_->job().host(),
                         comm_->engine().shares_memory() ? 1 : 0,
                         rma::is_set(hints_, "alloc_shared_noncontig") ? 1 : 0};
  const std::vector<Application> all = gather_from_all(*comm_, mine).local;
  const bool must = flavor_ == rma::Flavor::shared;
  const auto shares = [&](const Application& each) {
    return each.uses_shared_memory != 0 || must || size() == 1;
  };
  std::vector<int> members;
  std::vector<rma::Wish> wishes;
  for (int rank = 0; rank < size(); ++rank) {
    if (must && all[rank].host != all.front().host) {
      fail(ErrorClass::rma_shared, "ranks 0 and {} are on different hosts", rank);
    }
    if (!shares(mine) || !shares(all[rank]) || all[rank].host != mine.host) continue;
    members.push_back(rank);
    wishes.push_back(all[rank].wish);
  }
  if (std::ranges::none_of(all, shares)) return;

  Ref<Comm> host = comm_;
  if (std::ssize(members) < size()) {
    host =
        split_comm(*comm_, members.size() > 1 ? std::optional(Color{mine.host}) : std::nullopt, 0);
    if (!host) return;
  }
  const bool gaps = !must || std::ranges::all_of(all, &Application::allows_gaps);
  segment_ =
      rma::share_segment(*host, wishes, !gaps, must ? coll::Need::required : coll::Need::optional);
  for (std::size_t member = 0; member < segment_.bases.size(); ++member) {
    const Application& other = all[members[member]];
    Target& target = targets_[members[member]];
    target = {{segment_.bases[member], other.wish.size, other.unit}};
    target.near = true;
    target.control = &segment_.controls[member];
  }
}

// Finds the ways to the targets that are not in the segment. Every rank has sent a message by now,
// for the window's communicator.
void Win::connect(rma::Extent own) {
  const Team& team = comm_->team();
  Engine& engine = team.engine();
  const bool dynamic = flavor_ == rma::Flavor::dynamic;
  Target& self = targets_[rank_];
  if (!self.near) self.control = &control_.emplace(engine.neighbour(team.peer(rank_))).get();

  FabricMemory* const fabric = dynamic ? nullptr : engine.fabric_memory();
  bool uses_fabric = false;
  Exposure mine{own, {}, control_ ? control_->index() : rma::ControlSlot::unshared, 0, 0, 1};
  for (int rank = 0; rank < size(); ++rank) {
    if (rank == rank_) continue;
    Neighbour* const neighbour = engine.neighbour(team.peer(rank));
    if (neighbour != nullptr && !neighbour->shared_area().empty() && neighbour->allows_copies()) {
      targets_[rank].neighbour = neighbour;
    }
    mine.has_neighbours |= neighbour != nullptr;
    mine.copies_to_all &= targets_[rank].neighbour != nullptr;
    uses_fabric |= fabric != nullptr && rma::is_tagged(team, rank);
  }
  if (uses_fabric && own.base != nullptr && own.size > 0) {
    registration_ = fabric->register_memory({own.base, static_cast<std::size_t>(own.size)},
                                            FabricMemory::Use::window);
  }
  if (registration_) mine.key = registration_->key();
  mine.is_registered = registration_ != nullptr;

  const std::vector<Exposure> all = gather_from_all(*comm_, mine).local;
  std::vector<std::optional<MemoryKey>> keys(uses_fabric ? size() : 0);
  for (int rank = 0; rank < size(); ++rank) {
    const Exposure& other = all[rank];
    if (other.extent.base == nullptr && other.extent.size > 0 && flavor_ == rma::Flavor::allocate) {
      fail(ErrorClass::no_mem, "rank {} cannot allocate {} bytes", rank, other.extent.size);
    }
    needs_serving_ |= other.copies_to_all == 0 || other.slot == rma::ControlSlot::unshared;
    Target& target = targets_[rank];
    if (target.near) continue;
    static_cast<rma::Extent&>(target) = other.extent;
    if (rank == rank_) continue;
    target.control = rma::ControlSlot::find(engine.neighbour(team.peer(rank)), other.slot);
    if (target.control == nullptr) target.neighbour = nullptr;
    if (uses_fabric && other.is_registered != 0 && rma::is_tagged(team, rank))
      keys[rank] = other.key;
  }
  self.near = !dynamic;
  is_distant_pair_ = size() == 2 && all[0].has_neighbours == 0 && all[1].has_neighbours == 0;

  keep_progress();
  client_ = std::make_unique<rma::Client>(team, targets_, epoch_, dynamic);
  if (uses_fabric) client_->use_fabric(*fabric, std::move(keys));
  server_ = std::make_unique<rma::Server>(team, targets_);
  if (!dynamic) server_->regions().attach(own.base, own.size);
}

void Win::keep_progress() {
  if (!needs_serving_ || size() == 1 || progress_thread_ || rma::is_set(hints_, "no_locks")) return;
  progress_thread_ = rma::serve_in_background(comm_->engine());
}

void Win::set_name(std::string name) {
  name_ = std::move(name);
  comm_->serves =
      name_.empty() ? text("an unnamed window of {} ranks", size()) : text("window {:?}", name_);
}

void Win::set_hints(const Hints& hints) {
  rma::adopt_hints(hints_, hints);
  keep_progress();
}

void Win::close() {
  // A death may have left an epoch that cannot be closed.
  const bool is_whole = comm_->team().context().failed().empty();
  if (is_whole && epoch_ > Epoch::fence) fail_epoch(nullptr);
  if (is_whole && posted_)
    fail(ErrorClass::rma_sync, "the epoch that MPI_Win_post began is still open");
  attributes_.clear(*this);
  finish_operations();
  await_survivors(*comm_);
  if (server_) server_->stop();
  // Requests can keep the object for longer.
  server_.reset();
  client_.reset();
  progress_thread_.reset();
  registration_.reset();
  control_.reset();
  segment_ = {};
  private_memory_.reset();
  comm_.reset();
}

rma::Extent Win::shared_extent(int rank) const {
  if (flavor_ == rma::Flavor::dynamic) {
    fail(ErrorClass::rma_flavor, "a dynamic window has no memory to share");
  }
  if (rank == proc_null) {
    // Every rank of a created window gets the same answer, which only that rank can reach.
    const auto first = std::ranges::find_if(targets_, [&](const Target& target) {
      return (target.near || flavor_ == rma::Flavor::create) && target.size > 0;
    });
    rank = first == targets_.end() ? 0 : static_cast<int>(first - targets_.begin());
  }
  const Target& target = targets_[rank];
  return target.near ? rma::Extent(target) : rma::Extent{.unit = target.unit};
}

void Win::attach(const void* base, Count size) {
  require_dynamic(flavor_);
  check_size(size);
  server_->regions().attach(base, size);
}

void Win::detach(const void* base) {
  require_dynamic(flavor_);
  if (!server_->regions().detach(base))
    fail(ErrorClass::rma_attach, "no memory is attached at {}", base);
}

}  // namespace weft
