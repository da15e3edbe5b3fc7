#pragma once

#include <cfenv>
#include <optional>
#include <thread>

#include "core/base/engine_lock.hpp"
#include "core/p2p/protocol/packet/packet_protocol.hpp"
#include "core/transport/tagged_transport.hpp"

namespace weft {

// A stretch of time in which callers have been blocked and nothing has moved.
struct Stall {
  std::vector<Needs> waits;  // the calling thread's comes first
};

// Looks into long waits.
class Monitor {
 public:
  // Called about ten times a second during a stall, by the thread that polls, just after a thorough
  // poll. It may end some of the waits.
  virtual void inspect(const Stall& stall) = 0;
  // Called inside transports.
  virtual void hear(PeerId from, Signal signal) = 0;

  // Has `inspect` called before the next sleep, however short the stall.
  bool has_news = false;

 protected:
  ~Monitor() = default;
};

// Takes the signals that are for recovery from failures, inside transports.
class RecoveryListener : public LossListener {
 public:
  virtual void hear(PeerId from, Signal signal) = 0;

 protected:
  ~RecoveryListener() = default;
};

// Makes progress when the program does not.
class Background {
 public:
  // There is work for it from now on. It is called with the lock held.
  virtual void attend() = 0;

 protected:
  ~Background() = default;
};

// An engine's transports, protocols and tasks, and the turn that moves them all. It never waits.
class ProgressLoop final : ProtocolHost {
 public:
  ProgressLoop(const EngineConfig& given, EngineLock& guard);
  ~ProgressLoop();
  ProgressLoop(const ProgressLoop&) = delete;
  ProgressLoop& operator=(const ProgressLoop&) = delete;

  void add(std::unique_ptr<Transport> transport);
  void add(std::unique_ptr<TaggedTransport> transport);

  void schedule(Task& task) {
    if (!task.ready_hook.is_linked()) ready_.push_back(task);
  }

  // One turn of everything: arrivals, backlogs and tasks. Returns whether anything moved.
  bool progress(PollDepth depth) {
    bool moved = poll_transports(depth);
    if (has_work()) [[unlikely]]
      moved |= work();
    return moved;
  }
  bool poll_transports(PollDepth depth) {
    bool moved = false;
    packets.sender.forget_burst();
    try {
      for (const auto& source : sources) moved |= source->poll(depth);
    } catch (...) {
      give_up();
    }
    return moved;
  }
  // A quick turn that leaves the short unexpected messages of a lane in their rings for a while.
  // Once one is out, the lane's receives need requests, and a busy lane never catches up.
  void progress_around(const Matcher* lane);
  // Delivers all that has reached this process, whatever a caller waits for. It runs no task.
  void take_arrivals();
  // For a peer that is known to be gone, whose last messages may not have been looked at.
  void lose_after_arrivals(PeerId peer, std::string_view cause, bool orderly);
  void relieve_starving_senders(Clock::time_point blocked_since) {
    if (endpoints.has_starving_senders()) [[unlikely]]
      relieve(blocked_since);
  }

  bool has_tasks() const { return !ready_.empty(); }
  // Whether `progress` has something to do that no arrival will announce.
  bool has_work() const { return packets.sender.has_work() || has_tasks(); }
  // Whether everything sent would still arrive if the process exited now.
  bool drained() const;

  // Has the progress thread go on after the present call, for as long as deliveries are owed.
  void request_progress() override;
  // The program returns from a call with an operation pending.
  void leave_pending(Overlap overlap);
  // A caller starts to wait or poll; and has done so.
  void arrive() const {
    if (overlap_ != Overlap::eventually) [[unlikely]]
      presence->away.store(false, std::memory_order_relaxed);
  }
  void depart() {
    if (overlap_ != Overlap::eventually) [[unlikely]]
      note_absence();
  }
  // Whether a peer still needs something for which the program will make no further call.
  bool owes_deliveries() const;
  // Between these two, the calling thread is Weft's own.
  void enter_background() { background_thread_ = std::this_thread::get_id(); }
  void leave_background();
  bool in_background() const override { return background_thread_ == std::this_thread::get_id(); }
  bool has_background() const { return background_thread_ != std::thread::id(); }

  // For a handler of exceptions that must not unwind.
  [[noreturn]] void give_up() const;

  const EngineConfig config;
  EngineLock& lock;
  BlockAllocator blocks;
  std::vector<std::unique_ptr<Pollable>> sources;
  ContextTable contexts;
  EndpointTable endpoints{config, blocks, contexts, *this};
  packet::PacketProtocol packets{endpoints};
  Monitor* monitor = nullptr;
  RecoveryListener* recovery = nullptr;
  Transport* host_transport = nullptr;  // one that shares memory
  FabricMemory* fabric_memory = nullptr;
  Background* background = nullptr;
  Request::Table* requests = nullptr;  // the program's
  Presence* presence = &own_presence_;
  // These three are for the progress thread, which reads them with no lock.
  std::atomic<bool> may_owe = false;
  std::atomic<bool> is_urgent = false;   // what is pending gains from being moved soon
  std::atomic<bool> wants_bell = false;  // when such work is next left pending
  // The program's rounding, so that a reduction has the same bits on either thread.
  std::optional<femode_t> float_mode;
  int detached_sends = 0;     // are under way, and nobody will wait for them
  bool has_new_work = false;  // that a thread which sleeps has not seen

 private:
  void hear(PeerId from, Signal signal) override;
  void note_absence();
  bool work();
  void relieve(Clock::time_point blocked_since);

  using Tasks = List<Task, SelfUnlinkingHook, &Task::ready_hook>;
  Tasks ready_;
  Tasks left_to_program_;
  std::thread::id background_thread_;
  Presence own_presence_{};
  Overlap overlap_ = Overlap::eventually;  // the most that a pending operation has asked for
  bool has_network_ = false;
};

}  // namespace weft
