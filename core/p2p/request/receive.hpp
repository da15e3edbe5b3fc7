#pragma once

#include <optional>

#include "core/p2p/match/matcher.hpp"
#include "core/p2p/match/team.hpp"
#include "core/p2p/request/request.hpp"

namespace weft {

// Stands for the length of a message that a transport has truncated without telling it.
inline constexpr Count unknown_length = std::numeric_limits<Count>::max();

// `source` is a rank of the team, `any_source` or `proc_null`. A message longer than the
// buffer fills it and leaves a truncation error.
class Receive : public Request, public PostedReceive {
 public:
  // May be called again once the request is done. The team's context must stay open until then.
  void start(const Team& team, int source, int tag, const Data& data);
  // Makes one and starts it, which is quicker than the two steps.
  static std::unique_ptr<Receive> start_new(const Team& team, int source, int tag,
                                            const Data& data);
  // Receives, and destroys, a message that a matched probe took; null is one from `proc_null`.
  void start(UnexpectedMessage* message, const Data& data);

  // Whether a receive from `source` would only be posted in the team's matcher.
  [[gnu::always_inline]] static bool only_posts(const Team& team, int source) {
    const Matcher& lane = team.matcher();
    return lane.only_posts() && (lane.external == nullptr || is_matched_here(team, source));
  }
  // The whole of publishing and starting such a receive into one run of bytes, for a request that
  // is `recyclable` and unpublished. It never throws.
  [[gnu::always_inline]] void repost(const Team& team, Pattern wanted, const Data& data,
                                     Table& table, ErrorOwner* owner) {
    republish(table, owner);
    status_.cancelled = false;
    pattern = wanted;
    into.base = data.base;
    into.bytes = data.bytes;
    arrived = 0;
    team.matcher().post(*this);
  }

  void cancel() override { withdraw(nullptr); }
  // Ends a posted receive with this error, or else as cancelled, unless it has met its message.
  void withdraw(const Error* cause);
  // The lane that it is posted on; empty once it has met its message.
  std::optional<ContextId> posted_at() const;

  // For the protocols.
  Status& status_of_match() { return status_; }
  void note_truncation(Count length);
  void end_transfer(const Error* cause) final;
  void end_unmatched(const Error* cause) final;
  bool stays_posted() const final { return is_programs_receive(); }
  // Whether `end_plainly` can stand for `end_transfer`, even before the bytes are in place.
  bool is_plain() const { return into.layout == nullptr && !has_sequel(); }
  void end_plainly() { mark_complete(); }

 private:
  static bool is_matched_here(const Team& team, int source) {
    return source != any_source && !team.matcher().external->matches_for(team.peer(source));
  }
  void begin(const Team& team, int source, int tag, const Data& data);
  void prepare(const Data& data);
  void match_or_post(const Team& team);
  void start_in_trouble(const Team& team);
  void end_without_message();

  Ref<const Type> layout_;
};
static_assert(sizeof(Receive) <= 192, "three cache lines");

// A longer buffer is likely to get a message that comes in pieces.
inline constexpr Count longest_immediate_receive = 8192;

// Receives a small message that is the next to come from `source`, if it comes at once, and so
// needs no request. If it returns false, nothing has been received. The engine defines it.
bool try_receive(const Team& team, int source, int tag, const Data& data, Status& status);

// A blocking receive, which throws if it fails.
Status receive(const Team& team, int source, int tag, const Data& data);

}  // namespace weft
