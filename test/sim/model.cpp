#include "test/sim/model.hpp"

#include <algorithm>
#include <map>

namespace weft::sim {
namespace {

// The unreceived messages to one rank, in the order sent.
using Queue = std::vector<const SendRecord*>;

bool is_message_of(const ReceiveRecord& receive, const SendRecord& send) {
  const Ending& ending = receive.ending;
  if (receive.only_looks)
    return ending.status.tag == send.tag && ending.status.bytes == send.length;
  std::vector<std::byte> expected = content_of(send.number, std::min(send.length, receive.room));
  expected.resize(receive.room, untouched);
  return ending.status.tag == send.tag &&
         ending.status.bytes == std::min(send.length, receive.room) &&
         (ending.error == ErrorClass::truncate) == (send.length > receive.room) &&
         receive.bytes == expected;
}

void check_match(const World& world, const ReceiveRecord& receive, Queue& queue) {
  const int source = receive.ending.status.source;
  // A receive that failed may have taken a message of the victim's with it. A probe may have seen
  // a message that was cancelled afterwards.
  const bool cut = world.is_cut(source, receive.rank);
  const auto found = std::ranges::find_if(queue, [&](const SendRecord* send) {
    if (send->from != source || !receive.pattern.fits(source, send->tag)) return false;
    if (send->ending.status.cancelled) return receive.only_looks && is_message_of(receive, *send);
    return !cut || is_message_of(receive, *send);
  });
  expect(found != queue.end(), "rank {} got a message from {} with tag {} that was not sent",
         receive.rank, source, receive.ending.status.tag);
  const SendRecord& send = **found;
  expect(is_message_of(receive, send), "rank {} did not get message {} of {} bytes from rank {}",
         receive.rank, send.number, send.length, source);
  if (receive.only_looks) return;
  expect(cut || send.ending.time > 0, "message {} was received, but its send goes on", send.number);
  expect(cut || !send.synchronous || send.ending.time >= receive.start,
         "the synchronous send of message {} ended before its receive began", send.number);
  queue.erase(found);
}

}  // namespace

std::vector<std::byte> content_of(int number, Count length) {
  std::vector<std::byte> bytes(length);
  auto state = static_cast<std::uint32_t>(number + 1) * 2654435761U;
  for (std::byte& byte : bytes) {
    state = state * 1664525U + 1013904223U;
    byte = static_cast<std::byte>(state >> 25);
  }
  return bytes;
}

int History::check(const World& world) const {
  std::map<int, Queue> queues;
  for (const SendRecord& send : sends) {
    const bool cut = world.is_cut(send.from, send.to);
    expect(!send.ending.error || (cut && send.ending.error == ErrorClass::proc_aborted),
           "the send of message {} failed", send.number);
    expect(!cut || send.ending.time > 0, "message {} waits for a dead rank", send.number);
    queues[send.to].push_back(&send);
  }

  // An older receive has first choice, so the order of posting decides.
  for (const ReceiveRecord& receive : receives) {
    const Ending& ending = receive.ending;
    const int source = receive.pattern.source;
    const bool may_fail =
        source == any_source ? world.victim >= 0 : world.is_cut(source, receive.rank);
    if (ending.time == 0) {
      expect(!may_fail, "a receive of rank {} waits for a dead rank", receive.rank);
    } else if (ending.error && ending.error != ErrorClass::truncate) {
      expect(may_fail && ending.error == ErrorClass::proc_aborted, "a receive of rank {} failed",
             receive.rank);
    } else if (ending.status.cancelled) {
      expect(std::ranges::count(receive.bytes, untouched) == receive.room,
             "a cancelled receive of rank {} has written its buffer", receive.rank);
    } else {
      check_match(world, receive, queues[receive.rank]);
    }
  }

  int unreceived = 0;
  for (const auto& [rank, queue] : queues) {
    for (const SendRecord* send : queue) {
      if (send->ending.status.cancelled || world.is_cut(send->from, rank)) continue;
      ++unreceived;
      expect(!send->synchronous || send->ending.time == 0,
             "the synchronous send of message {} ended with no receive", send->number);
      for (const ReceiveRecord& receive : receives) {
        expect(receive.rank != rank || receive.ending.time > 0 ||
                   !receive.pattern.fits(send->from, send->tag),
               "a receive of rank {} waits, though message {} fits it", rank, send->number);
      }
    }
  }
  return unreceived;
}

}  // namespace weft::sim
