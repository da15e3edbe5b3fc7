#include "core/p2p/request/probe.hpp"

#include "core/p2p/request/wait.hpp"

namespace weft {
namespace {

const Error* obstacle(const Team& team, int source) {
  return team.matcher().troubled() ? team.context().obstacle(team.lane(), source) : nullptr;
}

// Throws if there is no such message and none can come.
[[gnu::noinline]] UnexpectedMessage* find_in_trouble(const Team& team, Pattern pattern) {
  if (team.context().bare()) team.matcher().retag_oldest(pattern.tag);
  if (UnexpectedMessage* found = team.matcher().find_message(pattern)) return found;
  if (const Error* cause = obstacle(team, pattern.source)) throw Error(*cause);
  return nullptr;
}

// While it lives, progress shows a probe every message, and stops at the first that fits.
class Probing {
 public:
  Probing(const Team& team, Pattern pattern) : external_(team.matcher().external) {
    if (external_ != nullptr) external_->count_probes(1);
    seek(team.engine(), team.matcher(), pattern);
  }
  Probing(const Probing&) = delete;
  Probing& operator=(const Probing&) = delete;
  ~Probing() {
    if (external_ != nullptr) external_->count_probes(-1);
  }

 private:
  ExternalMatcher* external_;
};

}  // namespace

UnexpectedMessage& probe(const Team& team, int source, int tag) {
  Probe blocked{team, {source, tag}};
  const Probing probing(team, blocked.pattern);
  const auto wait_for = [&](const auto& over) {
    wait_until(
        team.engine(), [&] { return over() || blocked.failure; },
        [&] { return Needs{.probe = &blocked}; });
    if (blocked.failure) [[unlikely]]
      throw Error(*blocked.failure);
  };
  UnexpectedMessage* found = nullptr;
  wait_for([&] {
    found = team.matcher().find_message({source, tag});
    return found != nullptr || team.matcher().troubled();
  });
  if (!team.matcher().troubled()) [[likely]]
    return *found;
  while ((found = find_in_trouble(team, {source, tag})) == nullptr) {
    const int wanted = team.context().bare() ? any_tag : tag;
    wait_for([&] {
      return team.matcher().find_message({source, wanted}) != nullptr ||
             obstacle(team, source) != nullptr;
    });
  }
  return *found;
}

UnexpectedMessage* try_probe(const Team& team, int source, int tag) {
  const auto find = [&] {
    return team.matcher().troubled() ? find_in_trouble(team, {source, tag})
                                     : team.matcher().find_message({source, tag});
  };
  if (UnexpectedMessage* found = find()) return found;
  const Probing probing(team, {source, tag});
  poll_for_sought(team.engine());
  return find();
}

}  // namespace weft
