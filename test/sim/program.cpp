#include "test/sim/program.hpp"

#include <list>

#include "core/coll/collectives.hpp"
#include "core/coll/forms.hpp"
#include "core/p2p/request/probe.hpp"
#include "datatypes/constructors.hpp"
#include "test/sim/job.hpp"
#include "test/sim/model.hpp"
#include "test/unit/predefined.hpp"

namespace weft::sim {
namespace {

// A message's bytes in one run, or in every other byte.
class Buffer {
 public:
  Buffer(const std::vector<std::byte>& bytes, bool gaps)
      : memory_(2 * bytes.size() + 1, untouched),
        data_(raw_bytes(memory_.data(), std::ssize(bytes))) {
    if (gaps && bytes.size() > 1) {
      type_ = make_vector(std::ssize(bytes), 1, 2, predefined(Basic::byte));
      data_ = describe(memory_.data(), 1, *type_);
    }
    data_.write(0, bytes.data(), data_.bytes);
  }

  const Data& data() const { return data_; }
  // Also throws if a byte outside the buffer has been written.
  std::vector<std::byte> take() {
    std::vector<std::byte> bytes(data_.bytes);
    data_.read(0, bytes.data(), data_.bytes);
    data_.write(0, std::vector(bytes.size(), untouched).data(), data_.bytes);
    expect(std::ranges::count(memory_, untouched) == std::ssize(memory_), "a buffer overflowed");
    return bytes;
  }

 private:
  std::vector<std::byte> memory_;
  TypeRef type_;
  Data data_;
};

// The life of one communicator: random calls, and then the end of what they left.
class Round {
 public:
  Round(Job& job, Totals& totals)
      : job_(job), world_(job.world), dice_(world_.dice), totals_(totals) {
    std::vector<ContextId> ids;
    // A peer's rank is not its number.
    for (int rank = 0; rank < world_.ranks; ++rank) {
      ids.push_back(ranks_.emplace_back(job.engine(peer_of(rank)).open_context()).context->id());
      peers_.push_back(peer_of(rank));
    }
    ids_ = make_ref<ContextIds>(ids);
  }

  void run() {
    // A few ranks do most, so that queues grow long.
    busy_ranks_ = std::min(world_.ranks, dice_.pick({2, 3, 64}));
    for (int step = 0, steps = dice_.pick({20, 100, 400}); step < steps; ++step) {
      if (step % 50 == 0) sends_in_ten_ = dice_.pick({1, 5, 5, 9});
      if (world_.victim < 0 && dice_.one_in(2000)) kill();
      dice_.one_in(40) ? block() : act(dice_.below(busy_ranks_));
    }
    finish();
  }

 private:
  struct Transfer {
    Buffer buffer;
    SendRecord* send = nullptr;
    ReceiveRecord* receive = nullptr;
    Request* request = nullptr;
    int rank = 0;
  };
  struct Reduction {
    Count value;
    std::unique_ptr<Request> request{};
  };
  struct Rank {
    explicit Rank(Ref<Context> opened) : context(std::move(opened)) {}
    Ref<Context> context;
    std::optional<Team> team;
    std::unique_ptr<Collectives> collectives;
    std::deque<Reduction> reductions;
    std::vector<std::pair<UnexpectedMessage*, ReceiveRecord*>> probed;
    std::vector<Receive*> spares;
  };

  PeerId peer_of(int rank) const { return world_.ranks - 1 - rank; }
  // The model's ranks are the peers' numbers.
  Pattern in_peers(Pattern pattern) const {
    if (pattern.source >= 0) pattern.source = static_cast<int>(peer_of(pattern.source));
    return pattern;
  }

  // Messages may come before a rank knows the members.
  const Team& team(int rank) {
    Rank& own = ranks_[rank];
    if (own.team) return *own.team;
    const auto peers = make_ref<PeerList>(peers_);
    own.context->set_members(peers, peers);
    own.collectives =
        std::make_unique<Collectives>(own.team.emplace(own.context, Lane::user, peers, ids_, rank));
    return *own.team;
  }

