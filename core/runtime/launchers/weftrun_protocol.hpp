#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/local_socket.hpp"
#include "core/runtime/secret.hpp"

// What weftrun and its ranks say to each other, over a local socket that each rank opens at Init.
namespace weft::weftrun {

inline constexpr const char* ticket_variable = "WEFTRUN_TICKET";

// Lets a process join as one rank. Being text in the environment, it passes through any wrapper.
struct Ticket {
  LocalAddress address = 0;
  Secret secret;
  std::int64_t rank = 0;

  std::string encode() const;
  // Throws if it is malformed or comes from a weftrun that speaks another version.
  static Ticket decode(std::string_view encoded);
};

enum class Kind : std::uint8_t {
  // From a rank.
  hello,     // its Ticket; answered by `welcome` or `taken`
  record,    // the next piece of its record, or of a hang report
  exchange,  // the record is complete; answered by `records` once every rank's is
  active,
  inactive,
  tolerant,     // the job has started, and outlives its ranks
  abort,        // one byte of exit status, then the reason
  outlast,      // carries a pipe that a spawned job holds open
  wait_report,  // its own hang report is complete
  deadlock,     // the job's is
  usage,
  profile_bell,  // carries an eventfd, which is answered by `profile`
  profile,       // a size; carries memory with its RankProfile
  frame,         // the next StackFrame of its backtrace
  // From weftrun.
  welcome,  // a Placement
  taken,
  records,         // carries a sealed memfd with a RecordTable
  report_request,  // answered by `wait_report` once the rank has been blocked for a moment
  // From either.
  signal,  // the words of a FlatLeaf or the FlatRoot
};

inline constexpr std::size_t max_payload = LocalSocket::max_message - sizeof(Kind);

struct Message {
  Kind kind{};
  std::vector<std::byte> payload;
  Descriptor attached;

  // Empty unless the payload has T's size.
  template <class T>
  std::optional<T> as() const {
    if (payload.size() != sizeof(T)) return std::nullopt;
    T value;
    std::memcpy(&value, payload.data(), sizeof value);
    return value;
  }
};

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// False if the peer has closed. A payload is cut to `max_payload`.
bool send(const LocalSocket& socket, Kind kind, std::span<const std::byte> payload = {},
          int attached = -1);
// Empty if the peer has closed, or if nothing has come and `wait` is no.
std::optional<Message> receive(const LocalSocket& socket,
                               LocalSocket::Wait wait = LocalSocket::Wait::yes);

}  // namespace weft::weftrun
