#include "core/check/agreements.hpp"

#include <algorithm>

namespace weft::check {
namespace {

struct ArrivalNote {
  static constexpr NoteKind kind = NoteKind::arrival;
  std::uint64_t members;
  std::uint64_t call;
  Terms terms;
  Place place;
  std::uint64_t balance;
  bool whole;
};

struct VerdictNote {
  static constexpr NoteKind kind = NoteKind::verdict;
  std::uint64_t members;
  std::uint64_t call;
  bool balanced;
};

struct RevocationNote {
  static constexpr NoteKind kind = NoteKind::revocation;
  std::uint64_t members;
};

struct BlockNote {
  static constexpr NoteKind kind = NoteKind::block;
  std::uint64_t members;
  std::uint64_t call;
  Block block;
  Place place;
};

// The groups of an intercommunicator, in an order that both see.
std::array<const Team*, 2> sides_of(Comm& comm) {
  const Team& local = comm.collectives().local().team();
  const Team& remote = comm.collectives().team();
  return local.peer(0) <= remote.peer(0) ? std::array{&local, &remote}
                                         : std::array{&remote, &local};
}

std::uint64_t balance_of(const CollectiveCall& call, PeerId self) {
  const auto weight = [](PeerId from, PeerId to, const Block& block) {
    return mix(mix(std::uint64_t{from} << 32 | to, block.number), block.signature.key());
  };
  std::uint64_t balance = 0;
  for (const Block& block : call.out) balance += weight(self, block.peer, block);
  for (const Block& block : call.in) balance -= weight(block.peer, self, block);
  return balance;
}

bool is_vague(const Terms& terms) {
  return !terms.root || (terms.each && terms.each->is_of(Basic::packed));
}

}  // namespace

Agreements::Agreements(Mailbox& mailbox, Reporter& reporter)
    : mailbox_(mailbox), reporter_(reporter) {
  mailbox.on<ArrivalNote>([this](PeerId from, const ArrivalNote& note, Mailbox::Tail) {
    const Key key{note.members, note.call};
    rounds_[key].arrivals.push_back({from, note.terms, note.place, note.balance, note.whole});
    gather(key);
  });
  mailbox.on<VerdictNote>([this](PeerId, const VerdictNote& note, Mailbox::Tail) {
    conclude({note.members, note.call}, note.balanced);
  });
  mailbox.on<RevocationNote>([this](PeerId, const RevocationNote& note, Mailbox::Tail) {
    revoked_.insert(note.members);
    for (auto& [key, round] : rounds_) {
      if (key.first == note.members && round.meeting != nullptr)
        round.meeting->loosen(std::nullopt);
    }
  });
  mailbox.on<BlockNote>([this](PeerId from, BlockNote note, Mailbox::Tail) {
    const Key key{note.members, note.call};
    const auto round = rounds_.find(key);
    if (round == rounds_.end()) return;
    note.block.peer = from;
    round->second.blocks.emplace_back(note.block, note.place);
    compare_blocks(key);
  });
}

// Its first member, and that one's context.
std::optional<std::uint64_t> Agreements::id_of(Comm& comm) {
  if (!is_within_job(comm)) return std::nullopt;
  const Team& first = *sides_of(comm).front();
  return std::uint64_t{first.peer(0)} << 32 | (*first.ids())[0];
}

Members* Agreements::members_of(Comm& comm) {
  const std::optional<std::uint64_t> id = id_of(comm);
  if (!id || revoked_.contains(*id) || comm.team().context().revoked()) return nullptr;
  Members& members = comms_[*id];
  if (members.peers) return &members;
  members = {*id, comm.group().peers(), comm.rank()};
  if (comm.inter()) {
    std::vector<PeerId> both;
    for (const Team* side : sides_of(comm)) {
      for (int rank = 0; rank < side->size(); ++rank) both.push_back(side->peer(rank));
    }
    members.peers = make_ref<PeerList>(std::move(both));
    members.rank = members.peers->rank_of(mailbox_.self());
  }
  return &members;
}

void Agreements::revoke(Comm& comm) {
  const Members* members = members_of(comm);
  for (int rank = 0; members != nullptr && rank < members->peers->size(); ++rank)
    mailbox_.send((*members->peers)[rank], RevocationNote{members->id});
}

std::unique_ptr<Agreements::Meeting> Agreements::join(Members& members, Place place,
                                                      CollectiveCall call) {
  const Key key{members.id, members.calls++};
  Round& round = rounds_[key];
  round.peers = members.peers;
  round.tree = {static_cast<PeerId>(members.rank), static_cast<PeerId>(members.peers->size())};
  round.absent = round.tree.children();
  for (PeerId& child : round.absent) child = (*round.peers)[static_cast<int>(child)];
  round.place = place;
  round.subtree = {place.rank, call.terms, place, balance_of(call, place.rank), true};
  round.call = std::move(call);
  auto meeting = std::make_unique<Meeting>(round, place);
  round.meeting = meeting.get();
  gather(key);
  return meeting;
}

void Agreements::gather(const Key& key) {
  Round& round = rounds_.at(key);
  if (!round.peers || round.stage != Round::Stage::gathering) return;
  Arrival& subtree = round.subtree;
  for (const Arrival& child : std::exchange(round.arrivals, {})) {
    const auto finding = disagreement(subtree.terms, subtree.place, child.terms, child.place);
    if (finding) reporter_.add(*finding);
    // The blocks of different calls cannot be compared.
    subtree.whole &= child.whole && !(finding && finding->fatal);
    subtree.balance += child.balance;
    if (is_vague(subtree.terms) && !is_vague(child.terms)) {
      subtree.terms = child.terms;
      subtree.place = child.place;
    }
    std::erase(round.absent, child.from);
  }
  if (!round.absent.empty() || giving_up_) return;
  round.stage = Round::Stage::passed_up;
  reporter_.after_printing([this, key, &round] {
    if (!round.tree.is_root()) return pass_up(key, round);
    conclude(key, round.subtree.balance == 0 || !round.subtree.whole);
  });
}

void Agreements::pass_up(const Key& key, const Round& round) {
  const auto& [from, terms, place, balance, whole] = round.subtree;
  mailbox_.send((*round.peers)[static_cast<int>(round.tree.parent())],
                ArrivalNote{key.first, key.second, terms, place, balance, whole});
}

void Agreements::conclude(const Key& key, bool balanced) {
  Round& round = rounds_.at(key);
  for (const PeerId child : round.tree.children()) {
    mailbox_.send((*round.peers)[static_cast<int>(child)],
                  VerdictNote{key.first, key.second, balanced});
  }
  if (balanced) return finish(key);
  for (const Block& block : round.call.out)
    mailbox_.send(block.peer, BlockNote{key.first, key.second, block, round.place});
  round.stage = Round::Stage::comparing_blocks;
  compare_blocks(key);
}

void Agreements::compare_blocks(const Key& key) {
  Round& round = rounds_.at(key);
  std::vector<Block>& expected = round.call.in;
  if (round.stage != Round::Stage::comparing_blocks || round.blocks.size() < expected.size())
    return;
  round.stage = Round::Stage::passed_up;
  const auto name = [](const Block& block) { return std::pair(block.peer, block.number); };
  std::ranges::sort(expected, {}, name);
  for (const auto& [sent, sender] : round.blocks) {
    const auto taken = std::ranges::lower_bound(expected, name(sent), {}, name);
    if (taken == expected.end() || name(*taken) != name(sent)) continue;
    if (const auto mistake = mismatch(sent.signature, taken->signature)) {
      reporter_.add(*mistake, sender, round.place, "\1 sends {} to \2, which expects {}",
                    describe(sent.signature), describe(taken->signature));
    }
  }
  reporter_.after_printing([this, key] { finish(key); });
}

void Agreements::finish(const Key& key) {
  const auto node = rounds_.extract(key);
  const Round& round = node.mapped();
  if (round.suspicion) reporter_.add(*round.suspicion);
  if (round.meeting != nullptr) round.meeting->loosen(std::nullopt);
}

// So that a parent can tell a child that has never called from one that waits for its own.
void Agreements::announce_waiting() {
  for (auto& [key, round] : rounds_) {
    if (!round.peers || round.stage != Round::Stage::gathering || round.tree.is_root()) continue;
    round.subtree.whole = false;
    pass_up(key, round);
  }
}

void Agreements::report_unmatched() {
  const auto report = [&](Place caller, PeerId absent) {
    reporter_.add(Mistake::collective_mismatch, caller, caller,
                  "rank {} never made the collective call that matches \1", absent);
  };
  for (const auto& [key, round] : rounds_) {
    if (!round.absent.empty()) report(round.place, round.absent.front());
    if (!round.peers) report(round.arrivals.front().place, mailbox_.self());
  }
}

std::vector<PeerId> Agreements::Meeting::awaited() const {
  if (!round_->absent.empty() || round_->tree.is_root()) return round_->absent;
  return {(*round_->peers)[static_cast<int>(round_->tree.parent())]};
}

void Agreements::Meeting::loosen(std::optional<Finding> suspicion) {
  Round& round = *std::exchange(round_, nullptr);
  round.suspicion = std::move(suspicion);
  round.meeting = nullptr;
  complete();
}

}  // namespace weft::check