  int some_rank() { return dice_.below(dice_.one_in(8) ? world_.ranks : busy_ranks_); }
  int some_tag() {
    return dice_.one_in(30) ? tag_upper_bound - dice_.below(2) : dice_.below(tags_);
  }
  Pattern some_pattern() {
    return {dice_.one_in(wildcards_) ? any_source : some_rank(),
            dice_.one_in(wildcards_) ? any_tag : some_tag()};
  }
  Count some_length() {
    const Count eager = job_.limits.eager;
    return dice_.pick<Count>({dice_.below(4), dice_.below(48), dice_.below(48), dice_.below(eager),
                              eager + dice_.between(-1, 1), dice_.below(3 * eager)});
  }

  void act(int rank) {
    if (static_cast<int>(peer_of(rank)) == job_.blocked_rank()) return;
    const int action = dice_.below(20);
    if (dice_.below(100) < pings_in_hundred_) {
      // Only a lane with nothing queued takes the receive that needs no request.
      const int from = some_rank();
      const int tag = some_tag();
      if (static_cast<int>(peer_of(from)) == job_.blocked_rank()) return;
      send(from, rank, tag, dice_.one_in(20));
      receive(rank, {from, dice_.one_in(8) ? any_tag : tag});
      for (int turns = dice_.below(20); turns > 0; --turns) turn(turns % 2 == 0 ? rank : from);
    } else if (action < 10 && action < sends_in_ten_) {
      send(rank, some_rank(), some_tag(), dice_.one_in(4));
    } else if (action < 10) {
      const Pattern pattern = some_pattern();
      dice_.one_in(4) ? void(probe(rank, pattern, dice_.one_in(2))) : receive(rank, pattern);
    } else if (action == 10) {
      cancel(rank);
    } else if (action == 11 && dice_.one_in(world_.ranks)) {
      reduce(rank);
    } else if (action == 12) {
      receive_probed(rank);
    }
    for (int turns = dice_.below(turns_); turns > 0; --turns)
      turn(dice_.one_in(2) ? rank : some_rank());
    reap();
  }

  void turn(int rank) {
    if (static_cast<int>(peer_of(rank)) != job_.blocked_rank())
      job_.turn(static_cast<int>(peer_of(rank)));
  }

  Transfer& send(int rank, int to, int tag, bool synchronous) {
    const int number = static_cast<int>(history_.sends.size());
    SendRecord& record = history_.sends.emplace_back(
        SendRecord{number, static_cast<int>(peer_of(rank)), static_cast<int>(peer_of(to)), tag,
                   some_length(), synchronous});
    Transfer& transfer = pending_.emplace_back(Transfer{
        {content_of(number, record.length), dice_.one_in(6)}, &record, nullptr, nullptr, rank});
    const Data& data = transfer.buffer.data();
    const SendFlags flags = dice_.pick({SendFlags::now, SendFlags::burst});
    ++totals_.messages;
    if (!synchronous && data.layout == nullptr && data.bytes <= longest_short_send &&
        try_send_short(team(rank), to, tag, data.base, data.bytes)) {
      ++totals_.short_sends;
    } else if (synchronous || data.bytes > job_.limits.eager ||
               !try_send(team(rank), to, tag, data, flags)) {
      auto* request = new (team(rank).blocks()) Send;
      request->start(team(rank), to, tag, data,
                     synchronous ? SendMode::synchronous : SendMode::standard, flags);
      request->publish(job_.requests, owner_.get());
      transfer.request = request;
    }
    return transfer;
  }

  Transfer& prepare_receive(int rank, ReceiveRecord& record) {
    record.room = dice_.one_in(6) ? some_length() : 3 * job_.limits.eager;
    record.start = ++time_;
    return pending_.emplace_back(Transfer{
        {std::vector(record.room, untouched), dice_.one_in(6)}, nullptr, &record, nullptr, rank});
  }

  ReceiveRecord& record_receive(int rank, Pattern pattern) {
    return history_.receives.emplace_back(
        ReceiveRecord{static_cast<int>(peer_of(rank)), in_peers(pattern)});
  }

  void receive(int rank, Pattern pattern) {
    Transfer& transfer = prepare_receive(rank, record_receive(rank, pattern));
    const Data& data = transfer.buffer.data();
    std::vector<Receive*>& spares = ranks_[rank].spares;
    if (try_receive(team(rank), pattern.source, pattern.tag, data,
                    transfer.receive->ending.status)) {
      ++totals_.immediate_receives;
    } else if (!spares.empty() && data.layout == nullptr &&
               Receive::only_posts(team(rank), pattern.source)) {
      spares.back()->repost(team(rank), pattern, data, job_.requests, owner_.get());
      transfer.request = spares.back();
      spares.pop_back();
      ++totals_.reposts;
    } else {
      transfer.request =
          Receive::start_new(team(rank), pattern.source, pattern.tag, data).release();
      transfer.request->publish(job_.requests, owner_.get());
    }
  }

