#include "core/coll/sharing.hpp"

#include <array>

#include "core/runtime/local_socket.hpp"
#include "core/runtime/secret.hpp"

namespace weft::coll {
namespace {

// Runs a step on every rank, and throws on all of them if it fails on any.
template <class Step>
void together(Collectives& all, const Step& step) {
  struct Outcome {
    int failed_rank;
    std::array<char, 200> cause;
  } outcome{all.team().size(), {}};
  try {
    step();
  } catch (const Error& error) {
    outcome.failed_rank = all.team().rank();
    std::string_view(error.what()).copy(outcome.cause.data(), outcome.cause.size() - 1);
  }
  all.allreduce(&outcome.failed_rank, &outcome.failed_rank, 1, Basic::int_, Builtin::min);
  if (outcome.failed_rank == all.team().size()) return;
  all.bcast(outcome.cause.data(), std::ssize(outcome.cause), outcome.failed_rank);
  fail(ErrorClass::no_mem, "on rank {}: {}", outcome.failed_rank, outcome.cause.data());
}

// Rank 0 makes the memory and hands it out. A collective follows each step, so no rank ever blocks
// on a socket, where it would make no progress.
Descriptor pass_around(Collectives& all, const char* name, std::size_t size) {
  struct Invitation {
    LocalAddress address;
    Secret secret;
  } invitation{};
  const auto bytes_of = [](Secret& secret) {
    return std::as_writable_bytes(std::span(&secret, 1));
  };
  const bool host = all.team().rank() == 0;
  Descriptor memory;
  std::optional<LocalListener> listener;
  LocalSocket socket;

  together(all, [&] {
    if (!host) return;
    memory = make_shared_memory(name, size);
    invitation = {listener.emplace().address(), random_value<Secret>()};
  });
  all.bcast(&invitation, sizeof invitation, 0);
  together(all, [&] {
    if (host) return;
    socket = LocalSocket::connect(invitation.address);
    if (!socket || !socket.send(bytes_of(invitation.secret))) {
      fail(ErrorClass::other, "cannot reach rank 0 through a local socket");
    }
  });
  together(all, [&] {
    if (!host) return;
    while (const LocalSocket guest = listener->accept()) {
      Secret shown;
      if (guest.receive(bytes_of(shown), LocalSocket::Wait::no) && shown == invitation.secret) {
        guest.send(bytes_of(shown).first(1), memory.get());
      }
    }
  });
  std::array<std::byte, 1> note{};
  if (auto answer = host ? std::nullopt : socket.receive(note, LocalSocket::Wait::no)) {
    memory = std::move(answer->attached);
  }
  return memory;
}

}  // namespace

Mapping share_memory(Collectives& all, const char* name, std::size_t size) {
  const Descriptor memory = pass_around(all, name, size);
  Mapping mapping;
  together(all, [&] {
    if (!memory) fail(ErrorClass::other, "rank 0's shared memory did not arrive");
    mapping = Mapping(memory, 0, size);
  });
  return mapping;
}

}  // namespace weft::coll
