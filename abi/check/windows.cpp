#include "abi/check/calls.hpp"

namespace weft::bindings::checks {
namespace {

using check::CheckedWindow;
using check::Effect;
using check::Ending;

check::Modes modes_in(int assertion) {
  return {(assertion & MPI_MODE_NOCHECK) != 0, (assertion & MPI_MODE_NOSTORE) != 0,
          (assertion & MPI_MODE_NOPUT) != 0, (assertion & MPI_MODE_NOPRECEDE) != 0,
          (assertion & MPI_MODE_NOSUCCEED) != 0};
}

// Throwing ends the check of a call, and not the call.
CheckedWindow& checked_window(MPI_Win handle) {
  CheckedWindow* window = checker().window(object_of<Win>(handle));
  if (window == nullptr) fail(ErrorClass::win, "the window is not checked");
  return *window;
}

bool is_quiet(const CheckedWindow& window) {
  return window.quiet_count == checker().communications;
}

void begin_quiet(CheckedWindow& window) {
  window.quiet_count = checker().communications + 1;
  window.target->remember();
}

// A fence and MPI_Win_free wait for all members anyway, so they are never let go early. After this
// every target has heard of all accesses, while its own buffers were still pending.
void meet_on_window(CheckedWindow& window, check::Terms terms = {}) {
  window.origin.await_targets();
  terms.kind = check::kind_of(current_call().name);
  const auto meeting = checker().agreements.join(window.members, here(), {terms});
  meeting->may_loosen = false;
  const check::Mailbox& mailbox = checker().mailbox;
  wait_until(running_engine(), [&] { return meeting->done() || mailbox.is_closed(); });
  window.origin.end_epoch(here());
}

void check_window_memory(const void* base, Count size) {
  if (size <= 0 || check::is_mapped(check::bounds_of(raw_bytes(base, size)))) return;
  checker().reporter.add(Mistake::unmapped_buffer, here(), here(),
                         "\1 exposes {} bytes from address {} on, which are not all mapped", size,
                         base);
}

// Collects what a one-sided call says, and then runs it.
class CheckedAccess {
 public:
  CheckedAccess(MPI_Win handle, Effect effect, int rank, Count displacement, Count count,
                MPI_Datatype datatype)
      : win_(object_of<Win>(handle)),
        window_(checked_window(handle)),
        target_{checked_rank(rank, win_.size()), displacement, checked_count(count, "count"),
                committed_type(object_of<Datatype>(datatype))},
        note_{.window = 0, .number = 0, .place = here(), .effect = effect} {
    note_.basic = target_.type.basic().value_or(Basic::byte);
    note_.ending = Ending::flush;
  }

  // Returns whether the operation reads the origin's buffer.
  bool set_op(MPI_Op op) {
    note_.op = object_of<Op>(op).builtin().value_or(Builtin::no_op);
    return note_.op != Builtin::no_op;
  }

  // The data goes as a message would, from the side that is read to the one that is written.
  void add(const void* buffer, Count count, MPI_Datatype datatype, Access access) {
    const TypedData own = typed_data(buffer, count, datatype);
    buffers_->add(own.data, access);
    const Count room = packed_size(target_.count, target_.type);
    const bool fetches = access == Access::write;
    if (fetches) note_.ending = Ending::local_flush;
    const Count moved = fetches ? room : own.data.bytes;
    const Signature here_side = checker().signatures.of(*own.type, std::min(moved, own.data.bytes));
    const Signature far_side = checker().signatures.of(target_.type, std::min(moved, room));
    if (const auto mistake = check::mismatch(here_side, far_side)) {
      checker().reporter.add(*mistake, note_.place, note_.place,
                             "\1 has {} at the origin, but {} at the target", describe(here_side),
                             describe(far_side));
    }
  }

  int run(Proceed& proceed, MPI_Request* request = nullptr) {
    const TypeRef in_use(&target_.type);
    begin_use(*buffers_, false);
    if (proceed() != MPI_SUCCESS) return proceed();
    if (request != nullptr) track(*request, buffers_);
    if (note_.ending == Ending::local_flush) {
      // Once the result is there, any change to it is the program's.
      win_.await_results(target_.rank);
      buffers_->watch(Access::write);
      note_.fleeting = request != nullptr;
    }
    ++window_.quiet_count;
    window_.origin.access(target_, note_, buffers_);
    return MPI_SUCCESS;
  }

