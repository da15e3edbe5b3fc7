#include "core/check/messages.hpp"

#include "core/p2p/progress/engine.hpp"
#include "core/watch/pending.hpp"

namespace weft::check {
namespace {

struct SentNote {
  static constexpr NoteKind kind = NoteKind::sent;
  Messages::Receipt receipt;
  Signature signature;
  Place place;
};

struct CancellationNote {
  static constexpr NoteKind kind = NoteKind::cancellation;
  Messages::Receipt receipt;
  Messages::Fate fate;
};

Messages::Envelope envelope_in(const Messages::Receipt& receipt) {
  return {receipt.context, receipt.source, receipt.tag};
}

}  // namespace

Messages::Messages(Mailbox& mailbox, Reporter& reporter, TypeSignatures& signatures)
    : mailbox_(mailbox), reporter_(reporter), signatures_(signatures) {
  mailbox.on<SentNote>([this](PeerId, const SentNote& note, Mailbox::Tail) {
    sent_.emplace(envelope_in(note.receipt), Sent{note.signature, note.place, note.receipt.number});
    pair_up(envelope_in(note.receipt));
  });
  mailbox.on<CancellationNote>([this](PeerId, const CancellationNote& note, Mailbox::Tail) {
    const Envelope envelope = envelope_in(note.receipt);
    for (auto [next, end] = sent_.equal_range(envelope); next != end; ++next) {
      if (next->second.number != note.receipt.number) continue;
      next->second.in_doubt = note.fate == Fate::in_doubt;
      if (note.fate == Fate::cancelled) sent_.erase(next);
      return pair_up(envelope);
    }
  });
}

Messages::Receipt Messages::send(const Team& team, int destination, int tag, const Type& type,
                                 Count bytes, Place place) {
  const Receipt receipt{team.peer(destination), team.context_of(destination), team.rank(), tag,
                        next_number_++};
  mailbox_.send(receipt.to, SentNote{receipt, signatures_.of(type, bytes), place});
  return receipt;
}

void Messages::tell_fate(const Receipt& receipt, Fate fate) {
  mailbox_.send(receipt.to, CancellationNote{receipt, fate});
}

Messages::Ticket Messages::post(const Team& team, Pattern pattern) {
  return *posted_.insert({{team.address(), pattern.source, pattern.tag}, next_number_++}).first;
}

Messages::Ticket Messages::match(const Ticket& ticket, const Status& status) {
  const Ticket matched{{std::get<0>(ticket.first), status.source, status.tag}, ticket.second};
  matched_[matched];
  withdraw(ticket);
  return matched;
}

void Messages::withdraw(const Ticket& ticket) {
  posted_.erase(ticket);
  for (const Envelope& envelope : std::exchange(stalled_, {})) pair_up(envelope);
}

void Messages::expect(const Ticket& ticket, const Type& type, Count room, Place place) {
  matched_.at(ticket) = {&type, room, place};
  // A send's doubt was sent before the message that overtook it.
  mailbox_.drain();
  pair_up(ticket.first);
}

// Whether an earlier receive, which has not ended, could have a message with this envelope.
bool Messages::may_be_taken_before(const Ticket& ticket) const {
  const auto [context, source, tag] = ticket.first;
  for (const Envelope& pattern :
       {ticket.first, Envelope{context, any_source, tag}, Envelope{context, source, any_tag},
        Envelope{context, any_source, any_tag}}) {
    const auto first = posted_.lower_bound({pattern, 0});
    if (first != posted_.end() && first->first == pattern && first->second < ticket.second)
      return true;
  }
  return false;
}

void Messages::pair_up(const Envelope& envelope) {
  for (;;) {
    const auto receive = matched_.lower_bound({envelope, 0});
    if (receive == matched_.end() || receive->first.first != envelope) return;
    const auto message = sent_.lower_bound(envelope);
    if (message == sent_.end() || message->first != envelope) return;
    if (message->second.in_doubt || !receive->second.type) return;
    if (may_be_taken_before(receive->first)) {
      stalled_.insert(envelope);
      return;
    }
    compare(message->second, receive->second, std::get<2>(envelope));
    sent_.erase(message);
    matched_.erase(receive);
  }
}

void Messages::compare(const Sent& sent, const Expected& expected, int tag) {
  const Signature taken =
      signatures_.of(*expected.type, std::min(sent.signature.bytes, expected.room));
  const std::optional<Mistake> mistake = mismatch(sent.signature, taken);
  if (!mistake || !reporter_.wants(*mistake, sent.place, expected.place)) return;
  reporter_.add(*mistake, sent.place, expected.place, "\1 sends {} with tag {}, but \2 {} {}",
                describe(sent.signature), tag,
                sent.signature.bytes > expected.room ? "has room for" : "receives that as",
                describe(taken));
}

void Messages::report_unreceived(std::optional<ContextId> spared) {
  for (const auto& [envelope, sent] : std::exchange(sent_, {})) {
    if (std::get<0>(envelope) == spared) {
      sent_.emplace(envelope, sent);
      continue;
    }
    if (lane_of(std::get<0>(envelope)) != Lane::user) continue;
    // A receive that is still pending, or a matched probe's message, is reported as that.
    const auto probed = matched_.lower_bound({envelope, 0});
    if (sent.in_doubt || may_be_taken_before({envelope, next_number_}) ||
        (probed != matched_.end() && probed->first.first == envelope)) {
      continue;
    }
    const Context* context = mailbox_.engine().context_at(std::get<0>(envelope));
    reporter_.add(Mistake::unreceived_message, sent.place, sent.place,
                  "\1 sent {} with tag {} on {}, which rank {} never received",
                  describe(sent.signature), std::get<2>(envelope),
                  context != nullptr ? comm_name(*context) : "a freed communicator",
                  mailbox_.self());
  }
}

}  // namespace weft::check
