#include <boost/container/small_vector.hpp>

#include "abi/check/calls.hpp"
#include "core/io/file.hpp"

namespace weft::bindings::checks {
namespace {

std::optional<const Session*> session_of(const ErrorOwner* owner) {
  if (const auto* comm = dynamic_cast<const Comm*>(owner)) return comm->session();
  if (const auto* win = dynamic_cast<const Win*>(owner)) return win->group().session().get();
  if (const auto* file = dynamic_cast<const File*>(owner)) return file->group().session().get();
  return std::nullopt;
}

struct Listed {
  int position;
  Index index;
  Ref<check::Operation> operation;
};
using Listing = boost::container::small_vector<Listed, 16>;

// Those of the requests that the check knows.
Listing list_operations(const MPI_Request* requests, int count) {
  Listing all;
  const check::Operation* first = nullptr;
  for (const MPI_Request& handle : array_of(requests, count, "requests")) {
    const Index index = index_of<Request>(handle);
    Ref<check::Operation> operation = ledger().request(index);
    if (!operation) continue;
    if (first == nullptr && operation->session) first = operation.get();
    if (operation->session && operation->session != first->session) {
      checker().reporter.add(Mistake::mixed_sessions, here(), operation->place,
                             "\1 is given requests of different sessions, one of them from \2");
    }
    all.push_back({static_cast<int>(&handle - requests), index, std::move(operation)});
  }
  return all;
}

void conclude_operation(check::Operation& operation, bool waits) {
  if (!std::exchange(operation.is_pending, false)) return;
  if (operation.buffers) {
    operation.buffers->verify(here());
    operation.buffers->empty_stand_in();
    operation.buffers->end();
  }
  const auto meeting = std::move(operation.meeting);
  if (meeting && waits) weft::wait(running_engine(), *meeting);
}

// Another thread may have been given the number meanwhile.
void forget_operation(const Listed& listed) {
  if (ledger().request(listed.index) == listed.operation)
    ledger().set_request(listed.index, nullptr);
}

enum class Completion : std::uint8_t { waits, tests, peeks };

void review_operations(const Listing& all, const MPI_Request* requests, Completion how) {
  for (const Listed& listed : all) {
    const Request* request = object_at<Request>(index_of<Request>(requests[listed.position]));
    if (request == nullptr) forget_operation(listed);
    if (request == nullptr || !request->active() || (how == Completion::peeks && request->done())) {
      conclude_operation(*listed.operation, how == Completion::waits);
    } else if (!request->done()) {
      checker().holds.review(*request);
    }
  }
}

int complete_operations(Proceed& proceed, const MPI_Request* requests, int count, Completion how) {
  const Listing all = list_operations(requests, count);
  try {
    proceed();
  } catch (...) {  // from an error handler in C++
    review_operations(all, requests, Completion::tests);
    throw;
  }
  review_operations(all, requests, how);
  return proceed();
}

}  // namespace

int settled(int code) {
  ++checker().communications;
  checker().reporter.settle();
  return code;
}

check::Operation& track(MPI_Request handle, Ref<BufferUse> buffers) {
  const Request& request = object_of<Request>(handle);
  const auto operation = make_ref<check::Operation>(here());
  operation->buffers = std::move(buffers);
  operation->session = session_of(request.owner());
  operation->is_pending = request.active();
  ledger().set_request(request.index(), operation);
  return *operation;
}

void begin_use(BufferUse& buffers, bool blocks) {
  if (!buffers.begin()) checker().reporter.settle();
  if (blocks) return;
  buffers.watch(Access::read);
  buffers.fill_stand_in();
  if (buffers.has_stand_in()) buffers.watch(Access::write);
}

int new_request(Proceed& proceed, MPI_Request* request) {
  if (proceed() == MPI_SUCCESS) track(*request);
  return proceed();
}

int startall(Proceed& proceed, int count, MPI_Request* requests) {
  const Listing all = list_operations(requests, count);
  for (const auto& [position, index, operation] : all) {
    const Request* request = object_at<Request>(index);
    if (request != nullptr && !request->active() && operation->is_collective)
      begin_use(*operation->buffers, false);
  }
  proceed();
  for (const auto& [position, index, operation] : all) {
    const Request* request = object_at<Request>(index);
    if (request != nullptr && request->persistent()) operation->is_pending = request->active();
  }
  return proceed();
}

int start(Proceed& proceed, MPI_Request* request) { return startall(proceed, 1, request); }

int request_free(Proceed& proceed, MPI_Request* request) {
  const Listing all = list_operations(request, 1);
  if (proceed() != MPI_SUCCESS || all.empty()) return proceed();
  forget_operation(all.front());
  const Ref<check::Operation>& operation = all.front().operation;
  if (operation->buffers) operation->buffers->end();
  if (operation->is_pending && operation->is_collective) {
    checker().reporter.add(Mistake::pending_request, here(), operation->place,
                           "\1 frees the request of \2, which must be completed first");
    ledger().orphans.push_back(operation);
  }
  return MPI_SUCCESS;
}

int wait(Proceed& proceed, MPI_Request* requests, int count) {
  return complete_operations(proceed, requests, count, Completion::waits);
}

int test(Proceed& proceed, MPI_Request* requests, int count) {
  return complete_operations(proceed, requests, count, Completion::tests);
}

int peek(Proceed& proceed, const MPI_Request* requests, int count) {
  return complete_operations(proceed, requests, count, Completion::peeks);
}

int request_get_status(Proceed& proceed, MPI_Request request) { return peek(proceed, &request, 1); }

}  // namespace weft::bindings::checks
