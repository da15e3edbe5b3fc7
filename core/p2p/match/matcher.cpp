#include "core/p2p/match/matcher.hpp"

#include <tsl/robin_map.h>

#include <array>
#include <boost/intrusive/parent_from_member.hpp>

namespace weft {
namespace {

// A pattern's shape says which of its fields are wildcards.
constexpr unsigned wild_source = 1;
constexpr unsigned wild_tag = 2;
constexpr unsigned shape_count = 4;

unsigned shape_of(int source, int tag) {
  return (source == any_source ? wild_source : 0) | (tag == any_tag ? wild_tag : 0);
}

// The one pattern of this shape that takes the envelope.
std::uint64_t key_of(unsigned shape, int source, int tag) {
  const auto high = static_cast<std::uint32_t>((shape & wild_source) != 0 ? any_source : source);
  const auto low = static_cast<std::uint32_t>((shape & wild_tag) != 0 ? any_tag : tag);
  return std::uint64_t{high} << 32 | low;
}

constexpr std::uint8_t indexed_as_offer = 1 << 3;

std::uint64_t key_of_offer(PeerId from, Index offer) { return std::uint64_t{from} << 32 | offer; }

// The table uses the low bits, which must depend on the source and on all of the tag.
struct KeyHash {
  std::size_t operator()(std::uint64_t key) const {
    const auto product = static_cast<unsigned __int128>(key) * 0x9e3779b97f4a7c15U;
    return static_cast<std::size_t>(product ^ product >> 64);
  }
};

// A first-in, first-out queue for each key. A queue is a ring of hooks and the table points to its
// oldest, so growing the table touches no entry.
class KeyedQueues {
 public:
  ListHook* oldest(std::uint64_t key) const {
    const auto found = oldest_.find(key);
    return found == oldest_.end() ? nullptr : static_cast<ListHook*>(found->second);
  }

  void append(std::uint64_t key, ListHook& hook) {
    const auto [place, first] = oldest_.try_emplace(key, &hook);
    first ? Ring::init_header(&hook) : Ring::link_before(place->second, &hook);
  }

  void remove(std::uint64_t key, ListHook& hook) {
    auto place = oldest_.find(key);
    Node* next = Ring::unlink(&hook);
    if (next == &hook) {
      oldest_.erase(place);
    } else if (place->second == &hook) {
      place.value() = next;
    }
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [key, oldest] : oldest_) {
      Node* node = oldest;
      do visit(static_cast<ListHook*>(node));
      while ((node = Traits::get_next(node)) != oldest);
    }
  }

 private:
  using Traits = boost::intrusive::list_node_traits<void*>;
  using Ring = boost::intrusive::circular_list_algorithms<Traits>;
  using Node = Traits::node;

  tsl::robin_map<std::uint64_t, Node*, KeyHash> oldest_;
};

}  // namespace

struct Matcher::Tables {
  KeyedQueues receives;
  std::array<std::size_t, shape_count> receives_of_shape{};
  std::uint64_t receives_ever_indexed = 0;
  // For each shape, the indexed messages are the oldest ones. The shape with two wildcards needs
  // no index.
  KeyedQueues messages;
  // Likewise by sender and number. A number is used again once its send has ended.
  tsl::robin_map<std::uint64_t, UnexpectedMessage*, KeyHash> latest_offers;
};

Matcher::Matcher() = default;
Matcher::~Matcher() = default;

Matcher::Tables& Matcher::tables() {
  if (!tables_) tables_ = std::make_unique<Tables>();
  return *tables_;
}

[[gnu::noinline]] void Matcher::unindex(Receive& receive) {
  const Status& pattern = receive.status_;
  tables_->receives.remove(key_of(0, pattern.source, pattern.tag), receive.inflow_hook);
  --tables_->receives_of_shape[shape_of(pattern.source, pattern.tag)];
  --indexed_receives_;
}

std::vector<Receive*> Matcher::posted() {
  std::vector<Receive*> all;
  if (indexed_receives_ > 0) {
    tables_->receives.for_each([&](ListHook* hook) {
      all.push_back(static_cast<Receive*>(
          boost::intrusive::get_parent_from_member(hook, &ReceiveTarget::inflow_hook)));
    });
  }
  for (ReceiveTarget& receive : posted_) all.push_back(static_cast<Receive*>(&receive));
  return all;
}

[[gnu::noinline]] Receive* Matcher::search_receives(int source, int tag) {
  Receive* found = indexed_receives_ > 0 ? oldest_indexed_receive(source, tag) : nullptr;
  int scanned = 0;
  for (auto next = posted_.begin(); found == nullptr && next != posted_.end(); ++next) {
    auto& receive = static_cast<Receive&>(*next);
    if (fits(receive.status_.source, receive.status_.tag, source, tag)) {
      found = &receive;
    } else if (++scanned == longest_scan) {
      index_receives();
      found = oldest_indexed_receive(source, tag);
      break;
    }
  }
  return found;
}

