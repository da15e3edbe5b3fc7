#include "core/runtime/launchers/weftrun_protocol.hpp"

#include <algorithm>
#include <memory>

#include "core/base/error.hpp"
#include "core/base/words.hpp"

namespace weft::weftrun {
namespace {

// Raise it with any change to the messages or to Placement.
constexpr std::string_view version = "6";

}  // namespace

std::string Ticket::encode() const {
  const auto field = [](std::uint64_t word) { return static_cast<std::int64_t>(word); };
  return text("{}:{}:{}:{}:{}", version, field(address), field(secret.words[0]),
              field(secret.words[1]), rank);
}

Ticket Ticket::decode(std::string_view encoded) {
  const auto fields = split(encoded, ':');
  if (fields.size() != 5 || fields[0] != version ||
      !std::all_of(fields.begin(), fields.end(),
                   [](auto field) { return parse_integer(field).has_value(); })) {
    fail(ErrorClass::other, "{} was not set by the weftrun that belongs to this library (Weft {})",
         ticket_variable, WEFT_VERSION);
  }
  const auto field = [&](int index) {
    return static_cast<std::uint64_t>(parse_integer(fields[index]).value_or(0));
  };
  return {field(1), Secret{{field(2), field(3)}}, static_cast<std::int64_t>(field(4))};
}

bool send(const LocalSocket& socket, Kind kind, std::span<const std::byte> payload, int attached) {
  std::vector<std::byte> message(sizeof kind + std::min(payload.size(), max_payload));
  message[0] = static_cast<std::byte>(kind);
  std::copy_n(payload.begin(), message.size() - sizeof kind, message.begin() + sizeof kind);
  return socket.send(message, attached);
}

std::optional<Message> receive(const LocalSocket& socket, LocalSocket::Wait wait) {
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(LocalSocket::max_message);
  auto received = socket.receive({buffer.get(), LocalSocket::max_message}, wait);
  if (!received || received->size == 0) return std::nullopt;
  return Message{static_cast<Kind>(buffer[0]),
                 {buffer.get() + sizeof(Kind), buffer.get() + received->size},
                 std::move(received->attached)};
}

}  // namespace weft::weftrun
