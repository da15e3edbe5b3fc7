#pragma once

#include <span>
#include <string_view>

#include "core/object/errhandler.hpp"
#include "core/object/info.hpp"
#include "core/runtime/job.hpp"
#include "core/runtime/peer_list.hpp"

namespace weft {

// In the order of MPI_THREAD_SINGLE to MPI_THREAD_MULTIPLE.
enum class ThreadLevel { single, funneled, serialized, multiple };

// The level that the key "thread_level" asks for; `multiple` if there is no such key.
ThreadLevel requested_thread_level(const Hints& hints);

// One user of MPI in the sessions model. The engine runs for as long as the program holds it.
class Session : public Object<Session, ErrorOwner> {
 public:
  Session(const Job& job, ThreadLevel level) : job_(job), level_(level) {}

  // What MPI_Session_get_info reports.
  Hints hints() const;

  // The names of the process sets, which are the same for every session. Case does not matter.
  static std::span<const std::string_view> process_sets();
  static bool has_process_set(std::string_view name);
  Ref<PeerList> members_of(std::string_view process_set) const;
  Hints hints_of(std::string_view process_set) const;

  // The buffer attached for buffered sends. Finalizing the session resets it.
  Ref<Counted> send_buffer;

 private:
  const Job& job_;
  ThreadLevel level_;
};

}  // namespace weft
