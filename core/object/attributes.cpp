#include "core/object/attributes.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace weft {

Keyval::Keyval(Table& table, Target target, Copy on_copy, Delete on_delete)
    : table_(table),
      index_(table.add(this)),
      target_(target),
      on_copy_(on_copy),
      on_delete_(on_delete) {
  intrusive_ptr_add_ref(this);
}

Keyval::~Keyval() { table_.remove(index_); }

void Keyval::free() {
  if (!std::exchange(freed_, true)) intrusive_ptr_release(this);
}

void Keyval::check_target(Target target) const {
  if (target == target_) return;
  static constexpr std::array names{"communicator", "datatype", "window"};
  fail(ErrorClass::keyval, "an attribute key made for a {} was used on a {}",
       names.at(static_cast<std::size_t>(target_)), names.at(static_cast<std::size_t>(target)));
}

const AttributeValue* Attributes::find(const Keyval& key) const {
  const auto [oldest, end] = by_key_.equal_range(&key);
  return oldest == end ? nullptr : &std::prev(end)->second->value;
}

void Attributes::set(Counted& owner, Keyval& key, AttributeValue value) {
  Entry entry{&key, value};  // Holds the key, which the delete callback may free.
  erase(owner, key);
  // The callback may have set the key again.
  for (auto other = settled(key); other != entries_.end(); other = settled(key)) forget(other);
  append(std::move(entry));
}

void Attributes::erase(Counted& owner, const Keyval& key) {
  if (const auto position = settled(key); position != entries_.end()) remove(owner, position);
}

void Attributes::clear(Counted& owner) {
  while (true) {
    const auto newest = std::find_if(entries_.rbegin(), entries_.rend(),
                                     [](const Entry& entry) { return !entry.deleting; });
    if (newest == entries_.rend()) return;
    remove(owner, std::prev(newest.base()));
  }
}

void Attributes::copy_from(Counted& owner, Counted& original, const Attributes& source) {
  std::vector<Ref<Keyval>> keys;
  for (const Entry& entry : source.entries_) {
    if (entry.key->on_copy() && !entry.deleting) keys.push_back(entry.key);
  }
  try {
    for (const Ref<Keyval>& key : keys) {
      const AttributeValue* value = source.find(*key);
      if (value == nullptr) continue;  // An earlier callback deleted it.
      if (const auto copy = key->on_copy()(original, *key, *value)) append({key, *copy});
    }
  } catch (...) {
    discard(owner);
    throw;
  }
}

Attributes::Position Attributes::settled(const Keyval& key) {
  for (auto [each, end] = by_key_.equal_range(&key); each != end; ++each) {
    if (!each->second->deleting) return each->second;
  }
  return entries_.end();
}

void Attributes::append(Entry entry) {
  // Both allocations come before the list changes.
  std::list<Entry> single{std::move(entry)};
  by_key_.emplace(single.front().key.get(), single.begin());
  entries_.splice(entries_.end(), single);
}

void Attributes::forget(Position position) {
  auto indexed = by_key_.lower_bound(position->key.get());
  while (indexed->second != position) ++indexed;
  by_key_.erase(indexed);
  entries_.erase(position);
}

void Attributes::remove(Counted& owner, Position position) {
  const Ref<Counted> keep(&owner);  // The callback may free the object that holds this list.
  if (const Keyval::Delete& on_delete = position->key->on_delete()) {
    position->deleting = true;
    try {
      on_delete(owner, *position->key, position->value);
    } catch (...) {
      position->deleting = false;
      throw;
    }
  }
  forget(position);
}

// Like `clear`, but goes on past failures: the caller has an earlier error to report.
void Attributes::discard(Counted& owner) {
  while (!entries_.empty()) {
    const auto newest = std::prev(entries_.end());
    try {
      remove(owner, newest);
    } catch (const Error&) {
      forget(newest);
    }
  }
}

}  // namespace weft
