#include "core/io/shared_pointer.hpp"

#include "core/coll/sharing.hpp"
#include "core/p2p/request/send.hpp"
#include "core/rma/background.hpp"

namespace weft::io {
namespace {

struct Answer final : Send {
  Count position = 0;
};

}  // namespace

SharedPointer::SharedPointer(Comm& comm, bool on_one_host)
    : Task(comm.engine()), questions_(comm.team()), answers_(questions_.on_lane(Lane::auxiliary)) {
  question_.notify(this);
  if (comm.size() == 1 || (on_one_host && try_sharing(comm)) || comm.rank() != 0) return;
  listen();
  progress_thread_ = rma::serve_in_background(comm.engine());
}

SharedPointer::~SharedPointer() {
  // Ending the thread releases the lock, and `run` must not see the cancelled receive.
  progress_thread_.reset();
  question_.cancel();
}

bool SharedPointer::try_sharing(Comm& comm) {
  segment_ =
      coll::share_memory(comm.collectives(), "weft-file", sizeof(Count), coll::Need::optional);
  if (segment_) position_ = reinterpret_cast<Count*>(segment_.data());
  return in_segment();
}

void SharedPointer::listen() {
  question_.start(questions_, any_source, any_tag, raw_bytes(&wanted_, sizeof wanted_));
}

void SharedPointer::run() {
  if (question_.error() != nullptr) return;  // The group has lost a member.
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
