#include "core/comm/process.hpp"

#include "core/coll/recovery/recovery.hpp"
#include "core/comm/failures.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {
namespace {

Team open_job_team(Engine& engine, const Placement& placement) {
  const Ref<Context> context = engine.open_context();
  const Ref<const PeerList> all = make_ref<PeerList>(0, placement.size);
  context->set_members(all, all);
  return {context, Lane::auxiliary, all, make_ref<ContextIds>(context->id()), placement.rank};
}

}  // namespace

Process::Process(Engine& own, std::function<Gateway&()> open_gateway)
    : engine(own),
      lock(own.lock()),
      job(*own.config().job),
      world_context(own.open_context()),
      self_context(own.open_context()),
      job_team(open_job_team(own, job.placement())),
      recovery(std::make_unique<Recovery>(
          own, [this](Context& context) { return membership_of(*this, context); })),
      open_gateway_(std::move(open_gateway)) {}

Process::~Process() = default;

Gateway& Process::gateway() {
  if (gateway_ == nullptr) gateway_ = &open_gateway_();
  return *gateway_;
}

void Process::leave_other_jobs() {
  for (const auto& [name, port] : std::exchange(ports, {})) port->close();
  if (gateway_ != nullptr) gateway_->leave();
}

}  // namespace weft