  // Returns whether it found a message.
  bool probe(int rank, Pattern pattern, bool takes) try {
    UnexpectedMessage* found = try_probe(team(rank), pattern.source, pattern.tag);
    if (found == nullptr) return false;
    ReceiveRecord& looked = record_receive(rank, pattern);
    looked.only_looks = true;
    looked.ending = {++time_, found->status()};
    looked.ending.status.source = static_cast<int>(peer_of(found->source));
    if (!takes) return true;
    team(rank).matcher().remove(*found);
    ranks_[rank].probed.emplace_back(found, &record_receive(rank, pattern));
    return true;
  } catch (const Error& error) {
    expect(world_.victim >= 0, "a probe failed: {}", error.what());
    return false;
  }

  void receive_probed(int rank) {
    auto& probed = ranks_[rank].probed;
    if (probed.empty()) return;
    std::swap(probed[dice_.below(std::ssize(probed))], probed.back());
    const auto [message, record] = probed.back();
    probed.pop_back();
    Transfer& transfer = prepare_receive(rank, *record);
    if (message->try_receive(transfer.buffer.data(), record->ending.status)) return;
    auto* request = new Receive;
    request->start(message, transfer.buffer.data());
    request->publish(job_.requests, owner_.get());
    transfer.request = request;
  }

  void cancel(int rank) {
    if (pending_.empty()) return;
    Transfer& transfer = *std::next(pending_.begin(), dice_.below(std::ssize(pending_)));
    if (transfer.rank == rank && transfer.request != nullptr) transfer.request->cancel();
  }

  // The ranks start the same reductions, each in its own time.
  void reduce(int rank) {
    team(rank);
    std::deque<Reduction>& started = ranks_[rank].reductions;
    Reduction& next = started.emplace_back(Reduction{rank + 1000 * std::ssize(started)});
    const coll::Allreduce sum{{{&testing::op_of(Builtin::sum), &testing::datatype_of(Basic::count)},
                               &next.value,
                               &next.value,
                               1}};
    next.request = coll::start(*ranks_[rank].collectives, sum);
    reductions_ = std::max(reductions_, started.size());
  }

  // A blocking synchronous send or receive, whose partner comes later. No other call takes its tag.
  void block() {
    const int rank = some_rank();
    const int partner = (rank + dice_.between(1, world_.ranks - 1)) % world_.ranks;
    if (world_.victim >= 0) return;
    const Team own = team(rank).on_lane(Lane::auxiliary);
    const Team other = team(partner).on_lane(Lane::auxiliary);
    const std::vector<std::byte> sent = content_of(time_, some_length());
    std::vector<std::byte> got(sent.size());
    const Data out = raw_bytes(sent.data(), std::ssize(sent));
    const Data in = raw_bytes(got.data(), std::ssize(got));
    const int role = dice_.below(3);
    Send late_send;
    Receive late_receive;
    bool started = false;
    const auto call = [&] {
      if (role == 0) return weft::send(own, partner, 0, out, SendMode::synchronous);
      if (role == 1)
        expect(weft::probe(own, any_source, 0).length == out.bytes, "a probe is wrong");
      weft::receive(own, partner, 0, in);
    };
    job_.block(static_cast<int>(peer_of(rank)), call, [&] {
      if (!started && dice_.one_in(4)) {
        started = true;
        role == 0 ? late_receive.start(other, rank, 0, in) : late_send.start(other, rank, 0, out);
      }
      if (dice_.one_in(20)) act(dice_.below(busy_ranks_));
      turn(dice_.one_in(2) ? partner : dice_.below(world_.ranks));
    });
    const Request& late = role == 0 ? static_cast<Request&>(late_receive) : late_send;
    for (int turns = 0; !late.done(); ++turns) {
      expect(turns < 100000, "the partner of a blocking call never ends");
      turn(dice_.one_in(2) ? rank : partner);
    }
    expect(got == sent, "a blocking call moved the wrong bytes");
  }

  void kill() {
    world_.victim = dice_.below(world_.ranks);
    ++totals_.deaths;
  }

