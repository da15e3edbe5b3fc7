// Collective access in two phases. The file is cut into windows, each with its aggregator. A round
// serves at most one window of each aggregator:
//
//   1. all ranks report where their next byte is, which skips any gap, and whether they failed;
//   2. each tells every aggregator how many pieces it has in that aggregator's window;
//   3. it sends the list of those pieces;
//   4. the data moves between the ranks and the window, which is read or written in large runs.
//
// The next round's report is also the acknowledgement, so a write returns only once it is in the
// file. Memory is bounded by the window, the stage and the longest list.

#include "core/io/collective.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "core/coll/forms.hpp"
#include "core/io/coverage.hpp"
#include "core/io/failure.hpp"
#include "core/io/merging.hpp"
#include "core/io/run_writer.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "datatypes/builder.hpp"

namespace weft::io {
namespace {

constexpr Count collective_stage_size = Count{16} << 20;
constexpr std::size_t most_pieces = 65536;

// What this rank has in one window.
struct Share {
  int aggregator;
  Count bytes;
  std::vector<Piece> pieces;
  const Receive* arrival = nullptr;
};

// What one rank has in this aggregator's window.
struct Claim {
  int rank;
  std::vector<Piece> pieces;
};

Data bytes_of(const std::vector<Piece>& pieces) {
  return raw_bytes(pieces.data(), std::ssize(pieces) * Count{sizeof(Piece)});
}

// How many of the pieces' bytes lie before an offset.
Count bytes_before(const std::vector<Piece>& pieces, Count offset) {
  Count bytes = 0;
  for (const Piece& piece : pieces) {
    if (piece.offset >= offset) break;
    const Count reach = offset - piece.offset;
    const Count whole = piece.count == 1 ? 0 : std::min(reach / piece.stride, piece.count - 1);
    bytes += whole * piece.length + std::min(reach - whole * piece.stride, piece.length);
  }
  return bytes;
}

void throw_if_failed(const Request& transfer) {
  if (transfer.error() != nullptr) throw Error(*transfer.error());
}

// A round's transfers of one kind. Each completion asks after all, and there may be one for each
// rank.
template <class Transfer>
class Transfers {
 public:
  Transfer& add() { return all_.emplace_back(); }

  bool done() {
    while (done_ < all_.size() && all_[done_].done()) ++done_;
    return done_ == all_.size();
  }

  // Throws if one has failed.
  void check() {
    for (; checked_ < done_; ++checked_) throw_if_failed(all_[checked_]);
  }

  void clear() {
    all_.clear();
    done_ = checked_ = 0;
  }

 private:
  std::deque<Transfer> all_;
  std::size_t done_ = 0;
  std::size_t checked_ = 0;
};

class CollectiveAccess final : public Request, private Task {
 public:
  CollectiveAccess(FileGroup& file_group, Access access)
      : Task(file_group.comm().engine()), file_group_(&file_group), access_(std::move(access)) {
    file_group.enqueue(*this);
  }

 private:
  using Step = void (CollectiveAccess::*)();

  bool calls_program() const override { return access_.stream.calls_program(); }

  // A lack of memory between the ranks' steps cannot be agreed on, and so is thrown, which ends the
  // job. The file's errors and the conversions' go into `failure_`, and so does a death, of which
  // every rank hears for itself.
  void run() override {
    if (running_ || done()) return;  // The file and the callbacks release the lock.
    running_ = true;
    try {
      while (next_ != nullptr && may_go_on()) (this->*next_)();
    } catch (const Error& error) {
      if (!is_loss(error)) throw;
      give_up(error);
    }
    running_ = false;
    if (next_ != nullptr || !list_receives_.done() || !sends_.done() || !receives_.done()) return;
    status_.bytes = confirmed_ ? access_.stream.memory_done() : 0;
    if (failure_) set_error(*failure_);
    file_group_->end_turn();
    complete();
  }

  // The transfers under way end once their two ranks have closed the lane.
  void give_up(const Error& death) {
    failure_ = death;
    confirmed_ = false;
    next_ = nullptr;
    collectives().team().context().close_if_failure(death);
  }

