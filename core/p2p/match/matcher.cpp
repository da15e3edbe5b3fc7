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

constexpr std::uint8_t indexed_by_number = 1 << 3;

std::uint64_t key_of(PeerId sender, Index number) { return std::uint64_t{sender} << 32 | number; }

PostedReceive* receive_of(ListHook* hook) {
  return static_cast<PostedReceive*>(
      boost::intrusive::get_parent_from_member(hook, &ReceiveTarget::hook));
}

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
  tsl::robin_map<std::uint64_t, UnexpectedMessage*, KeyHash> numbered;
};

Matcher::Matcher() = default;
Matcher::~Matcher() = default;

Matcher::Tables& Matcher::tables() {
  if (!tables_) tables_ = std::make_unique<Tables>();
  return *tables_;
}

[[gnu::noinline]] void Matcher::unindex(PostedReceive& receive) {
  const auto [source, tag] = receive.pattern;
  tables_->receives.remove(key_of(0, source, tag), receive.hook);
  --tables_->receives_of_shape[shape_of(source, tag)];
  --indexed_receives_;
}

std::vector<PostedReceive*> Matcher::posted() {
  std::vector<PostedReceive*> all;
  if (indexed_receives_ > 0) {
    tables_->receives.for_each([&](ListHook* hook) { all.push_back(receive_of(hook)); });
  }
  for (ReceiveTarget& receive : posted_) all.push_back(static_cast<PostedReceive*>(&receive));
  return all;
}

[[gnu::noinline]] PostedReceive* Matcher::search_receives(int source, int tag) {
  if (indexed_receives_ > 0) {
    if (PostedReceive* found = oldest_indexed_receive(source, tag)) return found;
  }
  int scanned = 0;
  for (ReceiveTarget& next : posted_) {
    auto& receive = static_cast<PostedReceive&>(next);
    if (receive.pattern.fits(source, tag)) return &receive;
    if (++scanned < longest_scan) continue;
    index_receives();
    return oldest_indexed_receive(source, tag);
  }
  return nullptr;
}

PostedReceive* Matcher::oldest_indexed_receive(int source, int tag) {
  PostedReceive* oldest = nullptr;
  for (unsigned shape = 0; shape < shape_count; ++shape) {
    if (tables_->receives_of_shape[shape] == 0) continue;
    ListHook* hook = tables_->receives.oldest(key_of(shape, source, tag));
    if (hook == nullptr) continue;
    PostedReceive* receive = receive_of(hook);
    if (oldest == nullptr || receive->index_order < oldest->index_order) oldest = receive;
  }
  return oldest;
}

void Matcher::index_receives() {
  Tables& index = tables();
  while (!posted_.empty()) {
    auto& receive = static_cast<PostedReceive&>(posted_.front());
    posted_.pop_front();
    const auto [source, tag] = receive.pattern;
    index.receives.append(key_of(0, source, tag), receive.hook);
    receive.index_order = ++index.receives_ever_indexed;
    ++index.receives_of_shape[shape_of(source, tag)];
    ++indexed_receives_;
  }
}

UnexpectedMessage* Matcher::search_messages(Pattern pattern) {
  int scanned = 0;
  for (UnexpectedMessage& message : unexpected_) {
    if (pattern.fits(message.source, message.tag)) return &message;
    if (++scanned == longest_scan) break;
  }
  if (scanned < longest_scan) return nullptr;

  // Several senders' messages are mostly received in each one's order. That needs only a key for
  // each sender, where a key for each tag would fill the table.
  const unsigned shape = shape_of(pattern.source, pattern.tag);
  if (shape == 0) {
    UnexpectedMessage* first = oldest_indexed_message(wild_tag, pattern);
    if (first == nullptr || first->tag == pattern.tag) return first;
  }
  return oldest_indexed_message(shape, pattern);
}

Matcher::Messages::iterator Matcher::first_unindexed(std::uint8_t bit) {
  auto next = unexpected_.end();
  while (next != unexpected_.begin() && (std::prev(next)->indexed_under_ & bit) == 0) --next;
  return next;
}

UnexpectedMessage* Matcher::oldest_indexed_message(unsigned shape, Pattern pattern) {
  KeyedQueues& index = tables().messages;
  const auto bit = static_cast<std::uint8_t>(1U << shape);
  for (auto next = first_unindexed(bit); next != unexpected_.end(); ++next) {
    index.append(key_of(shape, next->source, next->tag), next->key_hooks_[shape]);
    next->indexed_under_ |= bit;
  }
  ListHook* hook = index.oldest(key_of(shape, pattern.source, pattern.tag));
  if (hook == nullptr) return nullptr;
  auto* hooks = reinterpret_cast<decltype(UnexpectedMessage::key_hooks_)*>(hook - shape);
  return boost::intrusive::get_parent_from_member(hooks, &UnexpectedMessage::key_hooks_);
}

UnexpectedMessage* Matcher::find_numbered(PeerId sender, Index number) {
  auto& index = tables().numbered;
  for (auto next = first_unindexed(indexed_by_number); next != unexpected_.end(); ++next) {
    if (next->sender_waits) index[key_of(next->sender, next->number)] = &*next;
    next->indexed_under_ |= indexed_by_number;
  }
  const auto found = index.find(key_of(sender, number));
  return found != index.end() && found->second->sender_waits ? found->second : nullptr;
}

void Matcher::unindex(UnexpectedMessage& message) {
  for (unsigned shape = 0; shape < message.key_hooks_.size(); ++shape) {
    if ((message.indexed_under_ >> shape & 1) == 0) continue;
    tables_->messages.remove(key_of(shape, message.source, message.tag), message.key_hooks_[shape]);
  }
  if ((message.indexed_under_ & indexed_by_number) != 0) {
    auto& index = tables_->numbered;
    const auto place = index.find(key_of(message.sender, message.number));
    if (place != index.end() && place->second == &message) index.erase(place);
  }
  message.indexed_under_ = 0;
}

void Matcher::drop_messages() {
  while (UnexpectedMessage* message = find_message({})) {
    remove(*message);
    message->refused = refuses_;
    message->drop();
  }
}

void Matcher::name_senders(const PeerList& partners) {
  for (UnexpectedMessage& message : unexpected_) {
    if (message.source == undefined) message.source = partners.rank_of(message.sender);
  }
}

std::vector<Status> Matcher::unexpected(std::size_t most) const {
  std::vector<Status> envelopes;
  for (const UnexpectedMessage& message : unexpected_) {
    if (envelopes.size() == most) break;
    envelopes.push_back(message.status());
  }
  return envelopes;
}

}  // namespace weft
