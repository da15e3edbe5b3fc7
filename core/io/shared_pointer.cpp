#include "core/io/shared_pointer.hpp"

#include <algorithm>
#include <climits>

#include "core/coll/sharing.hpp"
#include "core/p2p/request/send.hpp"
#include "core/rma/background.hpp"
#include "core/runtime/secret.hpp"

namespace weft::io {
namespace {

constexpr std::size_t most_spare_segments = 4;

struct Answer final : Send {
  Count position = 0;
};

}  // namespace

PointerSegment SpareSegments::take(const FileGroup& group) {
  const auto found = std::find_if(segments_.rbegin(), segments_.rend(), [&](const auto& segment) {
    return segment.root == group.comm().team().peer(0) && segment.ranks == group.size();
  });
  if (found == segments_.rend()) return {};
  PointerSegment segment = std::move(*found);
  segments_.erase(std::prev(found.base()));
  return segment;
}

void SpareSegments::keep(PointerSegment segment) {
  if (segments_.size() == most_spare_segments) segments_.erase(segments_.begin());
  segments_.push_back(std::move(segment));
}

SharedPointer::SharedPointer(FileGroup& group, SpareSegments& spares)
    : Task(group.comm().engine()),
      questions_(group.comm().team()),
      answers_(questions_.on_lane(Lane::auxiliary)) {
  question_.notify(this);
  if (group.size() == 1 || (group.on_one_host() && try_sharing(group, spares)) ||
      !group.is_root()) {
    return;
  }
  listen();
  progress_thread_ = rma::serve_in_background(group.comm().engine());
}

SharedPointer::~SharedPointer() {
  // Ending the thread releases the lock, and `run` must not see the cancelled receive.
  progress_thread_.reset();
  question_.cancel();
}

void SharedPointer::leave_segment_to(SpareSegments& spares) {
  if (in_segment()) spares.keep(std::move(segment_));
}

// If all bring the same spare, they are all who ever had it, and so nobody else uses it.
bool SharedPointer::try_sharing(FileGroup& group, SpareSegments& spares) {
  segment_ = spares.take(group);
  if (!group.same(segment_.mapping ? segment_.layout().id : 0) || !segment_.mapping) {
    segment_ = {coll::share_memory(group.comm().collectives(), "weft-file",
                                   sizeof(PointerSegment::Layout), coll::Need::optional),
                group.comm().team().peer(0), group.size()};
    if (!segment_.mapping) return false;
    if (group.is_root()) segment_.layout().id = random_value<Count>() | 1;
  }
  position_ = &segment_.layout().position;
  return true;
}

void SharedPointer::listen() {
  question_.start(questions_, any_source, any_tag, raw_bytes(&wanted_, sizeof wanted_));
}

void SharedPointer::run() {
  if (question_.error() != nullptr) {
    // The survivors of a death are still answered.
    questions_.context().acknowledge(INT_MAX);
    return listen();
  }
  auto* answer = new Answer;
  answer->position = advance_here(wanted_);
  answer->start(answers_, question_.status().source, question_.status().tag,
                raw_bytes(&answer->position, sizeof(Count)));
  answer->abandon();
  listen();
}

// A position that would overflow sticks at the top, where every access is refused.
Count SharedPointer::advance_here(Count bytes) {
  const std::atomic_ref position(*position_);
  Count old = position;
  while (!position.compare_exchange_weak(old, old + std::min(bytes, INT64_MAX - old))) {
  }
  return old;
}

Count SharedPointer::advance(Count bytes) {
  if (in_segment()) return advance_here(bytes);
  if (questions_.rank() == 0) {
    poll(questions_.engine());  // A root that only writes must not starve the others.
    return advance_here(bytes);
  }
  // The tag keeps the answers to several threads apart.
  const auto tag = static_cast<int>(asked_++ % tag_upper_bound);
  Count position = 0;
  send(questions_, 0, tag, raw_bytes(&bytes, sizeof bytes));
  receive(answers_, 0, tag, raw_bytes(&position, sizeof position));
  return position;
}

}  // namespace weft::io