  bool may_go_on() {
    if (collective_ && !collective_->done()) return false;
    if (!list_receives_.done()) return false;
    if (next_ == &CollectiveAccess::end_round && !(sends_.done() && receives_.done())) {
      return false;
    }
    if (collective_) throw_if_failed(*collective_);
    list_receives_.check();
    return true;
  }

  void report() {
    mine_ = {};
    mine_.failed = failure_.has_value();
    if (access_.left() > 0 && !at_end_of_file_ && !failure_) look_ahead();
    reports_.resize(file_group_->size());
    await(collectives().iallgather(&mine_, reports_.data(), sizeof mine_), &CollectiveAccess::plan);
  }

  void look_ahead() {
    const View& view = *access_.view;
    const Count position = access_.position();
    mine_.next = view.offset_at(position);
    mine_.end = view.offset_at(position + access_.left() - 1) + 1;
    mine_.bytes = access_.left();
    mine_.unordered = !view.ascending(position, access_.left());
    if (mine_.unordered != 0) return;

    const Tuning& tuning = file_group_->tuning();
    const Count wanted = std::min(access_.stream.largest_part(collective_stage_size),
                                  tuning.window * tuning.aggregators);
    Count runs = 0;
    ahead_ = 0;
    for (const Piece& piece : view.pieces(position, wanted, most_pieces)) {
      runs += piece.count;
      ahead_ += piece.count * piece.length;
    }
    if (ahead_ < access_.left()) mine_.horizon = view.offset_at(position + ahead_);
    state_wishes(*file_group_, access_, ahead_ / runs, mine_);
  }

  void plan() {
    if (const auto failed = std::ranges::find(reports_, 1, &Report::failed);
        failed != reports_.end()) {
      return spread_failure(static_cast<int>(failed - reports_.begin()));
    }
    const Count first = std::ranges::min(reports_, {}, &Report::next).next;
    if (first == nowhere) {
      next_ = nullptr;
    } else if (std::exchange(first_round_, false) &&
               !worth_merging(file_group_->tuning(), access_.direction(), reports_)) {
      failure_ = attempt([&] { perform_independently(access_); });
      next_ = nullptr;
    } else {
      const Tuning& tuning = file_group_->tuning();
      const Wide end_of_windows =
          (Wide{first / tuning.window} + tuning.aggregators) * tuning.window;
      const Count horizon = std::ranges::min(reports_, {}, &Report::horizon).horizon;
      announce_shares(static_cast<Count>(std::min<Wide>(end_of_windows, horizon)));
    }
  }

  void spread_failure(int rank) {
    failed_rank_ = rank;
    sent_failure_ = failure_ ? SentError(*failure_) : SentError();
    await(coll::start(collectives(),
                      coll::Bcast{raw_bytes(&sent_failure_, sizeof sent_failure_), rank}),
          &CollectiveAccess::take_failure);
  }

  void take_failure() {
    if (!failure_) failure_ = sent_failure_.as_error_of(failed_rank_);
    // What was passed to an aggregator may not have reached the file.
    confirmed_ = false;
    next_ = nullptr;
  }

  void announce_shares(Count round_end) {
    if (mine_.next < round_end) {
      failure_ = attempt([&] { cut_into_shares(round_end); });
      if (failure_) shares_.clear();
    }
    pieces_to_.assign(file_group_->size(), 0);
    pieces_from_.resize(file_group_->size());
    for (const Share& share : shares_) pieces_to_[share.aggregator] = std::ssize(share.pieces);
    const auto blocks = [](const std::vector<Count>& counts) {
      return coll::Blocks(coll::Elements::of_bytes(counts.data()), sizeof(Count));
    };
    await(coll::start(collectives(), coll::Alltoall{blocks(pieces_to_), blocks(pieces_from_)}),
          &CollectiveAccess::send_shares);
  }

