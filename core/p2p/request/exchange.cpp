#include "core/p2p/request/exchange.hpp"

namespace weft {

Exchange::Exchange(const Team& team, const Transfer& out, const Transfer& in, Replace replace,
                   SendMode mode)
    : Task(team.engine()),
      copy_(replace == Replace::yes ? PackedCopy(team.blocks(), out.data) : PackedCopy()) {
  send_.notify(this);
  receive_.notify(this);
  receive_.start(team, in.rank, in.tag, in.data);
  send_.start(team, out.rank, out.tag, replace == Replace::yes ? copy_.data() : out.data, mode);
}

void Exchange::run() {
  if (!send_.done() || !receive_.done()) return;
  status_ = receive_.status();
  if (const Error* error = receive_.error() ? receive_.error() : send_.error()) set_error(*error);
  complete();
}

void exchange(const Team& team, const Transfer& out, const Transfer& in, Replace replace,
              Receive& result) {
  Engine& engine = team.engine();
  const PackedCopy copy =
      replace == Replace::yes ? PackedCopy(team.blocks(), out.data) : PackedCopy();
  Send send;
  result.start(team, in.rank, in.tag, in.data);
  send.start(team, out.rank, out.tag, replace == Replace::yes ? copy.data() : out.data);
  wait(engine, send);
  if (send.error() != nullptr) result.cancel();
  wait(engine, result);
  finish(engine, send);
}

}  // namespace weft
