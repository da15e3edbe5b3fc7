#pragma once

#include <unordered_map>

#include "core/check/agreements.hpp"
#include "core/check/buffers.hpp"
#include "core/check/messages.hpp"
#include "core/check/window_target.hpp"
#include "core/watch/stall_observer.hpp"

namespace weft::check {

// Both sides of one window.
struct CheckedWindow {
  CheckedWindow(Mailbox& mailbox, const Members& given)
      : members(given), origin(mailbox, given.id, given.peers) {}

  Members members;
  WindowOrigin origin;
  std::optional<WindowTarget> target;
  // The checker's count of communications, had there been none but this window's accesses since
  // its last fence or MPI_Win_wait.
  std::uint64_t quiet_count = 0;
};

// One process's part of `weftrun --check`. Every rank of the job has one, and the engine lock
// guards it.
class Checker final : public StallObserver {
 public:
  Checker(Process& own, Reporter::Abort abort);

  Place place_of(const CallSite& site) { return {mailbox.self(), sites.intern(site)}; }

  // Joins a collective. Null, and no need to wait, if its site is not held.
  std::unique_ptr<Agreements::Meeting> meet(Members& members, Place place, CollectiveCall call);
  // Members of their own for the window or file that the latest call of `parent` has made.
  static Members offspring(const Members& parent);

  void add_window(const Win& win, const Members& members, Place place);
  void remove_window(const Win& win);
  // Null for one that has members in other jobs.
  CheckedWindow* window(const Win& win);
  // The first time that a site ends passive accesses, it keeps them open for a moment. Accesses
  // that nothing orders then overlap, where chance would often keep them apart.
  void linger(Place place);

  // Messages on the spared context may still be received.
  void report_unreceived(std::optional<ContextId> spared);
  // Collective over the job, after all have finished: waits until no note is on its way, and
  // reports the messages and collectives that were never matched.
  void close_accounts(Collectives& job);

  void inspect(const Stall& stall, std::vector<PeerId> awaited) override;
  bool try_to_end_deadlock() override { return holds.try_to_end_deadlock(); }

  Process& process;
  Sites sites;
  Mailbox mailbox;
  Reporter reporter;
  TypeSignatures signatures;
  Buffers buffers;
  Holds holds;
  Messages messages;
  Agreements agreements;

  // Counts the calls that could order this process with another.
  std::uint64_t communications = 0;
  // Gives the call that the calling thread is in.
  Place (*current_place)() = nullptr;
  // Lets this process answer others while the program computes.
  Ref<Counted> progress_thread;

 private:
  CheckedWindow* window(std::uint64_t id);
  void await_silence(Collectives& job);

  Doubts doubts_;
  std::map<std::uint64_t, CheckedWindow> windows_;
  std::unordered_map<const Win*, std::uint64_t> window_ids_;
  std::set<WindowTarget*> accessed_;  // includes those with open accesses
  Ref<Counted> window_server_;
  std::set<SiteId> lingered_;
};

}  // namespace weft::check