  void cut_into_shares(Count round_end) {
    const View& view = *access_.view;
    const Count window_size = file_group_->tuning().window;
    const Count first = access_.position();
    const Count end = view.first_position_from(round_end, first, first + ahead_);
    for (Count position = first; position < end; position += shares_.back().bytes) {
      const Count window = view.offset_at(position) / window_size;
      const auto window_end =
          static_cast<Count>(std::min<Wide>(Wide{window + 1} * window_size, round_end));
      const Count bytes = view.first_position_from(window_end, position, end) - position;
      shares_.push_back({file_group_->aggregator_of(window), bytes, view.pieces(position, bytes)});
    }
    memory_ = access_.stream.open(end - first);
  }

  void send_shares() {
    list_tag_ = collectives().next_tag(coll::Form::non_blocking);
    data_tag_ = collectives().next_tag(coll::Form::non_blocking);
    for (int rank = 0; rank < file_group_->size(); ++rank) {
      if (pieces_from_[rank] == 0 || rank == file_group_->rank()) continue;
      claims_.push_back({rank, std::vector<Piece>(pieces_from_[rank])});
      receive(list_receives_, rank, list_tag_, bytes_of(claims_.back().pieces));
    }
    std::byte* memory = memory_;
    for (Share& share : shares_) {
      const Data data = raw_bytes(std::exchange(memory, memory + share.bytes), share.bytes);
      if (share.aggregator == file_group_->rank()) {
        own_data_ = data;
        claims_.push_back({share.aggregator, std::move(share.pieces)});
        continue;
      }
      send(share.aggregator, list_tag_, bytes_of(share.pieces));
      if (writing()) {
        send(share.aggregator, data_tag_, data);
      } else {
        share.arrival = &receive(receives_, share.aggregator, data_tag_, data);
      }
    }
    next_ = &CollectiveAccess::serve_claims;
  }

  void serve_claims() {
    next_ = &CollectiveAccess::end_round;
    if (claims_.empty()) return;
    window_first_ = nowhere;
    window_end_ = 0;
    for (const Claim& claim : claims_) {
      window_first_ = std::min(window_first_, claim.pieces.front().offset);
      window_end_ = std::max(window_end_, claim.pieces.back().end());
    }
    if (window_room_ < window_end_ - window_first_) {
      window_room_ = window_end_ - window_first_;
      window_ = std::make_unique_for_overwrite<std::byte[]>(window_room_);
    }

    const Count end_of_data = writing() ? window_end_ : read_window();
    for (const Claim& claim : claims_) {
      const TypeRef layout = layout_in_window(claim.pieces);
      Data data = describe(window_.get(), 1, *layout);
      // A short message tells a reader where the file ends.
      if (end_of_data < window_end_) data.bytes = bytes_before(claim.pieces, end_of_data);
      if (claim.rank == file_group_->rank()) {
        own_data_.bytes = data.bytes;
        writing() ? copy(own_data_, data, data.bytes) : copy(data, own_data_, data.bytes);
      } else if (writing()) {
        receive(receives_, claim.rank, data_tag_, data);
      } else {
        send(claim.rank, data_tag_, data);
      }
    }
  }

  TypeRef layout_in_window(const std::vector<Piece>& pieces) const {
    TypeBuilder builder(Combiner::hindexed, Form::plain, {});
    for (const auto& [offset, length, count, stride] : pieces) {
      const std::array<TypeBuilder::Axis, 2> axes{{{length, 1}, {count, stride}}};
      builder.add(predefined(Basic::byte), offset - window_first_, axes);
    }
    return builder.finish();
  }

  // Returns the offset at which the data ends.
  Count read_window() {
    Count found = 0;
    use_storage([&](const Storage& storage) {
      storage.move(Direction::read, window_first_, window_.get(), window_end_ - window_first_,
                   found);
    });
    return window_first_ + found;
  }

