#pragma once

#include <map>
#include <vector>

#include "core/check/checker.hpp"

namespace weft::check {

// What the check knows of a request of the program's.
struct Operation : Counted {
  explicit Operation(Place made_at) : place(made_at) {}

  Place place;
  Ref<BufferUse> buffers;
  std::unique_ptr<Agreements::Meeting> meeting;
  std::optional<const Session*> session;  // null in the world model; empty if it has no owner
  bool is_pending = false;                // until the program has seen it end
  bool is_collective = false;
};

// The handles that the program has been given, each with the call that made it.
class Ledger {
 public:
  // When an object that is left counts as leaked. Some kinds may outlive a session, or all of MPI.
  enum class Deadline : std::uint8_t { end_of_session, finalize, exit };
  struct ProbedMessage {
    Place place;
    Messages::Ticket ticket;
  };

  void add_object(const char* noun, Index index, bool (*is_live)(Index), Place place);
  // Empty for a predefined object.
  std::optional<Place> maker_of(Index index, bool (*is_live)(Index)) const;

  Ref<Operation> request(Index index) const {
    return index < requests_.size() ? requests_[index] : nullptr;
  }
  void set_request(Index index, Ref<Operation> operation);

  // Reports and forgets what should be gone by then.
  void report(Reporter& reporter, Deadline now);

  std::map<Index, ProbedMessage> messages;
  std::map<const void*, Members> files;
  // Collectives whose requests were freed too early, and which may still use their buffers.
  std::vector<Ref<Operation>> orphans;

 private:
  struct Object {
    const char* noun;
    Place place;
  };

  std::map<std::pair<bool (*)(Index), Index>, Object> objects_;
  std::vector<Ref<Operation>> requests_;
};

}  // namespace weft::check
