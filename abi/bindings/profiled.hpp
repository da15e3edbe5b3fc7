#pragma once

#include <boost/container/small_vector.hpp>

#include "abi/bindings/frame/observe.hpp"
#include "core/p2p/match/unexpected_message.hpp"

// Tells the profiler of messages, requests and polls, from the C arguments of the rows that are
// marked `profiled`. An argument is looked at only once it is known to be good.
namespace weft::bindings::profiled {

inline const Team& team_of(MPI_Comm comm) { return object_of<Comm>(comm).team(); }

inline std::optional<profile::Outgoing> message_to(int dest, int tag, Count count,
                                                   MPI_Datatype datatype, const Team& team) {
  if (!is_rank(dest, team.size())) return std::nullopt;
  const Datatype* type = find_object<Datatype>(datatype);
  Count bytes = 0;
  if (type != nullptr && __builtin_mul_overflow(count, type->type().size(), &bytes)) bytes = 0;
  return profile::Outgoing{team.peer(dest), team.context_of(dest), tag, bytes};
}

inline profile::Incoming message_from(int source, int tag, const Team& team) {
  return {team.peers(), team.address(), source, tag};
}

// Of a message that a probe has taken; empty for MPI_MESSAGE_NO_PROC.
inline std::optional<profile::Incoming> message_of(const MPI_Message* handle) {
  const UnexpectedMessage* message =
      handle != nullptr ? object_at<UnexpectedMessage>(index_of<UnexpectedMessage>(*handle))
                        : nullptr;
  if (message == nullptr) return std::nullopt;
  return message_from(any_source, any_tag, static_cast<const Comm&>(*message->owner).team());
}

// Has a call write a status that the program ignores.
class OwnStatus {
 public:
  explicit OwnStatus(MPI_Status*& status) : status_(status), given_(status) {
    status = status == MPI_STATUS_IGNORE ? &own_ : status;
  }
  ~OwnStatus() { status_ = given_; }
  OwnStatus(const OwnStatus&) = delete;
  OwnStatus& operator=(const OwnStatus&) = delete;

  Status get() const { return read(*status_); }
  static Status read(const MPI_Status& status) {
    return {status.MPI_SOURCE, status.MPI_TAG, Abi::bytes(status), Abi::cancelled(status)};
  }

