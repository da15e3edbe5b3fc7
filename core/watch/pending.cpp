#include "core/watch/pending.hpp"

#include <algorithm>

#include "core/comm/comm.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/send.hpp"

namespace weft {
namespace {

std::optional<Pending> pending_of(Engine& engine, Request& request) {
  const auto on_lane = [&](ContextId address, Pending pending) -> std::optional<Pending> {
    pending.context = engine.context_at(address);
    pending.lane = lane_of(address);
    if (pending.context == nullptr || pending.context->partners(pending.lane) == nullptr)
      return std::nullopt;
    return pending;
  };
  Request* part = request.done() ? nullptr : request.pending_part();
  if (part == nullptr || part->done()) return std::nullopt;
  if (auto* receive = dynamic_cast<Receive*>(part)) {
    const std::optional<ContextId> address = receive->posted_at();
    if (!address) return std::nullopt;
    return on_lane(*address, {{}, {}, {receive->pattern.source, receive->pattern.tag}, receive});
  }
  const auto* send = dynamic_cast<const Send*>(part);
  if (send == nullptr || !send->is_under_way()) return std::nullopt;
  return on_lane(
      send->address(),
      {{}, {}, {send->destination(), send->envelope().tag, send->data().bytes}, {}, {}, true});
}

std::string describe_tag(int tag) { return tag == any_tag ? "any tag" : text("tag {}", tag); }

}  // namespace

std::vector<PeerId> Pending::peers() const {
  if (envelope.source != any_source) return {partners()[envelope.source]};
  std::vector<PeerId> all(partners().size());
  for (int rank = 0; rank < partners().size(); ++rank) all[rank] = partners()[rank];
  return all;
}

void Pending::fail(const Error& cause) const {
  if (receive != nullptr) return receive->withdraw(&cause);
  probe->failure = std::make_unique<Error>(cause);
}

std::vector<std::optional<Pending>> pending_of(Engine& engine, const Needs& needs) {
  std::vector<std::optional<Pending>> all;
  all.reserve(needs.requests.size() + 1);
  // A waiter only looks at its request; what the engine does to it is another matter.
  for (const Request* request : needs.requests)
    all.push_back(pending_of(engine, const_cast<Request&>(*request)));
  if (Probe* probe = needs.probe) {
    all.emplace_back(Pending{&probe->team.context(),
                             probe->team.lane(),
                             {probe->pattern.source, probe->pattern.tag},
                             nullptr,
                             probe});
  }
  return all;
}

Comm* comm_of(const Context& context) {
  auto* comm = static_cast<Comm*>(context.owner);
  return comm != nullptr && comm->handles() > 0 ? comm : nullptr;
}

const std::string* served_by(const Context& context) {
  const auto* comm = static_cast<const Comm*>(context.owner);
  return comm != nullptr && !comm->serves.empty() ? &comm->serves : nullptr;
}

std::string comm_name(const Context& context) {
  if (const std::string* served = served_by(context)) return *served;
  const Comm* comm = comm_of(context);
  if (comm == nullptr) return "a freed or internal communicator";
  if (comm->name().empty()) {
    return text("an unnamed {}communicator of {} ranks", comm->inter() ? "inter" : "",
                comm->size() + (comm->inter() ? comm->remote_size() : 0));
  }
  return (comm->name() == "MPI_COMM_WORLD" || comm->name() == "MPI_COMM_SELF") &&
                 comm->is_predefined()
             ? comm->name()
             : text("communicator {:?}", comm->name());
}

std::string describe(const Pending& pending, std::string_view partner) {
  const auto& [rank, tag, bytes, cancelled] = pending.envelope;
  const std::string place = comm_name(*pending.context);
  if (pending.lane != Lane::user || served_by(*pending.context) != nullptr) {
    return text("{} to do its part in a {} on {}", partner,
                is_collective(pending.lane) ? "collective" : "joint call", place);
  }
  return pending.is_send
             ? text("{} to receive {} bytes with tag {} on {}", partner, bytes, tag, place)
             : text("a message from {} with {} on {}", partner, describe_tag(tag), place);
}

std::vector<Stray> find_strays(Engine& engine, std::size_t most_each) {
  engine.claim_all();
  std::vector<Stray> strays;
  for (Context* context : engine.contexts()) {
    if (context->partners(Lane::user) == nullptr || served_by(*context) != nullptr) continue;
    for (const Status& envelope : context->matcher(Lane::user).unexpected(most_each))
      strays.push_back({context, envelope});
  }
  return strays;
}

std::string describe(const Stray& stray, std::string_view sender) {
  return text("{} bytes from {} with tag {} on {}", stray.envelope.bytes, sender,
              stray.envelope.tag, comm_name(*stray.context));
}

}  // namespace weft
