#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/p2p/progress/progress_loop.hpp"
#include "core/transport/failure_detector.hpp"

namespace weft {

// Joins a FailureDetector to an engine, so that each hears of the losses that the other finds.
class FailureMonitor final : public Pollable, public LossListener, private Task {
 public:
  // A rank often dies just after a collective that others are still finishing. They get this long,
  // unless they turn out to need it. Then the collectives of its communicators are closed.
  static constexpr std::chrono::milliseconds time_to_finish_collectives{25};

  FailureMonitor(Engine& engine, ProgressLoop& loop, std::unique_ptr<FailureDetector> detector)
      : Task(engine), loop_(loop), detector_(std::move(detector)) {}

  FailureDetector& detector() const { return *detector_; }
  // Whether the peer is about to be lost.
  bool has_heard_of(PeerId peer) const;

  std::string_view name() const override { return "detector"; }
  bool poll(PollDepth depth) override;
  bool drained() override { return true; }
  int begin_sleep() override { return closure_due_ ? -1 : detector_->descriptor(); }
  void end_sleep() override {}
  void before_exit() override { detector_->announce_exit(); }

  void note_loss(PeerId peer, const Loss& loss) override;

 private:
  void run() override;
  bool is_closure_due() const { return closure_due_ && loop_.config.now() >= *closure_due_; }

  ProgressLoop& loop_;
  std::unique_ptr<FailureDetector> detector_;
  std::vector<FailureDetector::Departure> departures_;
  std::optional<Clock::time_point> closure_due_;
};

}  // namespace weft
