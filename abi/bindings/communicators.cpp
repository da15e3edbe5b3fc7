// Groups, communicators and sessions.

#include <array>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "abi/bindings/communicators.hpp"
#include "abi/bindings/frame/guard.hpp"
#include "abi/bindings/frame/names.hpp"
#include "abi/bindings/transfers.hpp"
#include "abi/startup.hpp"
#include "core/comm/constructors.hpp"
#include "core/comm/intercomm.hpp"
#include "core/comm/resources.hpp"

namespace weft::bindings {

inline int likeness_for_program(Likeness likeness) {
  constexpr std::array<int, 4> results{MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR, MPI_UNEQUAL};
  return results.at(static_cast<std::size_t>(likeness));
}

// Groups

inline void group_size(const Group& group, int& size) { size = group.size(); }

inline void group_rank(const Group& group, int& rank) {
  // The empty group exists before any job does.
  rank = group.size() == 0 ? MPI_UNDEFINED : group.rank_of(process_job->self());
}

inline void group_translate_ranks(const Group& group1, int n, const int* ranks1,
                                  const Group& group2, int* ranks2) {
  const auto from = array_of(ranks1, n, "ranks1");
  const auto to = array_of(ranks2, n, "ranks2");
  for (int i = 0; i < n; ++i) {
    const int rank = destination_of(from[i], group1.size(), "rank");
    to[i] = rank_for_program(translate_rank(group1, rank, group2));
  }
}

inline void group_compare(const Group& group1, const Group& group2, int& result) {
  result = likeness_for_program(compare(group1, group2));
}

inline void group_union(const Group& group1, const Group& group2, MPI_Group& newgroup) {
  newgroup = publish(unite(group1, group2));
}

inline void group_intersection(const Group& group1, const Group& group2, MPI_Group& newgroup) {
  newgroup = publish(intersect(group1, group2));
}

inline void group_difference(const Group& group1, const Group& group2, MPI_Group& newgroup) {
  newgroup = publish(subtract(group1, group2));
}

inline void group_incl(const Group& group, int n, const int* ranks, MPI_Group& newgroup) {
  newgroup = publish(include(group, array_of(ranks, n, "ranks")));
}

inline void group_excl(const Group& group, int n, const int* ranks, MPI_Group& newgroup) {
  newgroup = publish(exclude(group, array_of(ranks, n, "ranks")));
}

inline std::vector<RankRange> ranges_of(const int (*ranges)[3], int n) {
  std::vector<RankRange> copies;
  for (const auto& range : array_of(ranges, n, "ranges")) copies.push_back(std::to_array(range));
  return copies;
}

inline void group_range_incl(const Group& group, int n, int (*ranges)[3], MPI_Group& newgroup) {
  newgroup = publish(include_ranges(group, ranges_of(ranges, n)));
}

inline void group_range_excl(const Group& group, int n, int (*ranges)[3], MPI_Group& newgroup) {
  newgroup = publish(exclude_ranges(group, ranges_of(ranges, n)));
}

inline void group_free(MPI_Group& group) { release<Group>(group); }

// What a communicator is

inline void comm_size(const Comm& comm, int& size) { size = comm.size(); }
inline void comm_rank(const Comm& comm, int& rank) { rank = comm.rank(); }
inline void comm_group(const Comm& comm, MPI_Group& group) { group = publish(comm.group()); }
inline void comm_test_inter(const Comm& comm, int& flag) { flag = static_cast<int>(comm.inter()); }

inline void comm_remote_size(const Comm& comm, int& size) {
  comm.require_inter();
  size = comm.remote_size();
}

inline void comm_remote_group(const Comm& comm, MPI_Group& group) {
  comm.require_inter();
  group = publish(comm.remote_group());
}

inline void comm_compare(const Comm& comm1, const Comm& comm2, int& result) {
  result = likeness_for_program(compare(comm1, comm2));
}

inline void comm_set_name(Comm& comm, std::string_view name) { set_object_name(comm, name); }

inline void comm_get_name(MPI_Comm comm, char* name, int& length) {
  length = write_object_name<Comm>(name, comm, MPI_COMM_NULL, "MPI_COMM_NULL");
}

inline void comm_set_info(Comm& comm, const Hints& hints) { comm.set_hints(hints); }
inline void comm_get_info(const Comm& comm, MPI_Info& info) { info = publish_hints(comm.hints()); }

// Making and freeing communicators

inline void comm_dup(Comm& comm, MPI_Comm& newcomm) {
  construct(newcomm, [&] { return duplicate(comm); });
}

inline void comm_dup_with_info(Comm& comm, const Hints& hints, MPI_Comm& newcomm) {
  construct(newcomm, hints, [&] { return duplicate(comm); });
}

inline void comm_idup_with_info(Comm& comm, const Hints& hints, MPI_Comm& newcomm,
                                MPI_Request& request) {
  request = MPI_REQUEST_NULL;
  construct(newcomm, hints, [&] {
    PendingDuplicate pending = start_duplicate(comm);
    request = publish_request(std::move(pending.request), &comm);
    return std::move(pending.comm);
  });
}

inline void comm_idup(Comm& comm, MPI_Comm& newcomm, MPI_Request& request) {
  comm_idup_with_info(comm, {}, newcomm, request);
}

inline void comm_split(Comm& comm, int color, int key, MPI_Comm& newcomm) {
  construct(newcomm, [&] {
    if (color == MPI_UNDEFINED) return split_comm(comm, std::nullopt, key);
    if (color < 0) fail(ErrorClass::arg, "color {} is negative", color);
    return split_comm(comm, Color{.part = color}, key);
  });
}

struct SplitRow {
  int value;
  SplitType type;
  const char* resource = nullptr;  // for a vendor's type that stands for one level of hardware
};

inline const SplitRow& split_row(int split_type) {
  static constexpr SplitRow rows[] = {
      {MPI_UNDEFINED, SplitType::none},
      {MPI_COMM_TYPE_SHARED, SplitType::shared},
      {MPI_COMM_TYPE_HW_GUIDED, SplitType::hardware_guided},
      {MPI_COMM_TYPE_HW_UNGUIDED, SplitType::hardware_unguided},
      {MPI_COMM_TYPE_RESOURCE_GUIDED, SplitType::resource_guided},
      {MPIX_COMM_TYPE_NEIGHBORHOOD, SplitType::none},
      {OMPI_COMM_TYPE_HWTHREAD, SplitType::guided_or_alone, "PU"},
      {OMPI_COMM_TYPE_CORE, SplitType::guided_or_alone, "Core"},
      {OMPI_COMM_TYPE_L1CACHE, SplitType::guided_or_alone, "L1Cache"},
      {OMPI_COMM_TYPE_L2CACHE, SplitType::guided_or_alone, "L2Cache"},
      {OMPI_COMM_TYPE_L3CACHE, SplitType::guided_or_alone, "L3Cache"},
      {OMPI_COMM_TYPE_SOCKET, SplitType::guided_or_alone, "Package"},
      {OMPI_COMM_TYPE_NUMA, SplitType::guided_or_alone, "NUMANode"},
      {OMPI_COMM_TYPE_BOARD, SplitType::shared},
      {OMPI_COMM_TYPE_HOST, SplitType::shared},
      {OMPI_COMM_TYPE_CU, SplitType::cluster},
      {OMPI_COMM_TYPE_CLUSTER, SplitType::cluster},
  };
  for (const SplitRow& row : rows) {
    if (row.value == split_type) return row;
  }
  fail(ErrorClass::arg, "{} is not a split type", split_type);
}

inline void comm_split_type(Comm& comm, int split_type, int key, MPI_Info info, MPI_Comm& newcomm) {
  construct(newcomm, hints_of(info), [&] {
    const SplitRow& row = split_row(split_type);
    Hints own;
    if (row.resource != nullptr) own.set(resource_key, row.resource);
    const bool uses_info = row.resource == nullptr && info != MPI_INFO_NULL;
    return split_by_resource(comm, row.type, key, uses_info ? object_of<Info>(info).hints() : own);
  });
}

inline void comm_create(Comm& comm, const Group& group, MPI_Comm& newcomm) {
  construct(newcomm, [&] { return create_subset(comm, group); });
}

inline void comm_create_group(Comm& comm, Group& group, int tag, MPI_Comm& newcomm) {
  construct(newcomm, [&] { return create_among(comm, group, tag); });
}

// For the constructors that have no parent, and so name the error handler and a string tag.
template <class Make>
void construct_from_groups(MPI_Comm& newcomm, std::string_view label, const Hints& hints,
                           Errhandler& errhandler, Make make) {
  construct(newcomm, hints, [&] {
    errhandler.check_target(Errhandler::Target::comm);
    if (label.size() > MPI_MAX_STRINGTAG_LEN) {
      fail(ErrorClass::arg, "stringtag has {} characters; the limit is {}", label.size(),
           MPI_MAX_STRINGTAG_LEN);
    }
    const Ref<Errhandler> kept(&errhandler);
    Ref<Comm> comm = make();
    if (comm) comm->set_errhandler(kept);
    return comm;
  });
}

inline void comm_create_from_group(Group& group, std::string_view label, const Hints& hints,
                                   Errhandler& errhandler, MPI_Comm& newcomm) {
  construct_from_groups(newcomm, label, hints, errhandler, [&] {
    // The empty group exists before any engine does.
    return group.size() == 0 ? nullptr : create_from_group(*this_process, group, label);
  });
}

inline void intercomm_create_from_groups(Group& local, int local_leader, MPI_Group remote,
                                         int remote_leader, std::string_view label,
                                         const Hints& hints, Errhandler& errhandler,
                                         MPI_Comm& newintercomm) {
  construct_from_groups(newintercomm, label, hints, errhandler, [&] {
    return local.size() == 0
               ? nullptr
               : create_intercomm_from_groups(*this_process, local, local_leader,
                                              find_object<Group>(remote), remote_leader, label);
  });
}

inline void intercomm_create(Comm& local, int local_leader, MPI_Comm peer_comm, int remote_leader,
                             int tag, MPI_Comm& newintercomm) {
  construct(newintercomm, [&] {
    return create_intercomm(local, local_leader, [&](const Introduction& mine) {
      return trade_over(object_of<Comm>(peer_comm), remote_leader, checked_tag(tag, "tag"), mine);
    });
  });
}

inline void intercomm_merge(Comm& intercomm, int high, MPI_Comm& newintracomm) {
  construct(newintracomm, [&] { return merge(intercomm, high != 0); });
}

inline void comm_free(MPI_Comm& comm) { free_comm(comm); }

// Sessions

// Threads may start sessions at once, and the first releases the engine lock while it waits.
inline std::recursive_mutex session_start;

inline void session_init(const Hints& hints, Errhandler& errhandler, MPI_Session& session) {
  session = MPI_SESSION_NULL;
  errhandler.check_target(Errhandler::Target::session);
  const ThreadLevel level = requested_thread_level(hints);
  const Ref<Errhandler> kept(&errhandler);
  start_engine(level);
  auto made = make_ref<Session>(*process_job, level);
  made->set_errhandler(kept);
  session = publish(std::move(made));
}

inline void session_finalize(MPI_Session& session) {
  if (is_copy_of_rank()) return;
  object_of<Session>(session).send_buffer.reset();
  release<Session>(session);
  leave_engine();
}

inline void session_get_info(const Session& session, MPI_Info& info) {
  info = publish_hints(session.hints());
}

// No hint of a session can change after its start.
inline void session_set_info(const Session& /*session*/, const Hints& /*hints*/) {}

inline void session_get_num_psets(const Session& /*session*/, const Hints& /*hints*/, int& count) {
  count = static_cast<int>(Session::process_sets().size());
}

inline void session_get_nth_pset(const Session& /*session*/, const Hints& /*hints*/, int n,
                                 int& length, char* name) {
  const auto names = Session::process_sets();
  if (n < 0 || n >= std::ssize(names)) {
    fail(ErrorClass::arg, "there is no process set number {} among {} sets", n, names.size());
  }
  write_sized_string(name, names[n], length);
}

inline void session_get_pset_info(const Session& session, std::string_view name, MPI_Info& info) {
  info = publish_hints(session.hints_of(name));
}

inline void group_from_session_pset(Session& session, std::string_view name, MPI_Group& newgroup) {
  newgroup = MPI_GROUP_NULL;
  newgroup = publish(make_ref<Group>(session.members_of(name), &session));
}

inline void get_hw_resource_info(MPI_Info& info) { info = publish_hints(hardware_resources()); }

}  // namespace weft::bindings

#include <communicators.inc>