 private:
  mutable MPI_Status own_{};
  MPI_Status*& status_;
  MPI_Status* given_;
};

// Blocking transfers

inline int transfer(Proceed& proceed, const std::optional<profile::Outgoing>& out,
                    const std::optional<profile::Incoming>& in, MPI_Status*& status) {
  const OwnStatus own(status);
  if (in) profiler->expect(*in);
  if (out) profiler->expect(*out);
  if (proceed() != MPI_SUCCESS) return proceed();
  if (out) profiler->sent(*out);
  if (in) profiler->received(*in, own.get());
  return MPI_SUCCESS;
}

inline int send(Proceed& proceed, const void* /*buf*/, Count count, MPI_Datatype datatype, int dest,
                int tag, MPI_Comm comm) {
  MPI_Status* none = MPI_STATUS_IGNORE;
  return transfer(proceed, message_to(dest, tag, count, datatype, team_of(comm)), {}, none);
}

inline int recv(Proceed& proceed, void* /*buf*/, Count /*count*/, MPI_Datatype /*datatype*/,
                int source, int tag, MPI_Comm comm, MPI_Status*& status) {
  return transfer(proceed, {}, message_from(source, tag, team_of(comm)), status);
}

inline int mrecv(Proceed& proceed, void* /*buf*/, Count /*count*/, MPI_Datatype /*datatype*/,
                 const MPI_Message* message, MPI_Status*& status) {
  return transfer(proceed, {}, message_of(message), status);
}

inline int sendrecv_replace(Proceed& proceed, const void* /*buf*/, Count count,
                            MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag,
                            MPI_Comm comm, MPI_Status*& status) {
  return transfer(proceed, message_to(dest, sendtag, count, datatype, team_of(comm)),
                  message_from(source, recvtag, team_of(comm)), status);
}

inline int sendrecv(Proceed& proceed, const void* sendbuf, Count count, MPI_Datatype datatype,
                    int dest, int sendtag, void* /*recvbuf*/, Count /*recvcount*/,
                    MPI_Datatype /*recvtype*/, auto&... rest) {
  return sendrecv_replace(proceed, sendbuf, count, datatype, dest, sendtag, rest...);
}

// Calls that make requests

inline int make_request(Proceed& proceed, profile::Operation operation, const MPI_Request* handle) {
  if (proceed() != MPI_SUCCESS) return proceed();
  const Index index = index_of<Request>(*handle);
  const Request* request = object_at<Request>(index);
  operation.persistent = request != nullptr && request->persistent();
  profiler->add_request(index, std::move(operation));
  return MPI_SUCCESS;
}

// For each row without the mark whose last parameter is a new request.
int other_request(Proceed& proceed, const auto&... arguments) {
  return make_request(proceed, {}, std::get<sizeof...(arguments) - 1>(std::tie(arguments...)));
}

inline int isend(Proceed& proceed, const void* /*buf*/, Count count, MPI_Datatype datatype,
                 int dest, int tag, MPI_Comm comm, const MPI_Request* request) {
  return make_request(proceed, {.out = message_to(dest, tag, count, datatype, team_of(comm))},
                      request);
}

inline int irecv(Proceed& proceed, void* /*buf*/, Count /*count*/, MPI_Datatype /*datatype*/,
                 int source, int tag, MPI_Comm comm, const MPI_Request* request) {
  return make_request(proceed, {.in = message_from(source, tag, team_of(comm))}, request);
}

int send_init(auto&... arguments) { return isend(arguments...); }
int recv_init(auto&... arguments) { return irecv(arguments...); }

inline int imrecv(Proceed& proceed, void* /*buf*/, Count /*count*/, MPI_Datatype /*datatype*/,
                  const MPI_Message* message, const MPI_Request* request) {
  return make_request(proceed, {.in = message_of(message)}, request);
}

inline int isendrecv_replace(Proceed& proceed, const void* /*buf*/, Count count,
                             MPI_Datatype datatype, int dest, int sendtag, int source, int recvtag,
                             MPI_Comm comm, const MPI_Request* request) {
  return make_request(proceed,
                      {message_to(dest, sendtag, count, datatype, team_of(comm)),
                       message_from(source, recvtag, team_of(comm))},
                      request);
}

inline int isendrecv(Proceed& proceed, const void* sendbuf, Count count, MPI_Datatype datatype,
                     int dest, int sendtag, void* /*recvbuf*/, Count /*recvcount*/,
                     MPI_Datatype /*recvtype*/, auto&... rest) {
  return isendrecv_replace(proceed, sendbuf, count, datatype, dest, sendtag, rest...);
}

// Partitioned messages are in an order of their own, as they are on a lane of their own.
inline Team partition_lane(MPI_Comm comm) { return team_of(comm).on_lane(Lane::partition_data); }

inline int psend_init(Proceed& proceed, const void* /*buf*/, int partitions, Count count,
                      MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Info /*info*/,
                      const MPI_Request* request) {
  if (proceed() != MPI_SUCCESS) return proceed();
  return make_request(
      proceed, {.out = message_to(dest, tag, partitions * count, datatype, partition_lane(comm))},
      request);
}

inline int precv_init(Proceed& proceed, void* /*buf*/, int /*partitions*/, Count /*count*/,
                      MPI_Datatype /*datatype*/, int source, int tag, MPI_Comm comm,
                      MPI_Info /*info*/, const MPI_Request* request) {
  return make_request(proceed, {.in = message_from(source, tag, partition_lane(comm))}, request);
}

inline int startall(Proceed& proceed, int count, const MPI_Request* requests) {
  if (proceed() != MPI_SUCCESS) return proceed();
  for (int place = 0; place < count; ++place)
    profiler->start_request(index_of<Request>(requests[place]));
  return MPI_SUCCESS;
}

inline int start(Proceed& proceed, const MPI_Request* request) {
  return startall(proceed, 1, request);
}

// Another thread may get the request's number as soon as it is free.
inline int request_free(Proceed& proceed, const MPI_Request* request) {
  if (request != nullptr) profiler->free_request(index_of<Request>(*request));
  return proceed();
}

// Polls and probes

inline int poll_with(Proceed& proceed, const int* flag) {
  if (proceed() == MPI_SUCCESS) profiler->polled(*flag != 0);
  return proceed();
}

inline int parrived(Proceed& proceed, MPI_Request request, int /*partition*/, const int* flag) {
  profiler->await_request(index_of<Request>(request));
  return poll_with(proceed, flag);
}

inline int win_test(Proceed& proceed, MPI_Win /*win*/, const int* flag) {
  return poll_with(proceed, flag);
}

// `flag` is null for a probe that waits.
inline int iprobe(Proceed& proceed, int source, int tag, MPI_Comm comm, const int* flag,
                  MPI_Status*& status) {
  const profile::Incoming wanted = message_from(source, tag, team_of(comm));
  const OwnStatus own(status);
  profiler->expect(wanted);
  if (proceed() != MPI_SUCCESS) return proceed();
  if (flag != nullptr) profiler->polled(*flag != 0);
  if (flag == nullptr || *flag != 0) profiler->probed(wanted, own.get());
  return MPI_SUCCESS;
}

inline int improbe(Proceed& proceed, int source, int tag, MPI_Comm comm, const int* flag,
                   const MPI_Message* /*message*/, MPI_Status*& status) {
  return iprobe(proceed, source, tag, comm, flag, status);
}

inline int probe(Proceed& proceed, int source, int tag, MPI_Comm comm, MPI_Status*& status) {
  return iprobe(proceed, source, tag, comm, nullptr, status);
}

inline int mprobe(Proceed& proceed, int source, int tag, MPI_Comm comm,
                  const MPI_Message* /*message*/, MPI_Status*& status) {
  return iprobe(proceed, source, tag, comm, nullptr, status);
}

// Completion. A call nulls the handles that it completes, so their numbers are taken beforehand.

class AwaitedRequests {
 public:
  AwaitedRequests(int count, const MPI_Request* handles) {
    if (handles == nullptr) return;
    bool has_pending = false;
    for (int place = 0; place < count; ++place) {
      const Index index = indexes_.emplace_back(index_of<Request>(handles[place]));
      const Request* request = has_pending ? nullptr : object_at<Request>(index);
      if (request == nullptr || request->done()) continue;
      has_pending = true;
      profiler->await_request(index);
    }
  }

