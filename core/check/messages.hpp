#pragma once

#include <map>
#include <tuple>

#include "core/check/reporter.hpp"
#include "core/check/type_signatures.hpp"

namespace weft::check {

// Compares each message's type signature with that of its receive.
//
// The sender tells the receiver of each message in a note. Messages with one envelope meet their
// receives in the order of posting, so the k-th note with an envelope is about the k-th posted
// receive that got it. A pair is compared as soon as both are known, and nobody waits for that.
class Messages {
 public:
  // The receiver's address of the communicator, the source and the tag.
  using Envelope = std::tuple<ContextId, int, int>;
  // A receive's pattern or envelope, and its number in the order of posting.
  using Ticket = std::pair<Envelope, std::uint64_t>;
  // Names a message to its receiver.
  struct Receipt {
    PeerId to = 0;
    ContextId context = 0;
    int source = 0;
    int tag = 0;
    std::uint64_t number = 0;
  };
  enum class Fate : std::uint8_t { sent, in_doubt, cancelled };

  Messages(Mailbox& mailbox, Reporter& reporter, TypeSignatures& signatures);

  // These two go with the start of their operation, under one hold of the lock.
  Receipt send(const Team& team, int destination, int tag, const Type& type, Count bytes,
               Place place);
  Ticket post(const Team& team, Pattern pattern);

  // A send is in doubt from before it is cancelled until the outcome is known.
  void tell_fate(const Receipt& receipt, Fate fate);
  // The receive has got a message, or has ended without one. The result is its new ticket.
  Ticket match(const Ticket& ticket, const Status& status);
  void withdraw(const Ticket& ticket);
  // For a matched receive. After a matched probe, this comes in a later call.
  void expect(const Ticket& ticket, const Type& type, Count room, Place place);

  void report_unreceived(std::optional<ContextId> spared);

 private:
  struct Sent {
    Signature signature;
    Place place;
    std::uint64_t number;
    bool in_doubt = false;
  };
  struct Expected {
    TypeRef type;  // null until `expect`
    Count room = 0;
    Place place;
  };

  bool may_be_taken_before(const Ticket& ticket) const;
  void pair_up(const Envelope& envelope);
  void compare(const Sent& sent, const Expected& expected, int tag);

  Mailbox& mailbox_;
  Reporter& reporter_;
  TypeSignatures& signatures_;
  std::uint64_t next_number_ = 0;
  std::multimap<Envelope, Sent> sent_;  // to this process, in each sender's order
  std::set<Ticket> posted_;
  std::map<Ticket, Expected> matched_;
  std::set<Envelope> stalled_;  // behind a receive whose message is not yet known
};

}  // namespace weft::check
