#pragma once

#include <algorithm>
#include <functional>

#include "abi/bindings/spare_receives.hpp"
#include "abi/bindings/transfers.hpp"
#include "abi/bindings/vain_search.hpp"
#include "abi/bindings/wildcards.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/generalized.hpp"

// The Wait, Test and Request_get_status families. They differ only in whether they block, and in
// whether they retire a request that is done: a `const` handle is left as it is.
namespace weft::bindings {

// What a request's handle stands for.
class Tracked {
 public:
  [[gnu::always_inline]] explicit Tracked(MPI_Request handle) {
    const Index index = index_of<Request>(handle);
    request_ = object_at<Request>(index);
    if (request_ != nullptr) {
      active_ = request_->active();
    } else if (index != Request::finished_index) {
      if (handle != MPI_REQUEST_NULL) fail_handle<Request>(handle);
      active_ = false;
    }
  }

  // Null for a null handle, and for an operation that was over at once.
  Request* request() const { return request_; }
  bool active() const { return active_; }
  bool pending() const { return request_ != nullptr && !request_->done(); }
  bool ready() const { return active_ && !pending(); }
  bool interrupted() const { return request_ != nullptr && interruption_of(*request_) != nullptr; }

 private:
  Request* request_;
  bool active_ = true;
};

using FirstFailure = std::unique_ptr<OwnedError>;

inline void write_empty_status(MPI_Status* status) {
  write_status(status, {});
  if (status != nullptr) status->MPI_ERROR = MPI_SUCCESS;
}

[[gnu::cold, gnu::noinline]] inline int keep_error(const Request& request, FirstFailure& first) {
  if (!first) first = std::make_unique<OwnedError>(*request.error(), request.owner());
  return code_for_program(request.error()->error_class());
}

// Reports on a request that is not pending, and returns its error code.
template <class Handle>
[[gnu::always_inline]] inline int conclude(Handle& handle, Tracked tracked, MPI_Status* status,
                                           FirstFailure& failure) {
  constexpr bool retiring = !std::is_const_v<Handle>;
  Request* request = tracked.request();
  if constexpr (retiring) {
    if (request != nullptr && request->recyclable()) [[likely]] {
      write_status(status, request->status());
      handle = MPI_REQUEST_NULL;
      SpareReceives::take_back(*request);
      return MPI_SUCCESS;
    }
  }
  if (request == nullptr || !tracked.active()) {
    tracked.active() ? write_status(status, {}) : write_empty_status(status);
    if constexpr (retiring) {
      if (request == nullptr) handle = MPI_REQUEST_NULL;
    }
    return MPI_SUCCESS;
  }
  if (request->generalized()) [[unlikely]] {
    auto* generalized = static_cast<GeneralizedRequest*>(request);
    generalized->query();
    if (retiring) generalized->free();
  }
  write_status(status, request->status());
  const int code = request->error() == nullptr ? MPI_SUCCESS : keep_error(*request, failure);
  if constexpr (retiring) {
    if (request->persistent()) {
      request->deactivate();
    } else {
      request->release();
      handle = MPI_REQUEST_NULL;
    }
  }
  return code;
}

template <class Handle>
[[gnu::always_inline]] inline void conclude_one(Handle& handle, Tracked tracked,
                                                MPI_Status* status) {
  FirstFailure failure;
  conclude(handle, tracked, status, failure);
  if (failure) [[unlikely]]
    throw OwnedError(*failure);
}

// For calls that conclude several requests, and put each one's error code in its status.
class Statuses {
 public:
  explicit Statuses(MPI_Status* first) : next_(first) {}

