#include "core/p2p/request/partitioned.hpp"

namespace weft {
namespace {

void check_partition(int partition, std::size_t partitions) {
  if (partition < 0 || static_cast<std::size_t>(partition) >= partitions) {
    fail(ErrorClass::arg, "partition {} is not one of the request's {}", partition, partitions);
  }
}

void refuse_while_active(const Request& request, const char* fate) {
  if (request.active())
    fail(ErrorClass::request, "a partitioned request cannot be {} while it is active", fate);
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

void PartitionedSend::cancel() { refuse_while_active(*this, "cancelled"); }
void PartitionedSend::detach() { refuse_while_active(*this, "freed"); }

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

void PartitionedReceive::cancel() { refuse_while_active(*this, "cancelled"); }
void PartitionedReceive::detach() { refuse_while_active(*this, "freed"); }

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
  const bool is_longer = last.error() && last.error()->error_class() == ErrorClass::truncate;
  if (last.error() != nullptr && !is_longer) {
    set_error(*last.error());
  } else if (is_longer || (transfer_.rank != proc_null && status_.bytes < transfer_.data.bytes)) {
    set_error({is_longer ? ErrorClass::truncate : ErrorClass::count,
               text("the partitioned send from rank {} with tag {} is {} than its receive of {} "
                    "bytes; their sizes must be equal",
                    status_.source, status_.tag, is_longer ? "longer" : "shorter",
                    transfer_.data.bytes)});
  }
  complete();
}

}  // namespace weft
