#include "abi/check/ledger.hpp"

namespace weft::check {
namespace {

Ledger::Deadline deadline_for(std::string_view noun) {
  using enum Ledger::Deadline;
  if (noun == "info object" || noun == "error handler" || noun == "session") return exit;
  const bool is_of_session =
      noun == "communicator" || noun == "group" || noun == "window" || noun == "file";
  return is_of_session ? end_of_session : finalize;
}

}  // namespace

void Ledger::add_object(const char* noun, Index index, bool (*is_live)(Index), Place place) {
  objects_[{is_live, index}] = {noun, place};
}

std::optional<Place> Ledger::maker_of(Index index, bool (*is_live)(Index)) const {
  const auto found = objects_.find({is_live, index});
  return found != objects_.end() ? std::optional(found->second.place) : std::nullopt;
}

void Ledger::set_request(Index index, Ref<Operation> operation) {
  if (index >= requests_.size()) requests_.resize(index + 1);
  requests_[index] = std::move(operation);
}

void Ledger::report(Reporter& reporter, Deadline now) {
  for (Index index = 0; index < requests_.size(); ++index) {
    const Ref<Operation> operation = std::exchange(requests_[index], nullptr);
    if (!operation) continue;
    const Place place = operation->place;
    if (operation->is_pending) {
      reporter.add(Mistake::pending_request, place, place,
                   "the request of \1 was never completed by a wait or a test");
      orphans.push_back(operation);
    } else {
      reporter.add(Mistake::leak, place, place, "the request of \1 was never freed");
    }
  }
  for (const auto& [index, message] : std::exchange(messages, {})) {
    reporter.add(Mistake::unreceived_message, message.place, message.place,
                 "the message that \1 took was never received");
  }

  std::map<SiteId, std::pair<Object, int>> leaks;
  std::erase_if(objects_, [&](const auto& entry) {
    const auto& [key, object] = entry;
    if (deadline_for(object.noun) > now) return false;
    if (key.first(key.second))
      ++leaks.try_emplace(object.place.site, object, 0).first->second.second;
    return true;
  });
  for (const auto& [site, leak] : leaks) {
    const auto& [noun, place] = leak.first;
    if (leak.second == 1) {
      reporter.add(Mistake::leak, place, place, "the {} from \1 was never freed", noun);
    } else {
      reporter.add(Mistake::leak, place, place, "{} {}s from \1 were never freed", leak.second,
                   noun);
    }
  }
}

}  // namespace weft::check