  [[gnu::always_inline]] void add(auto& handle, Tracked tracked) {
    const int code = conclude(handle, tracked, next_, failure_);
    if (next_ != nullptr) (next_++)->MPI_ERROR = code;
  }
  // For a request that stays pending, in a call that ends because of an interruption.
  void add_pending(Tracked tracked) {
    if (tracked.interrupted() && !failure_)
      failure_ = std::make_unique<OwnedError>(pending_error_of(*tracked.request()));
    if (next_ != nullptr)
      (next_++)->MPI_ERROR = tracked.interrupted() ? MPIX_ERR_PROC_FAILED_PENDING : MPI_ERR_PENDING;
  }

  void raise_errors() const {
    if (failure_) [[unlikely]]
      throw ErrorInStatus(*failure_);
  }

 private:
  MPI_Status* next_;
  FirstFailure failure_;
};

// Every call that completes requests ends a burst of sends, even if it has nothing to wait for.
inline void end_burst() {
  if (process_engine != nullptr) process_engine->end_burst();
}

template <class Found>
bool look_for(const Found& found) {
  if (found()) return true;
  poll(running_engine());
  return found();
}

// Requests tend to end in the order of their array, or against it. So a search of a long array
// spreads out from where the last one ended, and a loop of calls does not go over the same ones
// again and again. A short array is searched from its start.
inline constexpr int short_array = 64;
inline int latest_found = 0;

// Sets `index` to that of a request that is `wanted` and less than `reach` places away.
inline bool search_outwards(std::span<const MPI_Request> requests, Count reach, int& index,
                            const auto& wanted) {
  const Count size = std::ssize(requests);
  const Count start = std::min<Count>(latest_found, size - 1);
  for (Count distance = 0; distance < reach; ++distance) {
    for (const Count place : {start + distance, start - 1 - distance}) {
      if (place < 0 || place >= size || !wanted(Tracked(requests[place]))) continue;
      index = latest_found = static_cast<int>(place);
      return true;
    }
  }
  return false;
}

// One request

[[gnu::always_inline]] inline void wait(MPI_Request& request, MPI_Status* status) {
  const Tracked tracked(request);
  end_burst();
  if (tracked.pending()) block_unless_interrupted(running_engine(), *tracked.request());
  conclude_one(request, tracked, status);
}

inline void test(auto& request, int& flag, MPI_Status* status) {
  const Tracked tracked(request);
  end_burst();
  flag = look_for([&] { return !tracked.pending(); }) ? 1 : 0;
  if (flag != 0) return conclude_one(request, tracked, status);
  if (has_losses() && tracked.interrupted()) [[unlikely]]
    throw pending_error_of(*tracked.request());
}

inline void request_get_status(const MPI_Request request, int& flag, MPI_Status* status) {
  test(request, flag, status);
}

// All of them

template <class Handle>
std::span<Handle> requests_of(Handle* first, Count count) {
  end_burst();
  return array_of(first, count, "array_of_requests");
}

// The index of one that is interrupted, or MPI_UNDEFINED.
inline int find_interrupted(std::span<const MPI_Request> requests) {
  if (!has_losses()) [[likely]]
    return MPI_UNDEFINED;
  const auto found = std::ranges::find_if(
      requests, [](MPI_Request handle) { return Tracked(handle).interrupted(); });
  return found != requests.end() ? static_cast<int>(found - requests.begin()) : MPI_UNDEFINED;
}

inline Needs needs_of(std::span<const MPI_Request> requests) {
  Needs needs;
  for (MPI_Request handle : requests) {
    if (const Request* request = object_at<Request>(index_of<Request>(handle));
        request != nullptr && request->active()) {
      needs.requests.push_back(request);
    }
  }
  return needs;
}

// Throws if one is interrupted, having concluded those that are done.
template <class Handle>
void raise_interruptions(std::span<Handle> requests, MPI_Status* first_status) {
  if (find_interrupted(requests) == MPI_UNDEFINED) [[likely]]
    return;
  Statuses statuses(first_status);
  for (Handle& handle : requests) {
    const Tracked tracked(handle);
    tracked.pending() ? statuses.add_pending(tracked) : statuses.add(handle, tracked);
  }
  statuses.raise_errors();
}

// Returns once no request is pending that a death could interrupt.
[[gnu::noinline]] inline void await_wildcards(std::span<MPI_Request> requests,
                                              MPI_Status* statuses) {
  for (MPI_Request handle : requests) {
    const Request* request = Tracked(handle).request();
    if (request == nullptr || request->done() || !is_wildcard(*request)) continue;
    poll(*process_engine);
    wait_until(
        *process_engine,
        [&] { return request->done() || find_interrupted(requests) != MPI_UNDEFINED; },
        [&] { return Needs{.requests = {request}}; });
    raise_interruptions(requests, statuses);
  }
}

// Waits for those that are pending.
template <class Handle>
void conclude_all(std::span<Handle> requests, MPI_Status* first_status) {
  Statuses statuses(first_status);
  for (Handle& handle : requests) {
    const Tracked tracked(handle);
    if (tracked.pending()) [[unlikely]]
      block_until_done(running_engine(), *tracked.request());
    statuses.add(handle, tracked);
  }
  statuses.raise_errors();
}

// Retires the leading requests that have succeeded and need no more than that, for a caller who
// wants no statuses. Returns the others.
inline std::span<MPI_Request> retire_plain(std::span<MPI_Request> requests) {
  auto next = requests.begin();
  for (; next != requests.end(); ++next) {
    if (*next != finished_request()) {
      Request* request = object_at<Request>(index_of<Request>(*next));
      if (request == nullptr || !request->recyclable() || !request->done()) [[unlikely]]
        break;
      SpareReceives::take_back(*request);
    }
    *next = MPI_REQUEST_NULL;
  }
  return {next, requests.end()};
}

inline void waitall(Count count, MPI_Request* first, MPI_Status* statuses) {
  const std::span requests = requests_of(first, count);
  // The last is likely to finish last, and one wait then serves for all.
  const Request* last_pending = nullptr;
  for (MPI_Request handle : requests) {
    if (handle == finished_request()) continue;
    if (const Tracked tracked(handle); tracked.pending()) last_pending = tracked.request();
  }
  if (last_pending != nullptr) {
    if (running_engine().config().tolerates_failures) await_wildcards(requests, statuses);
    weft::wait(*process_engine, *last_pending);
  }
  conclude_all(statuses == nullptr ? retire_plain(requests) : requests, statuses);
}

inline bool any_pending(std::span<const MPI_Request> requests) {
  if (int index = 0; requests.size() > short_array) [[unlikely]]
    return search_outwards(requests, std::ssize(requests), index, std::mem_fn(&Tracked::pending));
  return std::ranges::any_of(requests,
                             [](MPI_Request handle) { return Tracked(handle).pending(); });
}

inline void testall(Count count, auto* first, int& flag, MPI_Status* statuses) {
  const std::span requests = requests_of(first, count);
  flag = look_for([&] { return !any_pending(requests); }) ? 1 : 0;
  flag != 0 ? conclude_all(requests, statuses) : raise_interruptions(requests, statuses);
}

inline void request_get_status_all(auto&&... arguments) { testall(arguments...); }

// Any one

// The next to end is probably near the last, and may only need a turn of progress.
[[gnu::noinline]] inline bool find_ready_among_many(std::span<const MPI_Request> requests,
                                                    int& index) {
  if (VainSearch::covers(requests)) return false;
  bool any_active = false;
  const auto ready = [&](Tracked tracked) {
    any_active |= tracked.active();
    return tracked.ready();
  };
  const auto within = [&](Count reach) { return search_outwards(requests, reach, index, ready); };
  if (within(short_array)) return true;
  if (any_active) poll(running_engine());
  if (within(std::ssize(requests))) return true;
  if (any_active) VainSearch::note(requests);
  index = MPI_UNDEFINED;
  return !any_active;
}

// Returns false if there are active requests and all are pending. Otherwise `index` is that of one
// that is ready, or MPI_UNDEFINED.
inline bool find_ready(std::span<const MPI_Request> requests, int& index) {
  if (requests.size() > short_array) [[unlikely]]
    return find_ready_among_many(requests, index);
  bool any_active = false;
  for (index = 0; index < std::ssize(requests); ++index) {
    const Tracked tracked(requests[index]);
    if (tracked.ready()) return true;
    any_active |= tracked.active();
  }
  index = MPI_UNDEFINED;
  return !any_active;
}

// Searches again each time some request has become done. One that is interrupted will also do.
inline void wait_for_any(std::span<const MPI_Request> requests, int& index) {
  for (bool has_polled = false; !find_ready(requests, index);) {
    index = find_interrupted(requests);
    if (index != MPI_UNDEFINED) [[unlikely]] {
      if (std::exchange(has_polled, true)) return;
      poll(*process_engine);
      continue;
    }
    const std::uint32_t seen = handle_table<Request>->completions.get();
    wait_until(
        running_engine(),
        [&] {
          return handle_table<Request>->completions.get() != seen ||
                 find_interrupted(requests) != MPI_UNDEFINED;
        },
        [requests] { return needs_of(requests); });
  }
}

inline void conclude_any(auto requests, int index, MPI_Status* status) {
  if (index == MPI_UNDEFINED) return write_empty_status(status);
  const Tracked tracked(requests[index]);
  if (tracked.pending()) [[unlikely]]
    throw pending_error_of(*tracked.request());
  conclude_one(requests[index], tracked, status);
}

inline void waitany(Count count, MPI_Request* first, int& index, MPI_Status* status) {
  const std::span requests = requests_of(first, count);
  wait_for_any(requests, index);
  conclude_any(requests, index, status);
}

inline void testany(Count count, auto* first, int& index, int& flag, MPI_Status* status) {
  const std::span requests = requests_of(first, count);
  index = MPI_UNDEFINED;
  flag = look_for([&] { return find_ready(requests, index); }) ? 1 : 0;
  if (flag == 0) index = find_interrupted(requests);
  if (flag != 0 || index != MPI_UNDEFINED) conclude_any(requests, index, status);
}

inline void request_get_status_any(auto&&... arguments) { testany(arguments...); }

// Those that are ready

inline void testsome(Count count, auto* first, int& outcount, int* indices,
                     MPI_Status* first_status) {
  const std::span requests = requests_of(first, count);
  const std::span found = array_of(indices, count, "array_of_indices");
  const auto is_vain = [&] {
    return count > short_array && !has_losses() && VainSearch::covers(requests);
  };
  bool any_active = is_vain();
  bool some_pending = any_active;
  for (MPI_Request handle : any_active ? requests.first(0) : requests) {
    const Tracked tracked(handle);
    any_active |= tracked.active();
    some_pending |= tracked.pending();
  }
  if (some_pending) poll(running_engine());

  outcount = any_active ? 0 : MPI_UNDEFINED;
  if (is_vain()) return;
  const bool may_be_interrupted = has_losses();
  Statuses statuses(first_status);
  for (int index = 0; index < count; ++index) {
    const Tracked tracked(requests[index]);
    if (!tracked.ready() && !(may_be_interrupted && tracked.interrupted())) continue;
    found[outcount++] = index;
    tracked.pending() ? statuses.add_pending(tracked) : statuses.add(requests[index], tracked);
  }
  if (count > short_array && outcount == 0) VainSearch::note(requests);
  statuses.raise_errors();
}

inline void waitsome(Count count, MPI_Request* first, int& outcount, int* indices,
                     MPI_Status* statuses) {
  const std::span requests = requests_of(first, count);
  int index = 0;
  wait_for_any(requests, index);
  testsome(count, first, outcount, indices, statuses);
}

inline void request_get_status_some(auto&&... arguments) { testsome(arguments...); }

}  // namespace weft::bindings
