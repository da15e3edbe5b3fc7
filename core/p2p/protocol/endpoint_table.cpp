#include "core/p2p/protocol/endpoint_table.hpp"

namespace weft {

[[gnu::noinline]] Endpoint& EndpointTable::open(PeerId peer) {
  if (peer >= endpoints_.size()) endpoints_.resize(std::size_t{peer} + 1);
  for (auto protocol = protocols_.begin(); !endpoints_[peer]; ++protocol) {
    endpoints_[peer] = (*protocol)->open(peer);
  }
  return *endpoints_[peer];
}

void EndpointTable::for_each(const std::function<void(Endpoint&)>& visit) const {
  // By number, since a visit may open endpoints.
  for (PeerId peer = 0; peer < endpoints_.size(); ++peer) {
    if (Endpoint* endpoint = find(peer)) visit(*endpoint);
  }
}

void EndpointTable::lose(PeerId peer, std::string_view cause, bool orderly) {
  Endpoint& lost = (*this)[peer];
  if (lost.loss != nullptr) return;
  const ErrorClass error_class = orderly ? ErrorClass::proc_aborted : config.class_of_death();
  const Loss& loss = contexts.add_loss(peer, {{error_class, std::string(cause)}, orderly});
  lost.loss = &loss.cause;
  lost.ring_sender = nullptr;
  lost.ring_receiver = nullptr;
  lost.link = nullptr;
  lost.starving_hook.unlink();
  lost.credit.close(config.limits, budget_);
  lost.protocol.lose(lost);

  // A receive that ends may hold the last reference to its context.
  const std::vector<Context*> open = contexts.all();
  for (const Ref<Context>& context : std::vector<Ref<Context>>(open.begin(), open.end())) {
    context->note_loss(peer, loss);
  }
  if (contexts.external() != nullptr) contexts.external()->note_losses();
  for (LossListener* listener : loss_listeners) listener->note_loss(peer, loss);
}

const Error& EndpointTable::note_refusal(PeerId peer, const Send& send) const {
  host.hear(peer, {.kind = Signal::refusal, .number = send.address()});
  return contexts.revocation;
}

void EndpointTable::note_starvation(Endpoint& sender) {
  sender.credit.note_starvation(config.now());
  if (!sender.starving_hook.is_linked()) starving_.push_back(sender);
}

[[gnu::noinline]] void EndpointTable::relieve_starving_senders(Clock::time_point blocked_since) {
  const Clock::time_point now = config.now();
  // Those that get more go to the back, in case the budget is short.
  decltype(starving_) relieved;
  for (auto next = starving_.begin(); next != starving_.end();) {
    Endpoint& sender = *next++;
    if (!sender.credit.relieve(config.limits, budget_, now, blocked_since)) continue;
    sender.starving_hook.unlink();
    relieved.push_back(sender);
  }
  while (!relieved.empty()) {
    Endpoint& sender = relieved.front();
    relieved.pop_front();
    sender.protocol.return_credit(sender);
  }
}

}  // namespace weft