  // Has the call write the statuses that the program ignores.
  void want(MPI_Status*& statuses) {
    if (statuses != MPI_STATUSES_IGNORE && statuses != nullptr) return;
    statuses_.resize(indexes_.size() + 1, boost::container::default_init);
    statuses = statuses_.data();
  }

  void complete(int place, const MPI_Status& status) const {
    if (is_rank(place, static_cast<int>(indexes_.size())))
      profiler->complete_request(indexes_[place], OwnStatus::read(status));
  }

 private:
  boost::container::small_vector<Index, 32> indexes_;
  boost::container::small_vector<MPI_Status, 8> statuses_;
};

// In these three, `flag` is null or `polls` is false for the call that waits.

inline int testany(Proceed& proceed, int count, const MPI_Request* requests, const int* index,
                   const int* flag, MPI_Status*& status) {
  const AwaitedRequests awaited(count, requests);
  const OwnStatus own(status);
  if (proceed() != MPI_SUCCESS) return proceed();
  if (flag != nullptr) profiler->polled(*flag != 0);
  if (flag == nullptr || *flag != 0) awaited.complete(*index, *status);
  return MPI_SUCCESS;
}

inline int testall(Proceed& proceed, int count, const MPI_Request* requests, const int* flag,
                   MPI_Status*& statuses) {
  AwaitedRequests awaited(count, requests);
  awaited.want(statuses);
  if (proceed() != MPI_SUCCESS) return proceed();
  if (flag != nullptr) profiler->polled(*flag != 0);
  if (flag != nullptr && *flag == 0) return MPI_SUCCESS;
  for (int place = 0; place < count; ++place) awaited.complete(place, statuses[place]);
  return MPI_SUCCESS;
}

inline int testsome(Proceed& proceed, int count, const MPI_Request* requests, const int* outcount,
                    const int* indices, MPI_Status*& statuses, bool polls = true) {
  AwaitedRequests awaited(count, requests);
  awaited.want(statuses);
  if (proceed() != MPI_SUCCESS) return proceed();
  if (polls) profiler->polled(*outcount != 0);
  for (int place = 0; place < *outcount; ++place) awaited.complete(indices[place], statuses[place]);
  return MPI_SUCCESS;
}

inline int test(Proceed& proceed, const MPI_Request* request, const int* flag,
                MPI_Status*& status) {
  const int only = 0;
  return testany(proceed, 1, request, &only, flag, status);
}

inline int wait(Proceed& proceed, const MPI_Request* request, MPI_Status*& status) {
  return test(proceed, request, nullptr, status);
}

inline int waitany(Proceed& proceed, int count, const MPI_Request* requests, const int* index,
                   MPI_Status*& status) {
  return testany(proceed, count, requests, index, nullptr, status);
}

inline int waitall(Proceed& proceed, int count, const MPI_Request* requests,
                   MPI_Status*& statuses) {
  return testall(proceed, count, requests, nullptr, statuses);
}

int waitsome(auto&... arguments) { return testsome(arguments..., false); }

// These see an operation end too, and the call that retires its request then finds nothing to do.
inline int request_get_status(Proceed& proceed, const MPI_Request& request, const int* flag,
                              MPI_Status*& status) {
  return test(proceed, &request, flag, status);
}
int request_get_status_any(auto&... arguments) { return testany(arguments...); }
int request_get_status_all(auto&... arguments) { return testall(arguments...); }
int request_get_status_some(auto&... arguments) { return testsome(arguments...); }

// Level 2 asks for a flush, and the higher ones are each profiler's own.
inline int pcontrol(Proceed& proceed, int level) {
  if (level == 0 || level == 1) profiler->set_recording(level == 1);
  return proceed();
}

}  // namespace weft::bindings::profiled