  // Bytes that no rank gave are neither read nor written.
  void write_window() {
    use_storage([&](const Storage& storage) {
      Coverage coverage(window_first_, window_end_);
      for (const Claim& claim : claims_) {
        for (const Piece& piece : claim.pieces) coverage.mark(piece);
      }
      RunWriter writer(storage, window_end_ - 1, window_[window_end_ - 1 - window_first_]);
      std::array<Run, FileMapping::most_runs> runs;
      Count written = 0;
      for (Count offset = window_first_; offset < window_end_;) {
        // The bytes of a batch of runs are moved together, behind those of the first.
        std::byte* first = nullptr;
        std::size_t count = 0;
        for (Count bytes = 0; count < runs.size() && offset < window_end_; ++count) {
          const Run run = runs[count] = *coverage.run_from(offset);
          std::byte* place = window_.get() + (run.displacement - window_first_);
          if (count == 0) first = place;
          if (count > 0) std::memmove(first + bytes, place, static_cast<std::size_t>(run.length));
          bytes += run.length;
          offset = run.end();
        }
        writer.write(std::span(runs).first(count), first, written);
      }
    });
  }

  template <class Action>
  void use_storage(Action action) {
    note(attempt([&] {
      std::optional<Storage::Lock> lock;
      if (access_.locking) {
        lock.emplace(*access_.storage, access_.direction(), window_first_,
                     window_end_ - window_first_);
      }
      action(*access_.storage);
    }));
  }

  void end_round() {
    sends_.check();
    receives_.check();
    if (writing() && !claims_.empty()) write_window();
    Count moved = 0;
    for (const Share& share : shares_) {
      Count bytes = share.bytes;
      if (!writing()) bytes = share.arrival ? share.arrival->status().bytes : own_data_.bytes;
      moved += bytes;
      at_end_of_file_ = bytes < share.bytes;
      if (at_end_of_file_) break;
    }
    note(attempt([&] { access_.stream.close(moved); }));
    list_receives_.clear();
    receives_.clear();
    sends_.clear();
    claims_.clear();
    shares_.clear();
    next_ = &CollectiveAccess::report;
  }

  bool writing() const { return access_.direction() == Direction::write; }
  Collectives& collectives() const { return file_group_->comm().collectives(); }

  void note(std::optional<Error> failure) {
    if (!failure_) failure_ = std::move(failure);
  }

  void await(std::unique_ptr<Request> collective, Step then) {
    collective_ = std::move(collective);
    collective_->notify(this);
    next_ = then;
  }

  void send(int rank, int tag, const Data& data) {
    Send& transfer = sends_.add();
    transfer.notify(this);
    transfer.start(collectives().team(), rank, tag, data);
  }

  Receive& receive(Transfers<Receive>& transfers, int rank, int tag, const Data& data) {
    Receive& transfer = transfers.add();
    transfer.notify(this);
    transfer.start(collectives().team(), rank, tag, data);
    return transfer;
  }

  Ref<FileGroup> file_group_;
  Access access_;
  Step next_ = &CollectiveAccess::report;
  bool running_ = false;
  bool first_round_ = true;
  bool at_end_of_file_ = false;
  bool confirmed_ = true;
  std::optional<Error> failure_;
  SentError sent_failure_;
  int failed_rank_ = 0;

  // Of the present round:
  Report mine_;
  Count ahead_ = 0;  // the bytes before this rank's horizon
  std::vector<Report> reports_;
  std::vector<Count> pieces_to_;
  std::vector<Count> pieces_from_;
  std::vector<Share> shares_;
  std::byte* memory_ = nullptr;  // the shares' data, one after the other
  Data own_data_;                // the part of it that is in this rank's own window
  std::vector<Claim> claims_;
  std::unique_ptr<std::byte[]> window_;
  Count window_room_ = 0;
  Count window_first_ = 0;
  Count window_end_ = 0;
  int list_tag_ = 0;
  int data_tag_ = 0;
  std::unique_ptr<Request> collective_;
  Transfers<Receive> list_receives_;
  Transfers<Receive> receives_;
  Transfers<Send> sends_;
};

}  // namespace

std::unique_ptr<Request> start_collectively(FileGroup& file_group, Access access) {
  return std::make_unique<CollectiveAccess>(file_group, std::move(access));
}

}  // namespace weft::io
