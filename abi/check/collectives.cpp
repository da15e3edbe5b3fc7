#include "abi/check/calls.hpp"
#include "core/comm/process_topology.hpp"

namespace weft::bindings::checks {
namespace {

using TypedBlocks = coll::PerRank<TypedData>;

// A buffer argument with a block for each rank or neighbour, not yet looked at.
struct BlocksArgument {
  TypedBlocks list(int number) const {
    TypedBlocks all;
    if (!counts) {
      const coll::Blocks blocks = EqualBlocks{buffer, count, types.one}.blocks(number, sent);
      for (int i = 0; i < number; ++i) all.push_back({blocks[i], blocks.elements().type});
      return all;
    }
    VaryingBlocks varying = types.each ? VaryingBlocks(buffer, *counts, *displacements, *types.each)
                                       : VaryingBlocks(buffer, *counts, *displacements, types.one);
    const coll::Blocks blocks = varying.blocks(number, sent);
    all.resize(number);
    for (int i = 0; i < number; ++i) {
      if (blocks[i].bytes > 0)
        all[i] = {blocks[i], &type_for(1, types.each ? (*types.each)[i] : types.one)};
    }
    return all;
  }
  // These two are for equal blocks.
  TypedData first() const { return typed_data(buffer, count, types.one); }
  Data whole(int number) const {
    const coll::Blocks blocks = EqualBlocks{buffer, count, types.one}.blocks(number, sent);
    return blocks.elements().slice(0, count * number);
  }

  const void* buffer;
  Types types;
  Count count = 0;
  std::optional<Numbers> counts{};
  std::optional<Numbers> displacements{};
};

// Collects what one member's call says, and then runs it.
class CheckedCollective {
 public:
  CheckedCollective(MPI_Comm handle, MPI_Request* request)
      : comm(object_of<Comm>(handle)), request_(request) {}

  // Returns the root in the engine's numbering.
  int set_root(int argument) {
    const int rank = root_of(argument, comm);
    if (rank != proc_null) terms().root = rank == root ? place_.rank : comm.team().peer(rank);
    is_root = rank == (comm.inter() ? root : comm.rank());
    return rank;
  }

  void set_op(MPI_Op handle, MPI_Datatype datatype) {
    const Op& op = object_of<Op>(handle);
    op.check(object_of<Datatype>(datatype));
    terms().op = op.builtin() ? static_cast<int>(*op.builtin()) : check::Terms::user_op;
  }

  check::Terms& terms() { return call_.terms; }
  void use(const Data& data, Access access) { buffers_->add(data, access); }

  // A block that all members' must match, this member's other one included.
  void add_uniform(const Signature& signature, Access access) {
    const std::optional<Signature> other = std::exchange(terms().each, signature);
    const auto mistake = other ? check::mismatch(*other, signature) : std::nullopt;
    if (!mistake) return;
    const bool sends = access == Access::read;
    checker().reporter.add(*mistake, place_, place_, "\1 sends {} to itself, but expects {}",
                           describe(sends ? signature : *other),
                           describe(sends ? *other : signature));
  }

  // A block for one member, or from one.
  void add_block(int rank, const Signature& signature, Access access, std::uint32_t number = 0) {
    (access == Access::read ? call_.out : call_.in)
        .push_back({comm.team().peer(rank), number, signature});
  }

  int run(Proceed& proceed, void** written = nullptr);

  Comm& comm;
  bool is_root = false;

