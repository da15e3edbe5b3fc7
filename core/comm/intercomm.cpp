#include "core/comm/intercomm.hpp"

#include <cstdint>
#include <numeric>
#include <tuple>

#include "core/comm/constructors.hpp"
#include "core/comm/exchange.hpp"
#include "core/p2p/request/probe.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "core/runtime/external_peers.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

// The one form in which a process is named to another. Peer numbers mean nothing outside a process.
void pack_process(const Job& job, dss::Buffer& buffer, PeerId peer) {
  const ProcessName name = job.name_of(peer);
  buffer.pack(name.job).pack(name.rank).pack(job.host_of(peer));
}

PeerId unpack_process(const Job& job, dss::Buffer& buffer) {
  const ProcessName name{buffer.unpack<std::uint64_t>(), buffer.unpack<int>()};
  const auto host = buffer.unpack<HostId>();
  const bool in_job = name.job == job.placement().job;
  return in_job ? job.peer_named(name) : job.external_peers().admit(name, host);
}

// An introduction starts with an error class. The side follows a success, and a sentence a failure.
Introduction introduce(const Comm& local, const std::vector<ContextId>& ids) {
  const Group& group = local.group();
  dss::Buffer buffer;
  buffer.pack(static_cast<int>(ErrorClass::success)).pack(ids);
  for (int rank = 0; rank < group.size(); ++rank)
    pack_process(local.job(), buffer, group.peer(rank));
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

Introduction introduce(const Error& failure) {
  dss::Buffer buffer;
  buffer.pack(static_cast<int>(failure.error_class())).pack(failure.what());
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

void throw_if_failure(dss::Buffer& buffer) {
  const auto outcome = static_cast<ErrorClass>(buffer.unpack<int>());
  if (outcome != ErrorClass::success) throw Error(outcome, buffer.unpack<std::string>());
}

Side read_side(const Introduction& introduction, const Comm& local) try {
  dss::Buffer buffer(introduction);
  throw_if_failure(buffer);
  std::vector<ContextId> ids = buffer.unpack_vector<ContextId>();
  if (ids.empty()) fail(ErrorClass::group, "the remote group is empty");
  std::vector<PeerId> peers(ids.size());
  for (PeerId& peer : peers) peer = unpack_process(local.job(), buffer);
  return {make_ref<Group>(make_ref<PeerList>(std::move(peers), &local.job().external_peers()),
                          local.session()),
          checked_ids(std::move(ids))};
} catch (const dss::Error& error) {
  fail(ErrorClass::intern, "the remote group's description is damaged: {}", error.what());
}

// Every rank gets what the leader's trade gave, or its failure.
template <class Mine>
Introduction trade_for_all(Comm& local, int leader, const Trade& trade, const Mine& mine) {
  Introduction theirs;
  if (local.rank() == leader) {
    try {
      theirs = trade(mine());
    } catch (const Error& error) {
      theirs = introduce(error);
    }
  }
  try {
    Count length = std::ssize(theirs);
    local.collectives().bcast(&length, sizeof length, leader);
    theirs.resize(length);
    local.collectives().bcast(theirs.data(), length, leader);
  } catch (const Error& error) {
    // The other leader may count on a second trade.
    const ErrorClass cause = error.error_class();
    if (local.rank() != leader ||
        (cause != ErrorClass::proc_failed && cause != ErrorClass::revoked))
      throw;
  }
  return theirs;
}

// Runs the collectives that come before a trade. If they fail, the other leader is told so, since
// it need not share a communicator with a rank that has died.
template <class Gather>
auto gather_for_trade(Comm& local, int leader, const Trade* trade, const Gather& gather) try {
  return gather();
} catch (const Error& error) {
  if (trade != nullptr && local.rank() == leader) (*trade)(introduce(error));
  throw;
}

// An error class, and then the card or a sentence. No card is needed if there is no external peer
// to meet.
Introduction own_card(Process& process, const Group& remote) try {
  const Job& job = process.job;
  bool beyond_host = false;
  for (int rank = 0; rank < remote.size(); ++rank) {
    beyond_host |= job.is_external(remote.peer(rank)) && !job.shares_host(remote.peer(rank));
  }
  dss::Buffer buffer;
  buffer.pack(static_cast<int>(ErrorClass::success));
  buffer.pack(remote.peers()->has_external_peers() ? process.gateway().card(beyond_host)
                                                   : Introduction());
  return {buffer.bytes().begin(), buffer.bytes().end()};
} catch (const Error& error) {
  return introduce(error);
}

// The cards of the external peers in a group, from what `own_card` gave each member.
std::vector<Gateway::Acquaintance> read_cards(const Job& job, const Introduction& cards,
                                              const Group& group) try {
  std::vector<Gateway::Acquaintance> external_peers;
  dss::Buffer buffer(cards);
  for (int rank = 0; rank < group.size(); ++rank) {
    throw_if_failure(buffer);
    std::vector<std::byte> card = buffer.unpack_vector<std::byte>();
    if (job.is_external(group.peer(rank)))
      external_peers.push_back({group.peer(rank), std::move(card)});
  }
  return external_peers;
} catch (const dss::Error& error) {
  fail(ErrorClass::intern, "the remote group's cards are damaged: {}", error.what());
}

// Each process connects to each external peer at once, so that it hears for itself of any death.
void meet_external_peers(Comm& local, int leader, const Trade& trade, const Group& remote) {
  const Introduction card = own_card(local.process(), remote);
  const Introduction ours = gather_for_trade(local, leader, &trade, [&] {
    const std::vector<Count> sizes = gather_from_all(local, Count{std::ssize(card)}).local;
    Introduction all(std::reduce(sizes.begin(), sizes.end()));
    local.collectives().allgatherv(card.data(), std::ssize(card), all.data(), sizes);
    return all;
  });
  const Introduction theirs = trade_for_all(
      local, leader, trade, [&]() -> const auto& { return ours; });
  read_cards(local.job(), ours, local.group());
  const auto external_peers = read_cards(local.job(), theirs, remote);
  if (!external_peers.empty()) local.process().gateway().meet(external_peers);
}

void check_leader(const char* role, int leader, int size) {
  if (leader < 0 || leader >= size) {
    fail(ErrorClass::rank, "the {} leader {} is not one of the {} ranks", role, leader, size);
  }
}

void require_disjoint(const Group& local, const Group& remote) {
  for (int rank = 0; rank < local.size(); ++rank) {
    if (remote.contains(local.peer(rank))) {
      fail(ErrorClass::comm, "rank {} of the local group is in the remote group too", rank);
    }
  }
}

Introduction swap_with(const Team& team, int partner, int tag, const Introduction& mine) {
  // Both leaders send first, so neither send may block.
  Send sending;
  sending.start(team, partner, tag, raw_bytes(mine.data(), std::ssize(mine)));
  Introduction theirs;
  try {
    theirs.resize(probe(team, partner, tag).status().bytes);
    receive(team, partner, tag, raw_bytes(theirs.data(), std::ssize(theirs)));
  } catch (const Error&) {
    wait(team.engine(), sending);
    throw;
  }
  finish(team.engine(), sending);
  return theirs;
}

struct MergeChoice {
  ContextId id;
  int high;
};

bool comes_first(const Comm& intercomm, const Gathered<MergeChoice>& choices) {
  const auto order = [&](const Group& group, const MergeChoice& choice) {
    const ProcessName name = intercomm.job().name_of(group.peer(0));
    return std::tuple(choice.high, name.job, name.rank);
  };
  return order(intercomm.group(), choices.local[0]) <
         order(intercomm.remote_group(), choices.remote[0]);
}

}  // namespace

Ref<Comm> create_intercomm(Comm& local, int leader, const Trade& trade, Trades trades) {
  local.require_intra();
  check_leader("local", leader, local.size());
  const Ref<Context> context = open_context(local.process());
  // At a port, the first trade would wait for a partner.
  auto ids = gather_for_trade(local, leader, trades == Trades::as_needed ? &trade : nullptr,
                              [&] { return gather_from_all(local, id_of(context)).local; });

  Side remote =
      read_side(trade_for_all(local, leader, trade, [&] { return introduce(local, ids); }), local);
  require_disjoint(local.group(), *remote.group);
  Side own{&local.group(), checked_ids(std::move(ids))};
  if (trades == Trades::always_two || own.group->peers()->has_external_peers() ||
      remote.group->peers()->has_external_peers()) {
    meet_external_peers(local, leader, trade, *remote.group);
  }
  auto comm =
      make_ref<Comm>(local.process(), context, local.rank(), std::move(own), std::move(remote));
  comm->inherit_errhandler(local);
  return comm;
}

Introduction trade_over(const Comm& bridge, int remote_leader, int tag, const Introduction& mine) {
  check_leader("remote", remote_leader, bridge.remote_size());
  return swap_with(bridge.team().on_lane(Lane::auxiliary), remote_leader, tag, mine);
}

Ref<Comm> create_intercomm_from_groups(Process& process, Group& local, int leader,
                                       const Group* remote, int remote_leader,
                                       std::string_view label) {
  if (remote != nullptr && remote->size() == 0) return nullptr;
  if (!local.contains(process.job.self())) {
    fail(ErrorClass::group, "the caller is not in the local group");
  }
  check_leader("local", leader, local.size());
  const Trade trade = [&](const Introduction& mine) {
    if (remote == nullptr) fail(ErrorClass::group, "the leader has no valid remote group");
    check_leader("remote", remote_leader, remote->size());
    require_disjoint(local, *remote);
    const int partner = process.job_team.peers()->rank_of(remote->peer(remote_leader));
    if (partner < 0)
      fail(ErrorClass::group, "the remote leader belongs to another job; use MPI_Intercomm_create");
    return swap_with(process.job_team, partner, tag_of(label), mine);
  };

  Ref<Comm> own_side;
  try {
    own_side = create_from_group(process, local, label);
  } catch (const Error& error) {
    if (local.peer(leader) == process.job.self()) trade(introduce(error));
    throw;
  }
  return create_intercomm(*own_side, leader, trade);
}

Ref<Comm> merge(Comm& intercomm, bool high) {
  intercomm.require_inter();
  const Ref<Context> context = open_context(intercomm.process());
  const auto choices = gather_from_all(intercomm, MergeChoice{id_of(context), high ? 1 : 0});

  std::vector<PeerId> peers;
  std::vector<ContextId> ids;
  const auto append = [&](const Group& group, const std::vector<MergeChoice>& members) {
    for (int rank = 0; rank < group.size(); ++rank) {
      peers.push_back(group.peer(rank));
      ids.push_back(members[rank].id);
    }
  };
  const bool first = comes_first(intercomm, choices);
  if (first) append(intercomm.group(), choices.local);
  append(intercomm.remote_group(), choices.remote);
  if (!first) append(intercomm.group(), choices.local);

  auto group = make_ref<Group>(
      make_ref<PeerList>(std::move(peers), &intercomm.job().external_peers()), intercomm.session());
  const int rank = intercomm.rank() + (first ? 0 : intercomm.remote_size());
  auto comm = make_ref<Comm>(intercomm.process(), context, rank,
                             Side{std::move(group), checked_ids(std::move(ids))});
  comm->inherit_errhandler(intercomm);
  return comm;
}

}  // namespace weft
