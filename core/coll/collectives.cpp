#include "core/coll/collectives.hpp"

#include "core/coll/forms.hpp"

namespace weft {
namespace {

coll::Blocks equal_blocks(const void* buffer, Count bytes_each) {
  return {coll::Elements::of_bytes(buffer), bytes_each};
}

coll::PerRank<Data> consecutive_blocks(const void* buffer, std::span<const Count> sizes) {
  coll::PerRank<Data> blocks;
  for (const Count bytes : sizes) {
    blocks.push_back(raw_bytes(buffer, bytes));
    buffer = displace(buffer, bytes);
  }
  return blocks;
}

coll::Allgather allgather_of(const void* mine, void* all, Count bytes_each) {
  return {raw_bytes(mine, bytes_each), equal_blocks(all, bytes_each)};
}

}  // namespace

Collectives::Collectives(const Team& team, Lane lane) : TeamState(team.on_lane(lane)) {}

Collectives::Collectives(const Team& team) : Collectives(team, Lane::collective) {}

Collectives::Collectives(const Team& remote, const Team& local) : Collectives(remote) {
  own_group_.reset(new Collectives(local, Lane::local_collective));
  local_ = own_group_.get();
}

Collectives::~Collectives() = default;

void Collectives::barrier() { coll::run(*this, coll::Barrier{}); }

void Collectives::bcast(void* buffer, Count bytes, int root_rank) {
  coll::run(*this, coll::Bcast{raw_bytes(buffer, bytes), root_rank});
}

void Collectives::allgather(const void* mine, void* all, Count bytes_each) {
  coll::run(*this, allgather_of(mine, all, bytes_each));
}

void Collectives::allgatherv(const void* mine, Count my_bytes, void* all,
                             std::span<const Count> bytes) {
  const auto blocks = consecutive_blocks(all, bytes);
  coll::run(*this, coll::Allgather{raw_bytes(mine, my_bytes), coll::Blocks(blocks)});
}

void Collectives::allreduce(const void* mine, void* result, Count count, Basic type, Builtin op) {
  const Op operation(op);
  const Datatype datatype(type);
  coll::run(*this, coll::Allreduce{{{&operation, &datatype}, mine, result, count}});
}

void Collectives::alltoall(const void* out, void* in, Count bytes_each) {
  coll::run(*this, coll::Alltoall{equal_blocks(out, bytes_each), equal_blocks(in, bytes_each)});
}

void Collectives::alltoallv(const void* out, std::span<const Count> out_bytes, void* in,
                            std::span<const Count> in_bytes) {
  const auto out_blocks = consecutive_blocks(out, out_bytes);
  const auto in_blocks = consecutive_blocks(in, in_bytes);
  coll::run(*this, coll::Alltoall{coll::Blocks(out_blocks), coll::Blocks(in_blocks)});
}

std::unique_ptr<Request> Collectives::iallgather(const void* mine, void* all, Count bytes_each) {
  return coll::start(*this, allgather_of(mine, all, bytes_each));
}

void allgather_among(const Team& team, std::span<const int> members, int tag, const void* mine,
                     void* all, Count bytes_each) {
  coll::run_among(team, members, tag, allgather_of(mine, all, bytes_each));
}

}  // namespace weft