Receive* Matcher::oldest_indexed_receive(int source, int tag) {
  Receive* oldest = nullptr;
  for (unsigned shape = 0; shape < shape_count; ++shape) {
    if (tables_->receives_of_shape[shape] == 0) continue;
    ListHook* hook = tables_->receives.oldest(key_of(shape, source, tag));
    if (hook == nullptr) continue;
    auto* receive = static_cast<Receive*>(
        boost::intrusive::get_parent_from_member(hook, &ReceiveTarget::inflow_hook));
    if (oldest == nullptr || receive->index_order_ < oldest->index_order_) oldest = receive;
  }
  return oldest;
}

void Matcher::index_receives() {
  Tables& index = tables();
  while (!posted_.empty()) {
    auto& receive = static_cast<Receive&>(posted_.front());
    posted_.pop_front();
    const Status& pattern = receive.status_;
    index.receives.append(key_of(0, pattern.source, pattern.tag), receive.inflow_hook);
    receive.index_order_ = ++index.receives_ever_indexed;
    ++index.receives_of_shape[shape_of(pattern.source, pattern.tag)];
    ++indexed_receives_;
  }
}

UnexpectedMessage* Matcher::search_messages(int source, int tag) {
  int scanned = 0;
  for (UnexpectedMessage& message : unexpected_) {
    if (fits(source, tag, message.source_, message.tag_)) return &message;
    if (++scanned == longest_scan) break;
  }
  if (scanned < longest_scan) return nullptr;

  // Several senders' messages are mostly received in each one's order. That needs only a key for
  // each sender, where a key for each tag would fill the table.
  const unsigned shape = shape_of(source, tag);
  if (shape == 0) {
    UnexpectedMessage* first = oldest_indexed_message(wild_tag, source, tag);
    if (first == nullptr || first->tag_ == tag) return first;
  }
  return oldest_indexed_message(shape, source, tag);
}

UnexpectedMessage* Matcher::oldest_indexed_message(unsigned shape, int source, int tag) {
  index_messages(shape);
  ListHook* hook = tables_->messages.oldest(key_of(shape, source, tag));
  if (hook == nullptr) return nullptr;
  auto* hooks = reinterpret_cast<decltype(UnexpectedMessage::key_hooks_)*>(hook - shape);
  return boost::intrusive::get_parent_from_member(hooks, &UnexpectedMessage::key_hooks_);
}

Matcher::Messages::iterator Matcher::first_unindexed(std::uint8_t bit) {
  auto next = unexpected_.end();
  while (next != unexpected_.begin() && (std::prev(next)->indexed_under_ & bit) == 0) --next;
  return next;
}

void Matcher::index_messages(unsigned shape) {
  Tables& index = tables();
  const auto bit = static_cast<std::uint8_t>(1U << shape);
  for (auto next = first_unindexed(bit); next != unexpected_.end(); ++next) {
    index.messages.append(key_of(shape, next->source_, next->tag_), next->key_hooks_[shape]);
    next->indexed_under_ |= bit;
  }
}

void Matcher::unindex(UnexpectedMessage& message) {
  for (unsigned shape = 0; shape < message.key_hooks_.size(); ++shape) {
    if ((message.indexed_under_ >> shape & 1) == 0) continue;
    tables_->messages.remove(key_of(shape, message.source_, message.tag_),
                             message.key_hooks_[shape]);
  }
  if ((message.indexed_under_ & indexed_as_offer) != 0) {
    auto& offers = tables_->latest_offers;
    const auto place = offers.find(key_of_offer(message.from_->peer, message.offer_));
    if (place != offers.end() && place->second == &message) offers.erase(place);
  }
  message.indexed_under_ = 0;
}

std::vector<Status> Matcher::unexpected(std::size_t most) const {
  std::vector<Status> envelopes;
  for (const UnexpectedMessage& message : unexpected_) {
    if (envelopes.size() == most) break;
    envelopes.push_back(message.status());
  }
  return envelopes;
}

UnexpectedMessage* Matcher::find_offer(PeerId from, Index offer) {
  auto& offers = tables().latest_offers;
  for (auto next = first_unindexed(indexed_as_offer); next != unexpected_.end(); ++next) {
    if (next->is_open()) offers[key_of_offer(next->from_->peer, next->offer_)] = &*next;
    next->indexed_under_ |= indexed_as_offer;
  }
  const auto found = offers.find(key_of_offer(from, offer));
  return found != offers.end() && found->second->is_open() ? found->second : nullptr;
}

void Matcher::name_claimed_senders(const PeerList& partners) {
  for (UnexpectedMessage& message : unexpected_) {
    if (message.state_ == UnexpectedMessage::State::claimed) {
      message.source_ = partners.rank_of(message.from_->peer);
    }
  }
}

}  // namespace weft
