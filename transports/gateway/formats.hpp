#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/runtime/job.hpp"
#include "core/runtime/local_socket.hpp"
#include "transports/net/address.hpp"
#include "transports/net/mac.hpp"

// Everything that the gateway reads from a user or an unproved connection.
namespace weft::gateway {

// Changes whenever anything that two connected jobs exchange does, shared memory included.
inline constexpr std::uint32_t wire_version = 2;

// How to reach a listener, and what to prove to it.
struct Destination {
  HostId host = 0;
  LocalAddress local = 0;  // 0 if there is no local socket to use
  Secret secret;
  std::vector<net::SocketAddress> endpoints;
};

// MPICH's limit, which is the lowest, without the null.
inline constexpr std::size_t max_port_name = 255;

// weft2:HOST:LOCAL:SECRET,ADDRESS:PORT,... with as many of the endpoints as fit.
std::string write_port_name(const Destination& port);
// Throws ErrorClass::port. Blanks around the name are ignored.
Destination read_port_name(std::string_view name);

// Starts whatever each end sends first. Its layout is the same in every version.
struct Banner {
  std::array<char, 4> magic{'W', 'E', 'F', 'T'};
  std::uint32_t version = wire_version;

  // Empty for this version's banner.
  std::string objection() const;
};

// The listener speaks first. Its nonce makes a recorded proof worthless.
struct Challenge {
  Banner banner;
  Secret nonce;
};

enum class Purpose : std::uint32_t { port, external_peer };

// Shows that the caller has the secret of the port or of the process.
struct Proof {
  Banner banner;
  std::uint64_t job = 0;
  std::int32_t rank = 0;
  Purpose purpose = Purpose::port;
  Secret nonce;
  net::Mac mac{};

  static Proof make(const Challenge& challenge, ProcessName caller, Purpose purpose,
                    const Secret& key);
  bool meets(const Challenge& challenge, const Secret& key) const;
  ProcessName caller() const { return {job, rank}; }
};

// Shows that the listener has the secret too. A refusal is not signed.
struct Reply {
  enum class Answer : std::uint64_t { refused, later, welcome };

  Answer answer = Answer::refused;
  net::Mac mac{};

  static Reply make(Answer answer, const Proof& proof, const Secret& key);
  bool answers(const Proof& proof, const Secret& key) const;
};

// Goes before each message on a line.
struct LineHeader {
  static constexpr std::uint64_t max_size = 256 << 20;

  Banner banner;
  std::uint64_t size = 0;

  // Empty if it is valid.
  std::string objection() const;
};

// Goes before each XMPI payload.
struct XmpiHeader {
  std::array<char, 4> signature{'M', 'A', 'R', 'K'};
  std::int32_t length = 0;

  // Empty if it is valid.
  std::string objection() const;
};

// An XMPI port name, HOST:PORT.
struct XmpiName {
  std::string host;
  std::uint16_t port = 0;

  // Throws ErrorClass::port.
  static XmpiName read(std::string_view name);
};

}  // namespace weft::gateway
