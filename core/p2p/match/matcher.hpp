#pragma once

#include <memory>
#include <vector>

#include "core/p2p/match/unexpected_message.hpp"
#include "core/p2p/request/receive.hpp"

namespace weft {

// The posted receives and unexpected messages of one lane of a context, in MPI's order.
//
// Most traffic matches near the head of a queue, so both are plain lists. A search that gets past
// `longest_scan` entries moves on to hash tables, which it first brings up to date. Each entry is
// indexed at most once for each kind of key, so a match costs the same however long the queues are.
class Matcher {
 public:
  Matcher();
  ~Matcher();

  static bool fits(int wanted_source, int wanted_tag, int source, int tag) {
    return (wanted_tag == tag || wanted_tag == any_tag) &&
           (wanted_source == source || wanted_source == any_source);
  }

  // The receive's status holds its pattern.
  void post(Receive& receive) {
    receive.matcher_ = this;
    receive.index_order_ = 0;
    posted_.push_back(receive);
  }
  void withdraw(Receive& receive) {
    receive.matcher_ = nullptr;
    if (receive.index_order_ != 0) [[unlikely]]
      return unindex(receive);
    posted_.erase(Receives::s_iterator_to(receive));
  }
  // In the order of posting, unless they have been indexed.
  std::vector<Receive*> posted();

  // Operations on a troubled lane first ask its context whether they can succeed. A closed one also
  // drops what arrives.
  bool troubled() const { return troubled_; }
  bool closed() const { return closed_; }
  void trouble(bool close) {
    troubled_ = true;
    closed_ |= close;
  }
  // For a bare context: gives the oldest message the tag that is asked for, unless it is the
  // wildcard.
  void retag_oldest(int tag) {
    if (tag != any_tag && !unexpected_.empty()) unexpected_.front().tag_ = tag;
  }

  // The oldest receive that takes this envelope, if there is one. It stays posted.
  Receive* find_receive(int source, int tag) {
    if (indexed_receives_ == 0 && !posted_.empty()) [[likely]] {
      auto& oldest = static_cast<Receive&>(posted_.front());
      if (fits(oldest.status_.source, oldest.status_.tag, source, tag)) [[likely]]
        return &oldest;
    }
    return search_receives(source, tag);
  }
  Receive* take_receive(int source, int tag) {
    Receive* found = find_receive(source, tag);
    if (found != nullptr) withdraw(*found);
    return found;
  }

  void add(UnexpectedMessage& message) { unexpected_.push_back(message); }
  void remove(UnexpectedMessage& message) {
    unexpected_.erase(Messages::s_iterator_to(message));
    if (message.indexed_under_ != 0) [[unlikely]]
      unindex(message);
  }

  // The oldest message that fits the pattern, which stays where it is.
  UnexpectedMessage* find_message(int source, int tag) {
    if (unexpected_.empty()) return nullptr;
    UnexpectedMessage& oldest = unexpected_.front();
    return fits(source, tag, oldest.source_, oldest.tag_) ? &oldest : search_messages(source, tag);
  }
  // The message that its sender knows by this number, if it could still take it back.
  UnexpectedMessage* find_offer(PeerId from, Index offer);
  // Gives the messages that were claimed before the context had members their senders' ranks.
  void name_claimed_senders(const PeerList& partners);

  // Whether the next message to arrive would be the one for any new receive that it fits.
  bool idle() const { return only_keeps() && unexpected_.empty(); }

  // Whether a new message can do nothing but wait.
  bool only_keeps() const { return posted_.empty() && indexed_receives_ == 0 && !troubled_; }
  // Whether a new receive can do nothing but wait.
  bool only_posts() const { return unexpected_.empty() && !troubled_; }

  // These two walk the queues.
  std::size_t posted_count() const { return posted_.size() + indexed_receives_; }
  std::size_t unexpected_count() const { return unexpected_.size(); }
  // The envelopes of the oldest unexpected messages.
  std::vector<Status> unexpected(std::size_t most) const;

  ContextId address = 0;  // of its lane

 private:
  friend class TaggedMatcher;

  static constexpr int longest_scan = 8;

  struct Tables;
  using Receives = List<ReceiveTarget, ListHook, &ReceiveTarget::inflow_hook>;
  using Messages = List<UnexpectedMessage, ListHook, &UnexpectedMessage::arrival_hook_>;

  Tables& tables();
  Receive* search_receives(int source, int tag);
  Receive* oldest_indexed_receive(int source, int tag);
  void index_receives();
  void unindex(Receive& receive);
  UnexpectedMessage* search_messages(int source, int tag);
  UnexpectedMessage* oldest_indexed_message(unsigned shape, int source, int tag);
  // The oldest of the messages that lack this bit of `indexed_under_`.
  Messages::iterator first_unindexed(std::uint8_t bit);
  void index_messages(unsigned shape);
  void unindex(UnexpectedMessage& message);

  Receives posted_;  // younger than every indexed receive
  Messages unexpected_;
  std::size_t indexed_receives_ = 0;
  bool troubled_ = false;
  bool closed_ = false;
  std::unique_ptr<Tables> tables_;
};

}  // namespace weft
