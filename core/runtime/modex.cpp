#include "core/runtime/modex.hpp"

#include "core/base/error.hpp"
#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

// Calls `visit` with the space, key, serial number and value of each entry. The value is in
// `record`.
template <class Visit>
void for_each_entry(PeerId peer, Modex::Bytes record, const Visit& visit) try {
  for (dss::Buffer buffer(record); buffer.unread() > 0;) {
    const auto space = static_cast<Space>(buffer.unpack<std::uint8_t>());
    const auto key = buffer.unpack<std::string>();
    const auto serial = buffer.unpack<std::uint64_t>();
    const std::size_t size = buffer.unpack_vector<std::byte>().size();
    visit(space, key, serial, record.first(record.size() - buffer.unread()).last(size));
  }
} catch (const dss::Error& error) {
  fail(ErrorClass::intern, "the modex record of peer {} is damaged: {}", peer, error.what());
}

}  // namespace

void Modex::put(Space space, std::string_view key, Bytes value) {
  if (value.size() > max_value_size)
    fail(ErrorClass::arg, "the modex value of key \"{}\" has {} bytes, and the limit is {}", key,
         value.size(), max_value_size);
  own_.insert_or_assign({space, std::string(key)}, Entry{++puts_, {value.begin(), value.end()}});
}

std::vector<std::byte> Modex::snapshot() const { return record(std::nullopt); }
std::vector<std::byte> Modex::snapshot(Space space) const { return record(space); }

std::vector<std::byte> Modex::record(std::optional<Space> only) const {
  dss::Buffer buffer;
  for (const auto& [name, entry] : own_) {
    const auto& [space, key] = name;
    if (only && space != *only) continue;
    buffer.pack(static_cast<std::uint8_t>(space)).pack(key).pack(entry.serial).pack(entry.value);
  }
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

Modex::Entries Modex::parse(PeerId peer, Bytes record) {
  Entries entries;
  for_each_entry(peer, record, [&](Space space, const std::string& key, auto serial, Bytes value) {
    entries[{space, key}] = {serial, {value.begin(), value.end()}};
  });
  return entries;
}

Modex::Entries& Modex::entries_of(PeerId peer) {
  if (const auto known = peers_.find(peer); known != peers_.end()) return known->second;
  return peers_.emplace(peer, source_ ? parse(peer, source_(peer)) : Entries{}).first->second;
}

void Modex::merge(PeerId peer, Bytes record) {
  if (record.empty()) return;
  const std::lock_guard lock(peers_mutex_);
  Entries& entries = entries_of(peer);
  for (auto& [name, entry] : parse(peer, record)) {
    Entry& held = entries[name];
    if (entry.serial > held.serial) held = std::move(entry);
  }
}

void Modex::forget(PeerId peer) {
  const std::lock_guard lock(peers_mutex_);
  peers_.erase(peer);
}

std::optional<Modex::Bytes> Modex::get(PeerId peer, Space space, std::string_view key) {
  const std::lock_guard lock(peers_mutex_);
  const bool is_kept = peers_.contains(peer);
  // Without this, a look before the first exchange would be remembered as the peer's record.
  if (!source_ && !is_kept) return std::nullopt;
  // A transport may ask for the address of every rank, so such a look keeps nothing.
  if (space == Space::runtime && !is_kept) {
    std::optional<Bytes> found;
    for_each_entry(peer, source_(peer), [&](Space in, std::string_view name, auto, Bytes value) {
      if (in == space && name == key) found = value;
    });
    return found;
  }
  const Entries& entries = entries_of(peer);
  const auto found = entries.find({space, std::string(key)});
  if (found == entries.end()) return std::nullopt;
  return found->second.value;
}

}  // namespace weft
