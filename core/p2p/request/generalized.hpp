#pragma once

#include "core/object/callback.hpp"
#include "core/p2p/request/request.hpp"

namespace weft {

// An operation that the program carries out itself. A callback's failure becomes its error.
class GeneralizedRequest : public Request {
 public:
  struct Callbacks {
    Callback<void(Status&)> query;
    Callback<void()> free;
    Callback<void(bool done)> cancel;
  };

  explicit GeneralizedRequest(const Callbacks& callbacks) : callbacks_(callbacks) {
    make_generalized();
  }

  void set_callbacks(const Callbacks& callbacks) { callbacks_ = callbacks; }

  void cancel() override { callbacks_.cancel(done()); }

  // Run before the program reads the status, and before its handle is released.
  void query() { note_failure(callbacks_.query, status_); }
  void free() { note_failure(callbacks_.free); }

  // MPI_Grequest_complete and MPI_Request_free. The handle stays valid until both have been
  // called, and the later one frees the request.
  void mark_done();
  void mark_freed();

 private:
  void free_if_unwanted();

  template <class Function, class... Args>
  void note_failure(const Function& callback, Args&... arguments) {
    try {
      callback(arguments...);
    } catch (const Error& error) {
      set_error(error);
    }
  }

  Callbacks callbacks_;
  bool freed_ = false;
};

}  // namespace weft
