#include "abi/bindings/collective_buffers.hpp"
#include "abi/bindings/frame/guard.hpp"
#include "abi/bindings/reduction.hpp"
#include "abi/bindings/transfers.hpp"
#include "core/coll/forms.hpp"

// Each binding serves the blocking, non-blocking and persistent form of its operation. `form` is
// the arguments after the communicator: none, a request, or hints and a request.
namespace weft::bindings {
namespace {

void issue(Comm& comm, const auto& operation) { coll::run(comm.collectives(), operation); }

void issue(Comm& comm, coll::Operation operation, MPI_Request& request) {
  request = publish_request(coll::start(comm.collectives(), operation), &comm);
}

void issue(Comm& comm, coll::Operation operation, const Hints& /*hints*/, MPI_Request& request) {
  request = publish_request(coll::prepare(comm.collectives(), operation), &comm);
}

// `root_rank` is in the engine's numbering.
bool is_root(int root_rank, const Comm& comm) {
  return root_rank == (comm.inter() ? root : comm.rank());
}

// This rank's block, where it may already be in its place among all of them.
Data own_block(const OneBlock& mine, const BufferNames& names, const coll::Blocks& all,
               const Comm& comm) {
  if (in_place(mine.buffer, comm)) return all[comm.rank()];
  const Data data = mine.data(names);
  if (!comm.inter()) check_apart(data, all[comm.rank()]);
  return data;
}

template <class Call>
Call rooted(const OneBlock& mine, auto&& all, int root_argument, const Comm& comm) {
  constexpr bool gathers = std::is_same_v<Call, coll::Gather>;
  const BufferNames& my_names = gathers ? sent : received;
  Call call{{{}, {}, root_of(root_argument, comm), all.varying}};
  if (is_root(call.root, comm)) {
    call.all = all.blocks(comm.remote_size(), gathers ? received : sent);
    if (!comm.inter()) call.mine = own_block(mine, my_names, call.all, comm);
  } else if (call.root != proc_null) {
    if (is_in_place(mine.buffer)) fail(ErrorClass::buffer, "MPI_IN_PLACE is for the root only");
    call.mine = mine.data(my_names);
  }
  return call;
}

coll::Allgather allgather_of(const OneBlock& mine, auto&& all, const Comm& comm) {
  const coll::Blocks blocks = all.blocks(comm.remote_size(), received);
  return {own_block(mine, sent, blocks, comm), blocks};
}

// Whether both are the same blocks, and not all empty.
bool coincide(const coll::Blocks& left, const coll::Blocks& right, int number) {
  bool has_data = false;
  for (int i = 0; i < number; ++i) {
    if (!bindings::coincide(left[i], right[i])) return false;
    has_data |= left[i].bytes > 0;
  }
  return has_data;
}

coll::Alltoall alltoall_of(auto&& out, auto&& in, const Comm& comm) {
  const int size = comm.remote_size();
  const coll::Blocks in_blocks = in.blocks(size, received);
  if (in_place(out.buffer, comm)) return {in_blocks, in_blocks, true};
  const coll::Blocks out_blocks = out.blocks(size, sent);
  const bool aliased = out.buffer == in.buffer && coincide(out_blocks, in_blocks, size);
  if (aliased) refuse_alias();
  return {out_blocks, in_blocks, aliased};
}

coll::NeighbourExchange neighbour_exchange(auto&& out, auto&& in, const Comm& comm) {
  const Neighbours& neighbours = comm.neighbours();
  return {&neighbours, out.blocks(static_cast<int>(neighbours.destinations.size()), sent),
          in.blocks(static_cast<int>(neighbours.sources.size()), received)};
}

coll::Reduction reduction(const Op& op, const Datatype& datatype, Count count) {
  packed_size(count, committed_type(datatype));
  check_reduction(op, datatype);
  return {&op, &datatype};
}

// For a rank that gives `count` elements and gets `result_count`.
[[gnu::always_inline]] inline coll::Operands operands(const void* sendbuf, void* recvbuf,
                                                      Count count, Count result_count,
                                                      const Datatype& datatype, const Op& op,
                                                      const Comm& comm) {
  const coll::Operands call{reduction(op, datatype, count),
                            in_place(sendbuf, comm) ? recvbuf : sendbuf, recvbuf, count};
  check_buffer(call.in, count, datatype.type());
  check_buffer(recvbuf, result_count, datatype.type());
  if (sendbuf == recvbuf && result_count > 0 && datatype.type().size() > 0) [[unlikely]]
    refuse_alias();
  return call;
}

// A rank that passes MPI_PROC_NULL as the root gives no other argument that counts.
coll::Reduce reduce_of(const void* sendbuf, void* recvbuf, Count count, MPI_Datatype type_handle,
                       MPI_Op op_handle, int root_argument, const Comm& comm) {
  const int root_rank = root_of(root_argument, comm);
  if (root_rank == proc_null) return {{}, proc_null};
  checked_count(count, "count");
  const Datatype& datatype = object_of<Datatype>(type_handle);
  const Op& op = object_of<Op>(op_handle);
  const bool receives = is_root(root_rank, comm);
  if (receives && !comm.inter()) {
    return {operands(sendbuf, recvbuf, count, count, datatype, op, comm), root_rank};
  }
  const coll::Reduction how = reduction(op, datatype, count);
  check_buffer(receives ? recvbuf : sendbuf, count, how.type());
  return {{how, sendbuf, receives ? recvbuf : nullptr, count}, root_rank};
}

coll::Scan scan_of(const void* sendbuf, void* recvbuf, Count count, const Datatype& datatype,
                   const Op& op, const Comm& comm, bool inclusive) {
  comm.require_intra();
  // Rank 0 gets nothing from an exclusive scan, and may have no buffer for it.
  const bool unused = !inclusive && comm.rank() == 0 && recvbuf == nullptr;
  return {operands(sendbuf, recvbuf, count, unused ? 0 : count, datatype, op, comm), inclusive};
}

coll::ReduceScatter reduce_scatter_of(const void* sendbuf, void* recvbuf,
                                      const coll::Pieces& pieces, const Datatype& datatype,
                                      const Op& op, const Comm& comm) {
  return {operands(sendbuf, recvbuf, pieces.start(comm.size()), pieces.length(comm.rank()),
                   datatype, op, comm),
          pieces};
}

// A count that a team's worth of can be added up.
Count summable(Count count, const Comm& comm) {
  if (count > std::numeric_limits<Count>::max() / comm.size()) {
    fail_too_much_data(count, comm.size());
  }
  return count;
}

coll::PerRank<Count> piece_starts(Numbers counts, const Comm& comm) {
  counts.require(received.counts);
  return coll::starts_of(comm.size(), [&](int rank) {
    return summable(counts.count_at(rank, received.counts), comm);
  });
}

}  // namespace

void barrier(Comm& comm, auto&... form) { issue(comm, coll::Barrier{}, form...); }

void bcast(void* buffer, Count count, MPI_Datatype datatype, int root_argument, Comm& comm,
           auto&... form) {
  const int root_rank = root_of(root_argument, comm);
  Data data;
  if (root_rank != proc_null) {
    checked_count(count, "count");
    data = data_of(buffer, count, object_of<Datatype>(datatype));
  }
  issue(comm, coll::Bcast{data, root_rank, !Abi::lenient_collectives}, form...);
}

void gather(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
            Count recvcount, MPI_Datatype recvtype, int root_rank, Comm& comm, auto&... form) {
  issue(comm,
        rooted<coll::Gather>({sendbuf, sendcount, sendtype},
                             EqualBlocks{recvbuf, recvcount, recvtype}, root_rank, comm),
        form...);
}

void gatherv(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             Numbers recvcounts, Numbers displs, MPI_Datatype recvtype, int root_rank, Comm& comm,
             auto&... form) {
  VaryingBlocks all(recvbuf, recvcounts, displs, recvtype);
  issue(comm, rooted<coll::Gather>({sendbuf, sendcount, sendtype}, all, root_rank, comm), form...);
}

void scatter(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             Count recvcount, MPI_Datatype recvtype, int root_rank, Comm& comm, auto&... form) {
  issue(comm,
        rooted<coll::Scatter>({recvbuf, recvcount, recvtype},
                              EqualBlocks{sendbuf, sendcount, sendtype}, root_rank, comm),
        form...);
}

void scatterv(const void* sendbuf, Numbers sendcounts, Numbers displs, MPI_Datatype sendtype,
              void* recvbuf, Count recvcount, MPI_Datatype recvtype, int root_rank, Comm& comm,
              auto&... form) {
  VaryingBlocks all(sendbuf, sendcounts, displs, sendtype);
  issue(comm, rooted<coll::Scatter>({recvbuf, recvcount, recvtype}, all, root_rank, comm), form...);
}

void allgather(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
               Count recvcount, MPI_Datatype recvtype, Comm& comm, auto&... form) {
  const EqualBlocks all{recvbuf, recvcount, recvtype};
  issue(comm, allgather_of({sendbuf, sendcount, sendtype}, all, comm), form...);
}

void allgatherv(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                Numbers recvcounts, Numbers displs, MPI_Datatype recvtype, Comm& comm,
                auto&... form) {
  VaryingBlocks all(recvbuf, recvcounts, displs, recvtype);
  issue(comm, allgather_of({sendbuf, sendcount, sendtype}, all, comm), form...);
}

void alltoall(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
              Count recvcount, MPI_Datatype recvtype, Comm& comm, auto&... form) {
  const EqualBlocks out{sendbuf, sendcount, sendtype};
  const EqualBlocks in{recvbuf, recvcount, recvtype};
  issue(comm, alltoall_of(out, in, comm), form...);
}

// With arrays of types, this is the `w` form.
void alltoallv(const void* sendbuf, Numbers sendcounts, Numbers sdispls, auto sendtype,
               void* recvbuf, Numbers recvcounts, Numbers rdispls, auto recvtype, Comm& comm,
               auto&... form) {
  VaryingBlocks out(sendbuf, sendcounts, sdispls, sendtype);
  VaryingBlocks in(recvbuf, recvcounts, rdispls, recvtype);
  issue(comm, alltoall_of(out, in, comm), form...);
}

void reduce(const void* sendbuf, void* recvbuf, Count count, MPI_Datatype datatype, MPI_Op op,
            int root_rank, Comm& comm, auto&... form) {
  issue(comm, reduce_of(sendbuf, recvbuf, count, datatype, op, root_rank, comm), form...);
}

void allreduce(const void* sendbuf, void* recvbuf, Count count, const Datatype& datatype,
               const Op& op, Comm& comm, auto&... form) {
  issue(comm, coll::Allreduce{operands(sendbuf, recvbuf, count, count, datatype, op, comm)},
        form...);
}

void reduce_scatter_block(const void* sendbuf, void* recvbuf, Count recvcount,
                          const Datatype& datatype, const Op& op, Comm& comm, auto&... form) {
  const auto pieces = coll::Pieces::of_length(summable(recvcount, comm));
  issue(comm, reduce_scatter_of(sendbuf, recvbuf, pieces, datatype, op, comm), form...);
}

void reduce_scatter(const void* sendbuf, void* recvbuf, Numbers recvcounts,
                    const Datatype& datatype, const Op& op, Comm& comm, auto&... form) {
  const coll::PerRank<Count> starts = piece_starts(recvcounts, comm);
  issue(comm, reduce_scatter_of(sendbuf, recvbuf, coll::Pieces(starts), datatype, op, comm),
        form...);
}

void scan(const void* sendbuf, void* recvbuf, Count count, const Datatype& datatype, const Op& op,
          Comm& comm, auto&... form) {
  issue(comm, scan_of(sendbuf, recvbuf, count, datatype, op, comm, true), form...);
}

void exscan(const void* sendbuf, void* recvbuf, Count count, const Datatype& datatype, const Op& op,
            Comm& comm, auto&... form) {
  issue(comm, scan_of(sendbuf, recvbuf, count, datatype, op, comm, false), form...);
}

void neighbor_allgather(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                        Count recvcount, MPI_Datatype recvtype, Comm& comm, auto&... form) {
  RepeatedBlock out({sendbuf, sendcount, sendtype});
  const EqualBlocks in{recvbuf, recvcount, recvtype};
  issue(comm, neighbour_exchange(out, in, comm), form...);
}

void neighbor_allgatherv(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                         Numbers recvcounts, Numbers displs, MPI_Datatype recvtype, Comm& comm,
                         auto&... form) {
  RepeatedBlock out({sendbuf, sendcount, sendtype});
  VaryingBlocks in(recvbuf, recvcounts, displs, recvtype);
  issue(comm, neighbour_exchange(out, in, comm), form...);
}

void neighbor_alltoall(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void* recvbuf,
                       Count recvcount, MPI_Datatype recvtype, Comm& comm, auto&... form) {
  const EqualBlocks out{sendbuf, sendcount, sendtype};
  const EqualBlocks in{recvbuf, recvcount, recvtype};
  issue(comm, neighbour_exchange(out, in, comm), form...);
}

// With arrays of types, this is the `w` form.
void neighbor_alltoallv(const void* sendbuf, Numbers sendcounts, Numbers sdispls, auto sendtype,
                        void* recvbuf, Numbers recvcounts, Numbers rdispls, auto recvtype,
                        Comm& comm, auto&... form) {
  VaryingBlocks out(sendbuf, sendcounts, sdispls, sendtype);
  VaryingBlocks in(recvbuf, recvcounts, rdispls, recvtype);
  issue(comm, neighbour_exchange(out, in, comm), form...);
}

#define WEFT_SAME_BINDING(name, binding) \
  void name(auto&&... arguments) { bindings::binding(arguments...); }
#define WEFT_OTHER_FORMS(name) WEFT_SAME_BINDING(i##name, name) WEFT_SAME_BINDING(name##_init, name)

// clang-format off
WEFT_SAME_BINDING(alltoallw, alltoallv)
WEFT_SAME_BINDING(neighbor_alltoallw, neighbor_alltoallv)

WEFT_OTHER_FORMS(barrier)
WEFT_OTHER_FORMS(bcast)
WEFT_OTHER_FORMS(gather)
WEFT_OTHER_FORMS(gatherv)
WEFT_OTHER_FORMS(scatter)
WEFT_OTHER_FORMS(scatterv)
WEFT_OTHER_FORMS(allgather)
WEFT_OTHER_FORMS(allgatherv)
WEFT_OTHER_FORMS(alltoall)
WEFT_OTHER_FORMS(alltoallv)
WEFT_OTHER_FORMS(alltoallw)
WEFT_OTHER_FORMS(reduce)
WEFT_OTHER_FORMS(allreduce)
WEFT_OTHER_FORMS(reduce_scatter_block)
WEFT_OTHER_FORMS(reduce_scatter)
WEFT_OTHER_FORMS(scan)
WEFT_OTHER_FORMS(exscan)
WEFT_OTHER_FORMS(neighbor_allgather)
WEFT_OTHER_FORMS(neighbor_allgatherv)
WEFT_OTHER_FORMS(neighbor_alltoall)
WEFT_OTHER_FORMS(neighbor_alltoallv)
WEFT_OTHER_FORMS(neighbor_alltoallw)
// clang-format on

}  // namespace weft::bindings

#include <collectives.inc>
