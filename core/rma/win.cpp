#include "core/rma/win.hpp"

#include <algorithm>

#include "core/comm/constructors.hpp"
#include "core/comm/exchange.hpp"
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
  if (allocates) {
    place_memory(own, alignment);
    if (!segment_.locks.empty()) return;
    private_memory_ = rma::allocate_private(own.size, alignment);
    own.base = private_memory_.get();
  }

  for (const rma::Extent& extent : gather_from_all(*comm_, own).local) {
    if (allocates && extent.base == nullptr) {
      fail(ErrorClass::no_mem, "rank {} cannot allocate {} bytes", size(), extent.size);
    }
    targets_.push_back({extent});
  }
  targets_[rank_].near = flavor != rma::Flavor::dynamic;
  if (!rma::is_set(hints_, "no_locks")) keep_progress();
  client_ = std::make_unique<rma::Client>(comm_->team(), flavor == rma::Flavor::dynamic);
  server_ = std::make_unique<rma::Server>(comm_->team());
  if (flavor != rma::Flavor::dynamic) server_->attach(own.base, own.size);
}

Win::~Win() = default;

// Makes the window a segment if it can be one.
void Win::place_memory(rma::Extent own, Count alignment) {
  const Application mine{{own.size, alignment},
                         own.unit,
                         comm_->job().host(),
                         comm_->engine().shares_memory() ? 1 : 0,
                         rma::is_set(hints_, "alloc_shared_noncontig") ? 1 : 0};
  const std::vector<Application> all = gather_from_all(*comm_, mine).local;
  const bool must = flavor_ == rma::Flavor::shared;
  std::vector<rma::Wish> wishes;
  for (const Application& other : all) {
    if (other.host != all.front().host && must) {
      fail(ErrorClass::rma_shared, "ranks 0 and {} are on different hosts", wishes.size());
    }
    if (other.host != all.front().host) return;
    if (other.uses_shared_memory == 0 && !must && all.size() > 1) return;
    wishes.push_back(other.wish);
  }

  const bool gaps = !must || std::ranges::all_of(all, &Application::allows_gaps);
  segment_ =
      rma::share_segment(*comm_, wishes, !gaps, must ? coll::Need::required : coll::Need::optional);
  if (!segment_.mapping) return;
  for (const Application& other : all) {
    targets_.push_back({{segment_.bases[targets_.size()], other.wish.size, other.unit}, true});
  }
}

void Win::keep_progress() {
  if (size() > 1 && !progress_thread_) progress_thread_ = rma::serve_in_background(comm_->engine());
}

void Win::set_hints(const Hints& hints) {
  rma::adopt_hints(hints_, hints);
  if (server_ && !rma::is_set(hints_, "no_locks")) keep_progress();
}

void Win::close() {
  if (epoch_ > Epoch::fence) fail_epoch(nullptr);
  if (posted_) fail(ErrorClass::rma_sync, "the epoch that MPI_Win_post began is still open");
  attributes_.clear(*this);
  finish_operations();
  comm_->collectives().barrier();
  if (server_) server_->stop();
  // Requests can keep the object for longer.
  server_.reset();
  client_.reset();
  progress_thread_.reset();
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
  server_->attach(base, size);
}

void Win::detach(const void* base) {
  require_dynamic(flavor_);
  if (!server_->detach(base)) fail(ErrorClass::rma_attach, "no memory is attached at {}", base);
}

}  // namespace weft
