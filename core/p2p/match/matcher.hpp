#pragma once

#include <memory>
#include <vector>

#include "core/p2p/match/external_matcher.hpp"
#include "core/p2p/match/unexpected_message.hpp"
#include "core/runtime/peer_list.hpp"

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

  void post(PostedReceive& receive) {
    receive.matcher = this;
    receive.index_order = 0;
    posted_.push_back(receive);
  }
  void withdraw(PostedReceive& receive) {
    receive.matcher = nullptr;
    if (receive.index_order != 0) [[unlikely]]
      return unindex(receive);
    posted_.erase(ReceiveTargets::s_iterator_to(receive));
  }
  // In the order of posting, unless they have been indexed.
  std::vector<PostedReceive*> posted();
  // Null if some receive has been indexed.
  ReceiveTargets* posted_in_order() { return indexed_receives_ == 0 ? &posted_ : nullptr; }

  // The oldest receive that takes this envelope, if there is one. It stays posted.
  PostedReceive* find_receive(int source, int tag) {
    if (indexed_receives_ == 0 && !posted_.empty()) [[likely]] {
      auto& oldest = static_cast<PostedReceive&>(posted_.front());
      if (oldest.pattern.fits(source, tag)) [[likely]]
        return &oldest;
    }
    return search_receives(source, tag);
  }
  PostedReceive* take_receive(int source, int tag) {
    PostedReceive* found = find_receive(source, tag);
    if (found != nullptr) withdraw(*found);
    return found;
  }

  void add(UnexpectedMessage& message) { unexpected_.push_back(message); }
  void remove(UnexpectedMessage& message) {
    unexpected_.erase(Messages::s_iterator_to(message));
    if (message.indexed_under_ != 0) [[unlikely]]
      unindex(message);
  }
  void drop_messages();

  // The oldest message that fits the pattern, which stays where it is.
  UnexpectedMessage* find_message(Pattern pattern) {
    if (unexpected_.empty()) return nullptr;
    UnexpectedMessage& oldest = unexpected_.front();
    return pattern.fits(oldest.source, oldest.tag) ? &oldest : search_messages(pattern);
  }
  // The latest message that its sender knows by this number, if the sender still waits.
  UnexpectedMessage* find_numbered(PeerId sender, Index number);
  // Gives the messages that came before the context had members their senders' ranks.
  void name_senders(const PeerList& partners);
  // For a bare context: gives the oldest message the tag that is asked for, unless it is the
  // wildcard.
  void retag_oldest(int tag) {
    if (tag != any_tag && !unexpected_.empty()) unexpected_.front().tag = tag;
  }

  // Operations on a troubled lane first ask its context whether they can succeed. A closed one also
  // drops what arrives.
  bool troubled() const { return troubled_; }
  bool closed() const { return closed_; }
  void trouble(bool close) {
    troubled_ = true;
    closed_ |= close;
  }
  // Senders that wait for a dropped message are told so.
  bool refuses() const { return refuses_; }
  void refuse() { refuses_ = true; }

  // Whether the next message to arrive would be the one for any new receive that it fits.
  bool idle() const { return only_keeps() && unexpected_.empty(); }
  // Whether a new message can do nothing but wait.
  bool only_keeps() const { return posted_.empty() && indexed_receives_ == 0 && !troubled_; }
  // Whether a new receive can do nothing but wait.
  bool only_posts() const { return unexpected_.empty() && !troubled_; }

  // These two walk the queues.
  std::size_t posted_count() const {
    return posted_.size() + indexed_receives_ +
           (external != nullptr ? external->posted_count(address) : 0);
  }
  std::size_t unexpected_count() const { return unexpected_.size(); }
  // The envelopes of the oldest unexpected messages.
  std::vector<Status> unexpected(std::size_t most) const;

  ContextId address = 0;                // of its lane
  ExternalMatcher* external = nullptr;  // null unless that matches for some sender on this lane

 private:
  static constexpr int longest_scan = 8;

  struct Tables;
  using Messages = List<UnexpectedMessage, ListHook, &UnexpectedMessage::arrival_hook_>;

  Tables& tables();
  PostedReceive* search_receives(int source, int tag);
  PostedReceive* oldest_indexed_receive(int source, int tag);
  void index_receives();
  void unindex(PostedReceive& receive);
  UnexpectedMessage* search_messages(Pattern pattern);
  UnexpectedMessage* oldest_indexed_message(unsigned shape, Pattern pattern);
  // The oldest of the messages that lack this bit of `indexed_under_`.
  Messages::iterator first_unindexed(std::uint8_t bit);
  void unindex(UnexpectedMessage& message);

  ReceiveTargets posted_;  // younger than every indexed receive
  Messages unexpected_;
  std::size_t indexed_receives_ = 0;
  bool troubled_ = false;
  bool closed_ = false;
  bool refuses_ = false;
  std::unique_ptr<Tables> tables_;
};

}  // namespace weft