  void reap() {
    pending_.remove_if([&](Transfer& transfer) {
      Request* request = transfer.request;
      if (request != nullptr && !request->done()) return false;
      Ending& ending = transfer.send != nullptr ? transfer.send->ending : transfer.receive->ending;
      ending.time = ++time_;
      if (request != nullptr) ending.status = request->status();
      if (request != nullptr && request->error()) ending.error = request->error()->error_class();
      std::vector<std::byte> bytes = transfer.buffer.take();
      if (transfer.receive != nullptr) {
        transfer.receive->bytes = std::move(bytes);
        ending.status.source = in_peers({ending.status.source}).source;
      }
      totals_.cancelled_sends += transfer.send != nullptr && ending.status.cancelled ? 1 : 0;
      totals_.truncations += ending.error == ErrorClass::truncate ? 1 : 0;
      totals_.fingerprint = totals_.fingerprint * 31 + ending.status.bytes + world_.events;
      if (request != nullptr && request->recyclable()) {
        request->unpublish(job_.requests);
        ranks_[transfer.rank].spares.push_back(static_cast<Receive*>(request));
      } else if (request != nullptr) {
        request->release();
      }
      return true;
    });
  }

  void settle() {
    job_.settle();
    reap();
  }

  void finish() {
    for (int rank = 0; rank < world_.ranks; ++rank) {
      while (!ranks_[rank].probed.empty()) receive_probed(rank);
      while (ranks_[rank].reductions.size() < reductions_) reduce(rank);
      // A provider tells of a death only when an operation fails.
      for (int other = 0; other < world_.ranks && world_.victim >= 0; ++other) {
        if (world_.is_cut(static_cast<int>(peer_of(rank)), static_cast<int>(peer_of(other)))) {
          send(rank, other, 0, true);
          // That send may wait behind others, which a notice does not.
          job_.engine(peer_of(rank)).signal(peer_of(other), {});
        }
      }
    }
    settle();
    history_.check(world_);
    check_reductions();
    job_.check_nothing_moves();

    for (Transfer& transfer : pending_) {
      if (transfer.receive != nullptr) transfer.request->cancel();
    }
    settle();
    // The messages that are left are either received, or dropped with the communicator.
    if (dice_.one_in(2)) {
      for (int rank = 0; rank < world_.ranks; ++rank) {
        while (probe(rank, {}, true)) receive_probed(rank);
      }
      settle();
      expect(history_.check(world_) == 0, "a message has been lost");
    }
    for (Rank& rank : ranks_) {
      for (Receive* spare : rank.spares) spare->release();
    }
    ranks_.clear();
    job_.check_nothing_moves();
    reap();
    expect(pending_.empty(), "a send outlives its communicator");
  }

  void check_reductions() {
    const Count size = world_.ranks;
    for (const Rank& rank : ranks_) {
      for (Count number = 0; const auto& [value, request] : rank.reductions) {
        expect(request->done(), "reduction {} does not end", number);
        expect(request->error() != nullptr ? world_.victim >= 0
                                           : value == size * (size - 1) / 2 + 1000 * number * size,
               "reduction {} is wrong", number);
        ++number;
        ++totals_.collectives;
      }
    }
  }

  Job& job_;
  World& world_;
  Dice& dice_;
  Totals& totals_;
  const int tags_ = dice_.pick({1, 3, 20});
  const int wildcards_ = dice_.pick({2, 6, 1000});
  const int turns_ = dice_.pick({2, 4, 12});
  const int pings_in_hundred_ = dice_.pick({0, 0, 20, 97});
  int busy_ranks_ = 0;
  int sends_in_ten_ = 0;
  int time_ = 0;
  std::size_t reductions_ = 0;
  const Ref<ErrorOwner> owner_ = make_ref<ErrorOwner>();
  std::vector<PeerId> peers_;
  Ref<const ContextIds> ids_;
  std::deque<Rank> ranks_;
  std::list<Transfer> pending_;
  History history_;
};

}  // namespace

void run(std::uint32_t seed, Totals& totals) {
  // A job that has failed is left as it is, since requests are still under way in it.
  auto* job = new Job(seed);
  for (int rounds = job->world.dice.between(1, 3); rounds > 0; --rounds) {
    auto* round = new Round(*job, totals);
    round->run();
    delete round;
  }
  job->check_end();
  totals.pieces += job->pieces();
  delete job;
}

}  // namespace weft::sim