 private:
  MPI_Request* request_;
  const Place place_ = here();
  const Ref<BufferUse> buffers_ = new_buffer_use();
  check::CollectiveCall call_;
};

int CheckedCollective::run(Proceed& proceed, void** written) {
  const bool blocks = request_ == nullptr;
  const bool persistent = !blocks && makes_persistent_request();
  if (!blocks && written != nullptr) *written = displace(*written, buffers_->make_stand_in());
  if (!persistent) begin_use(*buffers_, blocks);
  auto meeting = meet(checker().agreements.members_of(comm), blocks, std::move(call_));
  if (proceed() != MPI_SUCCESS || blocks) return proceed();
  check::Operation& operation = track(*request_, buffers_);
  operation.is_collective = true;
  if (!persistent) operation.meeting = std::move(meeting);
  return MPI_SUCCESS;
}

Access opposite(Access access) { return access == Access::read ? Access::write : Access::read; }

// `access` is what the call does to this member's own block.
int rooted_call(Proceed& proceed, CheckedCollective call, int root_argument, const OneBlock& mine,
                Access access, const BlocksArgument& all, void*& recvbuf) {
  const int root_rank = call.set_root(root_argument);
  const int size = call.comm.remote_size();
  const bool has_own = root_rank >= 0 && !(call.is_root && is_in_place(mine.buffer));
  if (has_own) {
    const TypedData own = typed_data(mine.buffer, mine.count, mine.datatype);
    call.use(own.data, access);
    all.counts ? call.add_block(root_rank, own.signature(), access)
               : call.add_uniform(own.signature(), access);
  }
  if (call.is_root && !all.counts) {
    call.use(all.whole(size), opposite(access));
    call.add_uniform(all.first().signature(), opposite(access));
  } else if (call.is_root) {
    const TypedBlocks blocks = all.list(size);
    for (int rank = 0; rank < size; ++rank) {
      call.use(blocks[rank].data, opposite(access));
      if (has_own || rank != root_rank)
        call.add_block(rank, blocks[rank].signature(), opposite(access));
    }
  }
  return call.run(proceed, &recvbuf);
}

// Adds the blocks that go to the members or neighbours, or come from them. In a Cartesian topology
// what is sent downwards arrives from above; in a graph, edges between two ranks match in order.
void add_partners(CheckedCollective& call, const Neighbours* neighbours, const TypedBlocks& blocks,
                  Access access, bool uses) {
  std::map<int, std::uint32_t> edges;
  for (std::uint32_t i = 0; i < blocks.size(); ++i) {
    int rank = static_cast<int>(i);
    std::uint32_t number = 0;
    if (neighbours != nullptr) {
      const bool sends = access == Access::read;
      rank = (sends ? neighbours->destinations : neighbours->sources)[i];
      number = !neighbours->cartesian ? edges[rank]++ : sends ? i : i ^ 1;
    }
    if (rank == proc_null) continue;
    call.add_block(rank, blocks[i].signature(), access, number);
    if (uses) call.use(blocks[i].data, access);
  }
}

// If `repeats`, every partner gets the same block.
int exchange_call(Proceed& proceed, CheckedCollective call, const BlocksArgument& out,
                  const BlocksArgument& in, void*& recvbuf, bool repeats) {
  const Comm& comm = call.comm;
  const Neighbours* neighbours = name_has("eighbor_") ? &comm.neighbours() : nullptr;
  const bool is_own = neighbours == nullptr && in_place(out.buffer, comm);
  const int size = comm.remote_size();
  if (neighbours == nullptr && !comm.inter() && !in.counts) {
    if (!is_own) {
      call.use(out.whole(repeats ? 1 : size), Access::read);
      call.add_uniform(out.first().signature(), Access::read);
    }
    call.use(in.whole(size), Access::write);
    call.add_uniform(in.first().signature(), Access::write);
    return call.run(proceed, &recvbuf);
  }

  const auto number_of = [&](std::vector<int> Neighbours::*side) {
    return neighbours != nullptr ? static_cast<int>((neighbours->*side).size()) : size;
  };
  const TypedBlocks incoming = in.list(number_of(&Neighbours::sources));
  const int destinations = number_of(&Neighbours::destinations);
  TypedBlocks outgoing;
  if (!repeats) {
    outgoing = is_own ? incoming : out.list(destinations);
  } else if (destinations > 0) {
    outgoing.assign(destinations, is_own ? incoming[comm.rank()] : out.first());
    if (!is_own) call.use(outgoing.front().data, Access::read);
  }
  add_partners(call, neighbours, outgoing, Access::read, !repeats && !is_own);
  add_partners(call, neighbours, incoming, Access::write, true);
  return call.run(proceed, &recvbuf);
}

// This member gives `count` elements unless `gives` is false, and gets `result_count`.
int reduction_call(Proceed& proceed, CheckedCollective& call, const void* sendbuf, void*& recvbuf,
                   Count count, Count result_count, MPI_Datatype datatype, MPI_Op op,
                   bool gives = true) {
  if (name_has("scan") || name_has("Scan")) call.comm.require_intra();
  call.set_op(op, datatype);
  const bool is_own = gives && in_place(sendbuf, call.comm);
  const TypedData operand = typed_data(gives && !is_own ? sendbuf : recvbuf, count, datatype);
  call.terms().each = operand.signature();
  if (gives && !is_own) call.use(operand.data, Access::read);
  call.use(is_own ? operand.data : typed_data(recvbuf, result_count, datatype).data, Access::write);
  return call.run(proceed, &recvbuf);
}

}  // namespace

std::unique_ptr<check::Agreements::Meeting> meet(check::Members* members, bool blocks,
                                                 check::CollectiveCall call) {
  if (members == nullptr) return nullptr;
  call.terms.kind = check::kind_of(current_call().name);
  auto meeting = checker().meet(*members, here(), std::move(call));
  if (meeting && blocks) weft::wait(running_engine(), *meeting);
  return meeting;
}

void check_sessions(const Group& one, const Group& other, std::optional<Place> maker) {
  if (one.size() == 0 || other.size() == 0 || one.session() == other.session()) return;
  checker().reporter.add(Mistake::mixed_sessions, here(), maker.value_or(check::start_of_use()),
                         "\1 is given objects of different sessions, one of them from \2");
}

int collective(Proceed& proceed, MPI_Comm comm, MPI_Request* request) {
  return CheckedCollective(comm, request).run(proceed);
}

int comm_and_group(Proceed& proceed, MPI_Comm comm, MPI_Group handle) {
  const Group& group = object_of<Group>(handle);
  check_sessions(object_of<Comm>(comm).group(), group, maker_of(group));
  return name_has("_group") ? proceed() : collective(proceed, comm);
}

int two_comms(Proceed& proceed, MPI_Comm one, MPI_Comm other) {
  const Comm& second = object_of<Comm>(other);
  check_sessions(object_of<Comm>(one).group(), second.group(), maker_of(second));
  return proceed();
}

int two_groups(Proceed& proceed, MPI_Group one, MPI_Group other) {
  const Group& second = object_of<Group>(other);
  check_sessions(object_of<Group>(one), second, maker_of(second));
  return proceed();
}

// The attributes' callbacks may still make collective calls.
int comm_free(Proceed& proceed, MPI_Comm* handle) {
  const auto id = check::Agreements::id_of(object_of<Comm>(output(handle, "comm")));
  if (proceed() == MPI_SUCCESS && id) checker().agreements.forget(*id);
  return proceed();
}

int comm_revoke(Proceed& proceed, MPI_Comm comm) {
  checker().agreements.revoke(object_of<Comm>(comm));
  return proceed();
}

int bcast(Proceed& proceed, void*& buffer, Count count, MPI_Datatype datatype, int root_argument,
          MPI_Comm comm, MPI_Request* request) {
  CheckedCollective call(comm, request);
  if (call.set_root(root_argument) != proc_null) {
    const TypedData typed = typed_data(buffer, count, datatype);
    call.terms().each = typed.signature();
    call.use(typed.data, call.is_root ? Access::read : Access::write);
  }
  return call.run(proceed, &buffer);
}

int gather(Proceed& proceed, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
           void*& recvbuf, Count recvcount, MPI_Datatype recvtype, int root_rank, MPI_Comm comm,
           MPI_Request* request) {
  return rooted_call(proceed, {comm, request}, root_rank, {sendbuf, sendcount, sendtype},
                     Access::read, {recvbuf, recvtype, recvcount}, recvbuf);
}

int gatherv(Proceed& proceed, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
            void*& recvbuf, Numbers recvcounts, Numbers displs, MPI_Datatype recvtype,
            int root_rank, MPI_Comm comm, MPI_Request* request) {
  return rooted_call(proceed, {comm, request}, root_rank, {sendbuf, sendcount, sendtype},
                     Access::read, {recvbuf, recvtype, 0, recvcounts, displs}, recvbuf);
}

int scatter(Proceed& proceed, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
            void*& recvbuf, Count recvcount, MPI_Datatype recvtype, int root_rank, MPI_Comm comm,
            MPI_Request* request) {
  return rooted_call(proceed, {comm, request}, root_rank, {recvbuf, recvcount, recvtype},
                     Access::write, {sendbuf, sendtype, sendcount}, recvbuf);
}

int scatterv(Proceed& proceed, const void* sendbuf, Numbers sendcounts, Numbers displs,
             MPI_Datatype sendtype, void*& recvbuf, Count recvcount, MPI_Datatype recvtype,
             int root_rank, MPI_Comm comm, MPI_Request* request) {
  return rooted_call(proceed, {comm, request}, root_rank, {recvbuf, recvcount, recvtype},
                     Access::write, {sendbuf, sendtype, 0, sendcounts, displs}, recvbuf);
}

int allgather(Proceed& proceed, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
              void*& recvbuf, Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
              MPI_Request* request) {
  return exchange_call(proceed, {comm, request}, {sendbuf, sendtype, sendcount},
                       {recvbuf, recvtype, recvcount}, recvbuf, true);
}

int allgatherv(Proceed& proceed, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
               void*& recvbuf, Numbers recvcounts, Numbers displs, MPI_Datatype recvtype,
               MPI_Comm comm, MPI_Request* request) {
  return exchange_call(proceed, {comm, request}, {sendbuf, sendtype, sendcount},
                       {recvbuf, recvtype, 0, recvcounts, displs}, recvbuf, true);
}

int alltoall(Proceed& proceed, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
             void*& recvbuf, Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
             MPI_Request* request) {
  return exchange_call(proceed, {comm, request}, {sendbuf, sendtype, sendcount},
                       {recvbuf, recvtype, recvcount}, recvbuf, false);
}

int alltoallv(Proceed& proceed, const void* sendbuf, Numbers sendcounts, Numbers sdispls,
              Types sendtypes, void*& recvbuf, Numbers recvcounts, Numbers rdispls, Types recvtypes,
              MPI_Comm comm, MPI_Request* request) {
  return exchange_call(proceed, {comm, request}, {sendbuf, sendtypes, 0, sendcounts, sdispls},
                       {recvbuf, recvtypes, 0, recvcounts, rdispls}, recvbuf, false);
}

int reduce(Proceed& proceed, const void* sendbuf, void*& recvbuf, Count count,
           MPI_Datatype datatype, MPI_Op op, int root_argument, MPI_Comm comm,
           MPI_Request* request) {
  CheckedCollective call(comm, request);
  const int root_rank = call.set_root(root_argument);
  if (root_rank == proc_null) return call.run(proceed);
  if (!call.is_root && is_in_place(sendbuf)) return proceed();
  return reduction_call(proceed, call, sendbuf, recvbuf, count, call.is_root ? count : 0, datatype,
                        op, root_rank != root);
}

int allreduce(Proceed& proceed, const void* sendbuf, void*& recvbuf, Count count,
              MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  CheckedCollective call(comm, request);
  return reduction_call(proceed, call, sendbuf, recvbuf, count, count, datatype, op);
}

int exscan(Proceed& proceed, const void* sendbuf, void*& recvbuf, Count count,
           MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  CheckedCollective call(comm, request);
  return reduction_call(proceed, call, sendbuf, recvbuf, count, call.comm.rank() == 0 ? 0 : count,
                        datatype, op);
}

int reduce_scatter(Proceed& proceed, const void* sendbuf, void*& recvbuf, Numbers recvcounts,
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  CheckedCollective call(comm, request);
  recvcounts.require(received.counts);
  Count total = 0;
  for (int rank = 0; rank < call.comm.size(); ++rank) {
    const Count count = recvcounts.count_at(rank, received.counts);
    if (__builtin_add_overflow(total, count, &total)) return proceed();
    if (!call.comm.inter()) call.terms().counts = check::mix(call.terms().counts, count);
  }
  return reduction_call(proceed, call, sendbuf, recvbuf, total, recvcounts[call.comm.rank()],
                        datatype, op);
}

int reduce_scatter_block(Proceed& proceed, const void* sendbuf, void*& recvbuf, Count recvcount,
                         MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request) {
  CheckedCollective call(comm, request);
  Count total = 0;
  if (__builtin_mul_overflow(recvcount, call.comm.size(), &total)) return proceed();
  return reduction_call(proceed, call, sendbuf, recvbuf, total, recvcount, datatype, op);
}

}  // namespace weft::bindings::checks
