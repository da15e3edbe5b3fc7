#include "core/mpit/performance.hpp"

#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::mpit {
namespace {

using Class = PerformanceVariable::Class;
using Variables = std::vector<PerformanceVariable>;

void add_tally(Variables& all, const std::string& transport, std::string_view verb,
               Tally Traffic::*direction) {
  const auto add = [&](std::string_view what, Class variable_class, std::uint64_t Tally::*field) {
    const std::string way =
        transport == "self" ? "within this process" : text("over {}", transport);
    all.push_back({text("{}_{}_{}", transport, what, verb),
                   text("The {} {} {}, Weft's own included.", what, verb, way), "transports",
                   variable_class, false, [=](Engine& engine, const Team* /*team*/) {
                     return engine.traffic()[transport].*direction.*field;
                   }});
  };
  add("messages", Class::counter, &Tally::messages);
  add("bytes", Class::aggregate, &Tally::bytes);
}

std::uint64_t posted_receives(Engine& /*engine*/, const Team* team) {
  return team->matcher().posted_count();
}

// A provider does not tell how many messages it holds, so they are claimed as for a probe.
std::uint64_t unexpected_messages(Engine& engine, const Team* team) {
  engine.claim_all();
  return team->matcher().unexpected_count();
}

std::uint64_t waiting_sends(Engine& engine, const Team* /*team*/) {
  return engine.census().waiting_sends;
}

}  // namespace

Variables list_performance_variables() {
  Variables all{
      {"posted_receives", "The communicator's receives that no message has matched yet.", "queues",
       Class::level, true, posted_receives},
      {"unexpected_messages", "The communicator's messages that have come before their receives.",
       "queues", Class::level, true, unexpected_messages},
      {"waiting_sends", "This process's sends that wait for their receivers to ask for the data.",
       "queues", Class::level, false, waiting_sends},
  };
  const Setting& transports =
      *std::ranges::find(setting_table(), "WEFT_TRANSPORTS", &Setting::name);
  const std::string names = text("self,{},gateway", transports.choices);
  for (const std::string_view name : split(names, ',')) {
    const std::string transport(name);
    add_tally(all, transport, "sent", &Traffic::sent);
    add_tally(all, transport, "received", &Traffic::received);
  }
  return all;
}

void Meter::set_running(bool running) {
  const std::uint64_t value = read();
  running_ = running;
  write(value);
}

std::uint64_t Meter::live_part() const {
  if (!running_ || engine_ == nullptr) return 0;
  return variable_.sample(*engine_, team_ ? &*team_ : nullptr);
}

}  // namespace weft::mpit
