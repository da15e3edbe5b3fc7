#include "core/p2p/request/partitioned.hpp"

namespace weft {
namespace {

void check_partition(int partition, std::size_t partitions) {
  if (partition < 0 || static_cast<std::size_t>(partition) >= partitions) {
    fail(ErrorClass::arg, "partition {} is not one of the request's {}", partition, partitions);
  }
}

}  // namespace

PartitionedSend::PartitionedSend(const Team& team, const Transfer& transfer, int partitions)
    : team_(team.on_lane(Lane::partition_data)),
      transfer_{transfer.rank, take_partition_tag(team.engine()), transfer.data},
      layout_(transfer.data.layout),
      ready_(static_cast<std::size_t>(partitions)) {
  make_persistent();
  send(team.on_lane(Lane::partition_pairing), transfer.rank, transfer.tag,
       raw_bytes(&transfer_.tag, sizeof transfer_.tag));
}

PartitionedSend::~PartitionedSend() { return_partition_tag(team_.engine(), transfer_.tag); }

void PartitionedSend::restart() {
  unready_ = ready_.size();
  ready_.assign(unready_, false);
  send_if_ready();
}

void PartitionedSend::mark_ready(int partition) {
  if (!active()) fail(ErrorClass::request, "the partitioned send has not been started");
  check_partition(partition, ready_.size());
  if (ready_[partition]) fail(ErrorClass::arg, "partition {} is already ready", partition);
  ready_[partition] = true;
  --unready_;
  send_if_ready();
}

void PartitionedSend::send_if_ready() {
  if (unready_ == 0) start(team_, transfer_.rank, transfer_.tag, transfer_.data);
}

struct PartitionedReceive::Pairing final : Receive {
  explicit Pairing(Team on) : team(std::move(on)) {}

  Team team;
  int tag = 0;
};

PartitionedReceive::PartitionedReceive(const Team& team, const Transfer& transfer, int partitions)
    : Task(team.engine()),
      team_(team.on_lane(Lane::partition_data)),
      transfer_(transfer),
      layout_(transfer.data.layout),
      partitions_(partitions),
      pairing_(new Pairing(team.on_lane(Lane::partition_pairing))) {
  make_persistent();
  data_.notify(this);
  pairing_->notify(this);
  pairing_->start(pairing_->team, transfer.rank, transfer.tag,
                  raw_bytes(&pairing_->tag, sizeof pairing_->tag));
}

PartitionedReceive::~PartitionedReceive() {
  pairing_->notify(nullptr);
  pairing_->abandon();
}

bool PartitionedReceive::has_arrived(int partition) const {
  check_partition(partition, static_cast<std::size_t>(partitions_));
  return done();
}

void PartitionedReceive::restart() {
  deferred_ = true;
  run();
}

void PartitionedReceive::run() {
  if (done() || !pairing_->done()) return;
  const Receive& last = pairing_->error() == nullptr ? data_ : *pairing_;
  if (std::exchange(deferred_, false) && &last == &data_) {
    data_.start(team_, transfer_.rank, pairing_->tag, transfer_.data);
  }
  if (!last.done()) return;
  status_ = last.status();
  status_.tag = pairing_->status().tag;
  if (last.error() != nullptr) set_error(*last.error());
  complete();
}

}  // namespace weft
