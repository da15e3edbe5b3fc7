#include "core/check/checker.hpp"

#include "core/rma/background.hpp"

namespace weft::check {

Checker::Checker(Process& own, Reporter::Abort abort)
    : process(own),
      mailbox(own, sites),
      reporter(mailbox, sites, abort),
      buffers(reporter, own.job_team.blocks()),
      holds(mailbox, reporter),
      messages(mailbox, reporter, signatures),
      agreements(mailbox, reporter),
      doubts_(mailbox, reporter) {
  sites.intern({"MPI", ""});
  buffers.on_use = [this](Buffer& buffer) {
    std::erase_if(accessed_, [](const WindowTarget* each) { return !each->has_open_accesses(); });
    for (WindowTarget* each : accessed_) each->meet(buffer);
  };
  mailbox.on<AccessNote>([this](PeerId, const AccessNote& note, Mailbox::Tail tail) {
    CheckedWindow* found = window(note.window);
    if (found == nullptr) return;
    found->target->hear(note, items_in<Interval>(tail));
    accessed_.insert(&*found->target);
  });
  mailbox.on<CompletionNote>([this](PeerId from, const CompletionNote& note, Mailbox::Tail) {
    if (CheckedWindow* found = window(note.window)) found->target->hear(from, note);
  });
  mailbox.on<StartNote>([this](PeerId, const StartNote& note, Mailbox::Tail) {
    if (CheckedWindow* found = window(note.window)) found->target->hear(note);
  });
  mailbox.on<QuestionNote>([this](PeerId from, const QuestionNote& note, Mailbox::Tail) {
    const CheckedWindow* found = window(note.window);
    mailbox.send(from,
                 AnswerNote{note.token, found != nullptr && found->origin.is_open(from, note)});
  });
}

std::unique_ptr<Agreements::Meeting> Checker::meet(Members& members, Place place,
                                                   CollectiveCall call) {
  auto meeting = agreements.join(members, place, std::move(call));
  if (meeting->done() || !holds.applies_to(Mistake::synchronization, place.site)) return nullptr;
  holds.enlist(*meeting);
  return meeting;
}

Members Checker::offspring(const Members& parent) {
  return {mix(parent.id, parent.calls), parent.peers, parent.rank};
}

void Checker::add_window(const Win& win, const Members& members, Place place) {
  CheckedWindow& added = windows_.try_emplace(members.id, mailbox, members).first->second;
  added.target.emplace(reporter, buffers, doubts_, added.origin, win, place);
  window_ids_[&win] = members.id;
  if (!window_server_ && win.size() > 1) window_server_ = rma::serve_in_background(process.engine);
}

void Checker::remove_window(const Win& win) {
  accessed_.erase(&*window(win)->target);
  windows_.erase(window_ids_.extract(&win).mapped());
  if (windows_.empty()) window_server_.reset();
}

CheckedWindow* Checker::window(const Win& win) {
  const auto id = window_ids_.find(&win);
  return id != window_ids_.end() ? window(id->second) : nullptr;
}

CheckedWindow* Checker::window(std::uint64_t id) {
  const auto found = windows_.find(id);
  return found != windows_.end() ? &found->second : nullptr;
}

void Checker::linger(Place place) {
  constexpr std::chrono::milliseconds moment{100};
  if (!lingered_.insert(place.site).second) return;
  const Clock::time_point end = Clock::now() + moment;
  wait_until(
      process.engine, [&] { return Clock::now() > end; }, may_end_unaided);
}

void Checker::await_silence(Collectives& job) {
  for (std::int64_t all = -1, before = 0; all != before;) {
    const std::int64_t own = mailbox.sent();
    mailbox.flush();
    before = all;
    job.allreduce(&own, &all, 1, Basic::int64_t, Builtin::sum);
  }
}

void Checker::report_unreceived(std::optional<ContextId> spared) {
  if (!agreements.has_revocations()) messages.report_unreceived(spared);
}

void Checker::close_accounts(Collectives& job) {
  await_silence(job);
  report_unreceived(std::nullopt);
  agreements.give_up();
  job.barrier();
  agreements.announce_waiting();
  await_silence(job);
  if (!agreements.has_revocations()) agreements.report_unmatched();
  reporter.settle(true);
  job.barrier();
}

void Checker::inspect(const Stall& stall, std::vector<PeerId> awaited) {
  holds.inspect(stall, current_place(), std::move(awaited));
}

}  // namespace weft::check
