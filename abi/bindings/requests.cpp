#include "abi/bindings/completion.hpp"
#include "datatypes/signature.hpp"

namespace weft::bindings {

// Starting, cancelling and freeing

inline void start(MPI_Request& request) {
  with_request<Request>(request, "a persistent one", [](Request& found) {
    // A receiver chooses at once who copies. A collective may have copies of its own to make first.
    if (found.overlap == Overlap::on_demand) leave_pending(found.overlap);
    found.activate();
    if (!found.done()) leave_pending(found.overlap);
  });
}

inline void startall(Count count, MPI_Request* requests) {
  for (MPI_Request& request : array_of(requests, count, "array_of_requests")) start(request);
  end_burst();
}

inline void cancel(MPI_Request& request) {
  if (request == finished_request()) return;
  with_request<Request>(request, "live", [](Request& found) {
    const bool generalized = found.generalized();
    found.cancel();
    if (generalized || found.done()) return;
    // A send to this very process is withdrawn in two turns, the request's and the answer's.
    // Programs that have probed its message expect the outcome at once.
    poll(*process_engine);
    poll(*process_engine);
  });
}

inline void request_free(MPI_Request& handle) {
  Request* request = handle == finished_request() ? nullptr : &object_of<Request>(handle);
  end_burst();
  if (request != nullptr) with_request<Request>(handle, "live", std::mem_fn(&Request::detach));
  handle = MPI_REQUEST_NULL;
  if (request == nullptr) return;
  request->generalized() ? static_cast<GeneralizedRequest*>(request)->mark_freed()
                         : request->release();
}

// Generalized requests

inline Status status_from_program(const MPI_Status& status) {
  const int source = status.MPI_SOURCE == MPI_PROC_NULL ? proc_null : status.MPI_SOURCE;
  return {.source = status.MPI_SOURCE == MPI_ANY_SOURCE ? any_source : source,
          .tag = status.MPI_TAG == MPI_ANY_TAG ? any_tag : status.MPI_TAG,
          .bytes = Abi::bytes(status),
          .cancelled = Abi::cancelled(status)};
}

// Fortran takes every argument by address, and returns its code in one more.
template <bool Fortran, class... Args>
int call_back(UserFunction function, Args... arguments) {
  if (function.address() == nullptr) return MPI_SUCCESS;
  if constexpr (Fortran) {
    int code = MPI_SUCCESS;
    call_program<void(void*, Args..., int*)>(function, function.state(), arguments..., &code);
    return code;
  } else {
    return call_program<int(void*, Args...)>(function, function.state(), arguments...);
  }
}

struct RequestFunctions {
  UserFunction query, free, cancel;
};

template <bool Fortran>
GeneralizedRequest::Callbacks callbacks_of(const RequestFunctions& functions) {
  const auto query = [](UserFunction function, Status& status) {
    MPI_Status given{};
    write_status(&given, status);
    const int code = call_back<Fortran>(function, &given);
    status = status_from_program(given);
    check_callback(code, "a generalized request's query callback");
  };
  const auto free = [](UserFunction function) {
    check_callback(call_back<Fortran>(function), "a generalized request's free callback");
  };
  const auto cancel = [](UserFunction function, bool done) {
    int flag = done ? 1 : 0;
    check_callback(Fortran ? call_back<true>(function, &flag) : call_back<false>(function, flag),
                   "a generalized request's cancel callback");
  };
  return {{query, functions.query}, {free, functions.free}, {cancel, functions.cancel}};
}

// It is started as C's, and may then be told that its functions are Fortran's.
struct ProgramRequest final : GeneralizedRequest {
  explicit ProgramRequest(const RequestFunctions& given)
      : GeneralizedRequest(callbacks_of<false>(given)), functions(given) {}
  RequestFunctions functions;
};

inline void grequest_start(MPI_Grequest_query_function* query_fn,
                           MPI_Grequest_free_function* free_fn,
                           MPI_Grequest_cancel_function* cancel_fn, void* state,
                           MPI_Request& request) {
  const RequestFunctions functions{UserFunction(query_fn, state), UserFunction(free_fn, state),
                                   UserFunction(cancel_fn, state)};
  request =
      publish_request(std::make_unique<ProgramRequest>(functions), nullptr, Overlap::eventually);
}

inline void call_back_in_fortran(MPI_Request request) {
  with_request<ProgramRequest>(request, "a generalized one", [](ProgramRequest& found) {
    found.set_callbacks(callbacks_of<true>(found.functions));
  });
}

inline void grequest_complete(MPI_Request request) {
  with_request<GeneralizedRequest>(request, "a generalized one",
                                   [](GeneralizedRequest& found) { found.mark_done(); });
}

// Statuses

inline void get_count(const MPI_Status& status, Datatype& datatype, auto& count) {
  store_or_undefined(count, copies_in(datatype.type(), Abi::bytes(status)).value_or(undefined));
}

inline void get_elements(const MPI_Status& status, Datatype& datatype, auto& count) {
  store_or_undefined(count, elements_in(datatype.type(), Abi::bytes(status)).value_or(undefined));
}

inline void status_set_elements(MPI_Status& status, Datatype& datatype, Count count) {
  Abi::store(status, bytes_of_elements(datatype.type(), checked_count(count, "count")),
             Abi::cancelled(status));
}

inline void get_elements_x(auto&&... arguments) { get_elements(arguments...); }
inline void status_set_elements_x(auto&&... arguments) { status_set_elements(arguments...); }

inline void test_cancelled(const MPI_Status& status, int& flag) {
  flag = Abi::cancelled(status) ? 1 : 0;
}

inline void status_set_cancelled(MPI_Status& status, int flag) {
  Abi::store(status, Abi::bytes(status), flag != 0);
}

inline void status_get_source(const MPI_Status& status, int& source) { source = status.MPI_SOURCE; }
inline void status_get_tag(const MPI_Status& status, int& tag) { tag = status.MPI_TAG; }
inline void status_get_error(const MPI_Status& status, int& error) { error = status.MPI_ERROR; }
inline void status_set_source(MPI_Status& status, int source) { status.MPI_SOURCE = source; }
inline void status_set_tag(MPI_Status& status, int tag) { status.MPI_TAG = tag; }
inline void status_set_error(MPI_Status& status, int error) { status.MPI_ERROR = error; }

}  // namespace weft::bindings

#include <requests.inc>
