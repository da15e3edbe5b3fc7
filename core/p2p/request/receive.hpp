#pragma once

#include <optional>

#include "core/p2p/match/receive_target.hpp"
#include "core/p2p/match/team.hpp"
#include "core/p2p/request/request.hpp"

namespace weft {

class UnexpectedMessage;
class Posting;

// `source` is a rank of the team, `any_source` or `proc_null`. A message longer than the
// buffer fills it and leaves a truncation error.
class Receive : public Request, private ReceiveTarget {
 public:
  // May be called again once the request is done. The team's context must stay open until then.
  void start(const Team& team, int source, int tag, const Data& data);
  // Makes one and starts it, which is quicker than the two steps.
  static std::unique_ptr<Receive> start_new(const Team& team, int source, int tag,
                                            const Data& data);
  // Receives, and destroys, a message that a matched probe took; null is one from `proc_null`.
  void start(UnexpectedMessage* message, const Data& data);
  void cancel() override;
  // Ends a posted receive with this error, unless a tagged transport has matched it meanwhile.
  void give_up(const Error& cause);
  // The lane that it is posted on; empty once it has met its message.
  std::optional<ContextId> posted_at() const;

 private:
  friend class Claim;
  friend class Inbox;
  friend class Matcher;
  friend class UnexpectedMessage;
  friend class Posting;
  friend class SpareReceives;
  friend class Stream;
  friend class TaggedMatcher;

  void begin(const Team& team, int source, int tag, const Data& data);
  void prepare(const Data& data);
  void match_or_post(const Team& team, int source, int tag);
  void start_in_trouble(const Team& team, int source, int tag);
  void end_without_message();
  void note_envelope(int source, int tag, Count length) {
    status_.source = source;
    status_.tag = tag;
    status_.bytes = length;
    expected = length;
    if (length > into.bytes) [[unlikely]]
      note_truncation();
  }
  void note_truncation();
  void end_transfer(const Error* cause) final;

  Ref<const Type> layout_;
  // While posted, when `inflow_hook` is the matcher's and the status holds the pattern:
  Matcher* matcher_ = nullptr;
  std::uint64_t index_order_ = 0;  // 0 until the matcher indexes it; then older ones are lower
  Posting* posting_ = nullptr;     // instead, while a tagged transport has it
};
static_assert(sizeof(Receive) <= request_block_size);

// A longer buffer is likely to get a message that comes in pieces.
inline constexpr Count longest_tapped = 8192;

// Receives a small message that is the next to come from `source`, if it comes at once, and so
// needs no request. If it returns false, nothing has been received.
bool try_receive(const Team& team, int source, int tag, const Data& data, Status& status);

// A blocking receive, which throws if it fails.
Status receive(const Team& team, int source, int tag, const Data& data);

}  // namespace weft