 private:
  Win& win_;
  CheckedWindow& window_;
  const rma::Place target_;
  check::AccessNote note_;
  const Ref<BufferUse> buffers_ = new_buffer_use();
};

int end_passive(Proceed& proceed, MPI_Win win, std::optional<int> rank, Ending ending) {
  check::WindowOrigin& origin = checked_window(win).origin;
  if (origin.has_passive_accesses(rank)) checker().linger(here());
  origin.flush(rank, ending, here());
  return proceed();
}

}  // namespace

int win_create(Proceed& proceed, MPI_Comm handle, MPI_Win* win, const void* base, Count size) {
  const Ref<Comm> comm(&object_of<Comm>(handle));
  check_window_memory(base, size);
  check::Members* parent = checker().agreements.members_of(*comm);
  if (parent == nullptr) return proceed();
  const check::Members own = check::Checker::offspring(*parent);
  meet(parent, true);
  if (proceed() != MPI_SUCCESS) return proceed();
  checker().add_window(object_of<Win>(*win), own, here());
  comm->collectives().barrier();  // so that no access is told of before its window is known
  return MPI_SUCCESS;
}

int win_attach(Proceed& proceed, MPI_Win /*win*/, const void* base, Count size) {
  check_window_memory(base, size);
  return proceed();
}

int win_free(Proceed& proceed, MPI_Win* handle) {
  CheckedWindow& window = checked_window(output(handle, "win"));
  if (window.origin.is_in_epoch() || window.target->is_posted) return proceed();
  if (const std::optional<Place> access = window.origin.open_access()) {
    checker().reporter.add(Mistake::open_epoch, here(), *access,
                           "\1 frees a window while \2 is open: no fence has completed it");
  }
  meet_on_window(window);
  checker().remove_window(object_of<Win>(*handle));
  return proceed();
}

int put(Proceed& proceed, const void* origin, Count count, MPI_Datatype datatype, int rank,
        Count displacement, Count target_count, MPI_Datatype target_type, MPI_Win win,
        MPI_Request* request) {
  CheckedAccess access(win, Effect::put, rank, displacement, target_count, target_type);
  access.add(origin, count, datatype, Access::read);
  return access.run(proceed, request);
}

int get(Proceed& proceed, void* origin, Count count, MPI_Datatype datatype, int rank,
        Count displacement, Count target_count, MPI_Datatype target_type, MPI_Win win,
        MPI_Request* request) {
  CheckedAccess access(win, Effect::get, rank, displacement, target_count, target_type);
  access.add(origin, count, datatype, Access::write);
  return access.run(proceed, request);
}

int accumulate(Proceed& proceed, const void* origin, Count count, MPI_Datatype datatype, int rank,
               Count displacement, Count target_count, MPI_Datatype target_type, MPI_Op op,
               MPI_Win win, MPI_Request* request) {
  CheckedAccess access(win, Effect::accumulate, rank, displacement, target_count, target_type);
  if (access.set_op(op)) access.add(origin, count, datatype, Access::read);
  return access.run(proceed, request);
}

int get_accumulate(Proceed& proceed, const void* origin, Count count, MPI_Datatype datatype,
                   void* result, Count result_count, MPI_Datatype result_type, int rank,
                   Count displacement, Count target_count, MPI_Datatype target_type, MPI_Op op,
                   MPI_Win win, MPI_Request* request) {
  CheckedAccess access(win, Effect::accumulate, rank, displacement, target_count, target_type);
  if (access.set_op(op)) access.add(origin, count, datatype, Access::read);
  access.add(result, result_count, result_type, Access::write);
  return access.run(proceed, request);
}

int fetch_and_op(Proceed& proceed, const void* origin, void* result, MPI_Datatype datatype,
                 int rank, Count displacement, MPI_Op op, MPI_Win win) {
  return get_accumulate(proceed, origin, 1, datatype, result, 1, datatype, rank, displacement, 1,
                        datatype, op, win);
}

int compare_and_swap(Proceed& proceed, const void* origin, const void* compare, void* result,
                     MPI_Datatype datatype, int rank, Count displacement, MPI_Win win) {
  CheckedAccess access(win, Effect::accumulate, rank, displacement, 1, datatype);
  access.set_op(MPI_REPLACE);
  access.add(origin, 1, datatype, Access::read);
  // The standard asks only that the origin's buffer and the result's are disjoint.
  if (compare != result) access.add(compare, 1, datatype, Access::read);
  access.add(result, 1, datatype, Access::write);
  return access.run(proceed);
}

// No member can begin the next epoch before this one is in the fence itself.
int win_fence(Proceed& proceed, int assertion, MPI_Win win) {
  CheckedWindow& window = checked_window(win);
  if (window.origin.is_in_epoch()) return proceed();
  const check::Modes modes = modes_in(assertion);
  if (const std::optional<Place> access = window.origin.open_access(); access && modes.no_precede) {
    checker().reporter.add(Mistake::rma_assertion, here(), *access,
                           "\1 asserts MPI_MODE_NOPRECEDE, but it completes \2");
  }
  meet_on_window(window, {.no_precede = modes.no_precede, .no_succeed = modes.no_succeed});
  window.target->end_exposure(is_quiet(window));
  window.target->expose(here(), modes, is_quiet(window));
  if (proceed() == MPI_SUCCESS) begin_quiet(window);
  return proceed();
}

int win_post(Proceed& proceed, MPI_Group handle, int assertion, MPI_Win win) {
  CheckedWindow& window = checked_window(win);
  const Group& group = object_of<Group>(handle);
  check_sessions(object_of<Win>(win).group(), group, maker_of(group));
  if (window.target->is_posted) return proceed();
  window.target->expose(here(), modes_in(assertion), is_quiet(window));
  window.target->is_posted = proceed() == MPI_SUCCESS;
  return proceed();
}

int win_start(Proceed& proceed, MPI_Group handle, int assertion, MPI_Win win) {
  CheckedWindow& window = checked_window(win);
  const Ref<Group> group(&object_of<Group>(handle));
  check_sessions(object_of<Win>(win).group(), *group, maker_of(*group));
  if (proceed() == MPI_SUCCESS) window.origin.start(*group, here(), modes_in(assertion).no_check);
  return proceed();
}

int win_complete(Proceed& proceed, MPI_Win win) {
  check::WindowOrigin& origin = checked_window(win).origin;
  if (!origin.is_started()) return proceed();
  origin.await_targets();
  origin.end_epoch(here());
  return proceed();
}

int win_wait(Proceed& proceed, MPI_Win win, const int* flag) {
  CheckedWindow& window = checked_window(win);
  if (proceed() != MPI_SUCCESS || (flag != nullptr && *flag == 0)) return proceed();
  window.target->is_posted = false;
  window.target->end_exposure(false);
  window.target->expose(here(), {}, false);
  begin_quiet(window);
  return MPI_SUCCESS;
}

int win_lock(Proceed& proceed, MPI_Win win, int assertion, std::optional<int> rank, int type) {
  CheckedWindow& window = checked_window(win);
  if (proceed() == MPI_SUCCESS)
    window.origin.lock(rank, {here(), type == MPI_LOCK_EXCLUSIVE, modes_in(assertion).no_check});
  return proceed();
}

int win_unlock(Proceed& proceed, MPI_Win win, std::optional<int> rank) {
  if (end_passive(proceed, win, rank, Ending::unlock) == MPI_SUCCESS)
    checked_window(win).origin.unlock(rank);
  return proceed();
}

int win_flush(Proceed& proceed, MPI_Win win, std::optional<int> rank) {
  return end_passive(proceed, win, rank, Ending::flush);
}

int win_flush_local(Proceed& proceed, MPI_Win win, std::optional<int> rank) {
  return end_passive(proceed, win, rank, Ending::local_flush);
}

}  // namespace weft::bindings::checks
