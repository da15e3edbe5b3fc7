#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/runtime/peer.hpp"

namespace weft {

// Keeps the keys of transports and the runtime apart from the program's.
enum class Space : std::uint8_t { runtime, user };

// The values that this process publishes, and those that it has been given by its peers. It does
// not communicate: whoever runs an exchange carries each process's `snapshot` to the others.
class Modex {
 public:
  using Bytes = std::span<const std::byte>;
  using Source = std::function<Bytes(PeerId)>;

  static constexpr std::size_t max_value_size = std::size_t{256} << 20;

  // Copies both. No process, not even this one, can `get` the value before an exchange.
  void put(Space space, std::string_view key, Bytes value);

  // The latest value of every key that was put, as one DSS record.
  std::vector<std::byte> snapshot() const;
  std::vector<std::byte> snapshot(Space space) const;

  // Where the records of the first exchange are, for good. It gives no bytes for a peer that took
  // no part.
  void set_source(Source source) { source_ = std::move(source); }
  // Takes in a peer's record. Records may come in any order: the value that was put last wins.
  void merge(PeerId peer, Bytes record);
  // Drops what is known of a peer whose number may be given to another process.
  void forget(PeerId peer);

  // The bytes are valid until the next `merge` or `forget` of that peer.
  std::optional<Bytes> get(PeerId peer, Space space, std::string_view key);

 private:
  struct Entry {
    std::uint64_t serial = 0;  // counts its publisher's puts
    std::vector<std::byte> value;
  };
  using Entries = std::map<std::pair<Space, std::string>, Entry>;

  std::vector<std::byte> record(std::optional<Space> only) const;
  static Entries parse(PeerId peer, Bytes record);
  Entries& entries_of(PeerId peer);

  Entries own_;
  std::uint64_t puts_ = 0;
  // The failure detector's thread looks up addresses without the engine lock.
  std::mutex peers_mutex_;
  std::map<PeerId, Entries> peers_;
  Source source_;
};

}  // namespace weft
