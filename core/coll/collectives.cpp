#include "core/coll/collectives.hpp"

#include <algorithm>
#include <numeric>

#include "core/coll/forms.hpp"
#include "core/coll/shm_collective.hpp"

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

Collectives::Collectives(const Team& team, Lane lane) : team_(team.on_lane(lane)) {}

Collectives::Collectives(const Team& team) : Collectives(team, Lane::collective) {}

Collectives::Collectives(const Team& remote, const Team& local) : Collectives(remote) {
  local_.reset(new Collectives(local, Lane::local_collective));
}

Collectives::~Collectives() = default;

// The count stops past the threshold, so the collectives that make a ShmCollective do not make
// another.
coll::ShmCollective* Collectives::earn_shm_collective() {
  constexpr int enough = coll::ShmCollective::uses_before_making;
  if (shm_collective_uses_ <= enough && shm_collective_uses_++ == enough)
    shm_collective_ = coll::ShmCollective::make(*this);
  return shm_collective_.get();
}

// Persistent operations start in any order and each rank frees them when it likes, so no rank can
// tell alone which tags are free.
void Collectives::reserve_tag(coll::ReservedTag& reserved) {
  do {
    const std::uint64_t drawn = started(coll::Form::persistent);
    if (drawn > 0 && drawn % tags_in_range == 0) reserved_at_wrap_ = gather_reserved_tags();
    reserved.tag = next_tag(coll::Form::persistent);
  } while (std::ranges::binary_search(reserved_at_wrap_, reserved.tag));
  reserved_.push_back(reserved);
}

// Between two groups, the first exchange brings the other group's tags and the second one's own.
std::vector<int> Collectives::gather_reserved_tags() {
  std::vector<int> tags;
  for (const coll::ReservedTag& reserved : reserved_) tags.push_back(reserved.tag);
  for (int exchanges = inter() ? 2 : 1; exchanges > 0; --exchanges) {
    constexpr Count tag_size = sizeof(int);
    const Count my_bytes = std::ssize(tags) * tag_size;
    std::vector<Count> bytes(team_.size());
    allgather(&my_bytes, bytes.data(), sizeof my_bytes);
    std::vector<int> all(std::reduce(bytes.begin(), bytes.end()) / tag_size);
    allgatherv(tags.data(), my_bytes, all.data(), bytes);
    tags.insert(tags.end(), all.begin(), all.end());
    std::ranges::sort(tags);
    tags.erase(std::ranges::unique(tags).begin(), tags.end());
  }
  tags.shrink_to_fit();
  return tags;
}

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
