#include "core/coll/recovery/agreement.hpp"

#include <algorithm>
#include <utility>

namespace weft::recovery {

void Agreement::Round::clear() {
  sum.reset();
  for (std::vector<int>* members : {&voters, &listeners, &queried}) members->clear();
}

void Agreement::begin(const Vote& own, bool queries) {
  present_.add(own);
  begun_ = true;
  queries_ = queries;
}

void Agreement::hear(int from, const Message& message) {
  if (roster_.is_gone(from)) return;
  const std::uint32_t lead = message.round - number_;
  if (message.kind == Message::Kind::decision) {
    if (lead == 0) decision_ = message.vote;
  } else if (message.round + 1 == number_) {
    post_(from, last_);
  } else if (lead <= 1) {
    Round& round = lead == 0 ? present_ : next_;
    insert_sorted(round.listeners, from);
    if (message.kind == Message::Kind::query) return;
    insert_sorted(round.voters, from);
    round.add(message.vote);
  }
}

const Vote* Agreement::advance() {
  if (!begun_) return nullptr;
  if (decision_) return &finish();
  if (departures_ != roster_.departures()) find_place();
  if (!have_children_voted() || (parent_ != nobody && parent_ == voted_to_)) return nullptr;

  // Whoever has been passed over must be named.
  Vote& sum = present_.sum.value();
  for (const int member : roster_.dead()) insert_sorted(sum.failed, member);
  if (parent_ == nobody) {
    decision_ = std::move(sum);
    return &finish();
  }
  voted_to_ = parent_;
  post_(parent_, {Message::Kind::vote, number_, sum});
  return nullptr;
}

bool Agreement::have_children_voted() {
  const bool is_new_root = parent_ == nobody && roster_.self != 0;
  bool all = true;
  for (const int child : children_) {
    if (std::ranges::binary_search(present_.voters, child)) continue;
    if (!queries_ && !is_new_root) return false;
    all = false;
    if (insert_sorted(present_.queried, child)) post_(child, {Message::Kind::query, number_});
  }
  return all;
}

const Vote& Agreement::finish() {
  last_.round = number_++;
  last_.vote = std::exchange(decision_, std::nullopt).value();
  // The largest subtrees come last.
  for (auto to = present_.listeners.rbegin(); to != present_.listeners.rend(); ++to) {
    if (!roster_.is_gone(*to)) post_(*to, last_);
  }
  present_.clear();
  std::swap(present_, next_);
  begun_ = false;
  voted_to_ = nobody;
  return last_.vote;
}

void Agreement::find_place() {
  departures_ = roster_.departures();
  children_.clear();
  adopt_children_of(roster_.self);

  parent_ = ancestor_of(roster_.self);
  while (parent_ != nobody && roster_.is_gone(parent_)) parent_ = ancestor_of(parent_);
  if (parent_ != nobody) return;
  int root = 0;
  while (roster_.is_gone(root)) ++root;
  if (root != roster_.self) {
    parent_ = root;
  } else if (root != 0) {
    adopt_children_of(0);
  }
}

// Clears the lowest digit that is not 0.
int Agreement::ancestor_of(int member) const {
  if (member == 0) return nobody;
  std::int64_t span = radix_;
  while (member % span == 0) span *= radix_;
  return static_cast<int>(member - (member % span));
}

void Agreement::adopt_children_of(int member) {
  for (std::int64_t unit = 1; unit < roster_.size && member % (unit * radix_) == 0;
       unit *= radix_) {
    const std::int64_t end = std::min<std::int64_t>(roster_.size, member + (unit * radix_));
    for (std::int64_t place = member + unit; place < end; place += unit) {
      const auto child = static_cast<int>(place);
      if (roster_.is_gone(child)) {
        adopt_children_of(child);
      } else if (child != roster_.self) {
        children_.push_back(child);
      }
    }
  }
}

}  // namespace weft::recovery
