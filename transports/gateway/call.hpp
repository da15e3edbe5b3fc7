#pragma once

#include <optional>
#include <string>

#include "transports/gateway/formats.hpp"
#include "transports/gateway/hub.hpp"
#include "transports/tcp/dial.hpp"
#include "transports/tcp/handshake.hpp"

namespace weft::gateway {

// Connects to a listener and proves a secret. It goes on by itself, as the gateway is polled, until
// it has been welcomed or has failed.
class Call final : public Watcher {
 public:
  // With no purpose there is no handshake, as XMPI has none.
  Call(Hub& hub, Destination destination, std::optional<Purpose> purpose, Clock::duration delay);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { std::erase(hub_.calls, this); }

  // Does what no socket will announce.
  bool advance(std::chrono::milliseconds patience = {});
  bool serve(int descriptor) override;

  bool has_proved() const { return stage_ == Stage::proved || welcomed(); }
  bool welcomed() const { return stage_ == Stage::welcomed; }
  bool failed() const { return stage_ == Stage::failed; }
  const std::string& failure() const { return failure_; }

  // Once it has been welcomed. An external peer's local wire comes with shared memory.
  Wire take_wire() { return std::move(wire_); }
  Descriptor take_memory() { return std::move(memory_); }

 private:
  enum class Stage : std::uint8_t { dialling, connected, proved, welcomed, failed };

  void call_locally();
  void begin_handshake(Wire wire);
  void hear_challenge();
  void hear_verdict();
  void hang_up();
  void try_later();
  void try_elsewhere(std::string complaint);
  void end(Stage outcome);

  Hub& hub_;
  Destination destination_;
  bool same_host_;
  std::optional<Purpose> purpose_;
  Stage stage_ = Stage::dialling;
  Clock::time_point start_at_;
  std::chrono::milliseconds pause_{1};
  std::optional<tcp::Dial> dial_;
  Wire wire_;
  tcp::Arriving<Challenge> challenge_;
  Proof proof_;
  tcp::Arriving<Verdict> verdict_;
  Descriptor memory_;
  std::string failure_;
};

}  // namespace weft::gateway
