#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/p2p/match/context.hpp"
#include "core/p2p/match/envelope.hpp"
#include "core/p2p/request/needs.hpp"

// The transfers that a wait hangs on, and the words for them.
namespace weft {

class Comm;
class Receive;

// A receive or probe that no message has matched, or a send that has not ended.
struct Pending {
  const PeerList& partners() const { return *context->partners(lane); }
  // Those whose message or receive could end it.
  std::vector<PeerId> peers() const;
  // Ends a receive or probe with an error.
  void fail(const Error& cause) const;

  Context* context;
  Lane lane;
  Status envelope;  // its source is a send's destination
  Receive* receive = nullptr;
  Probe* probe = nullptr;
  bool is_send = false;
};

// Has an empty element for each request that waits for something else.
std::vector<std::optional<Pending>> pending_of(Engine& engine, const Needs& needs);

// Null for a communicator that the program has freed, or that is a window's or a file's own.
Comm* comm_of(const Context& context);
// Null unless the context is a window's or a file's, whose tags are Weft's own.
const std::string* served_by(const Context& context);
std::string comm_name(const Context& context);

// "a message from rank 1 with tag 7 on MPI_COMM_WORLD", if the partner is "rank 1".
std::string describe(const Pending& pending, std::string_view partner);

// A message of the program's that has arrived and matched nothing.
struct Stray {
  Ref<Context> context;
  Status envelope;
};
// The oldest few of each communicator.
std::vector<Stray> find_strays(Engine& engine, std::size_t most_each);
std::string describe(const Stray& stray, std::string_view sender);

}  // namespace weft
