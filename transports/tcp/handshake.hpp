#pragma once

#include <cstdint>

#include "core/runtime/job.hpp"
#include "transports/net/mac.hpp"
#include "transports/net/socket.hpp"

namespace weft::tcp {

// The first bytes from the end that connects; its packets follow at once. The MAC is keyed with the
// listener's secret and covers both endpoints, so it is worthless on another connection, and a
// listener takes one hello from each process, so it is worthless a second time.
struct Hello {
  std::uint64_t job = 0;
  std::int32_t rank = 0;
  std::uint32_t version = 0;
  net::Mac mac{};

  static Hello make(ProcessName caller, ProcessName listener, const Secret& key,
                    const net::Socket& outgoing);
  bool is_proved(ProcessName listener, const Secret& key, const net::Socket& incoming) const;
  ProcessName caller() const { return {job, rank}; }
};

// The first bytes from the end that listens: it is the process that the hello was meant for.
struct Welcome {
  // Nonzero if its earlier packets are on a connection that it made itself.
  std::uint64_t continues = 0;
  net::Mac mac{};

  static Welcome make(const Hello& hello, bool continues, const Secret& key);
  bool answers(const Hello& hello, const Secret& key) const;
};

}  // namespace weft::tcp
