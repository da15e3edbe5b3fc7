// How shared memory chooses to copy long messages.

#include <catch2/catch.hpp>

#include "transports/shm/long_copies.hpp"

namespace weft::shm {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a direct copy that is far slower than a stream is seldom tried", "[copies]") {
  constexpr Count bytes = 1 << 20;
  const bool oversubscribed = GENERATE(false, true);
  const auto for_each_byte = GENERATE(1e-6F * 1ns, 1e6F * 1ns);
  std::vector<std::byte> from(32768);
  std::vector<std::byte> to(from.size());
  Copier copier(false);
  for (int piece = 0; piece < 16; ++piece)
    copier.copy(to.data(), raw_bytes(from.data(), std::ssize(from)), 0, std::ssize(from));
  REQUIRE(copier.cost() > 0);

  SingleCopyChoice choice({.oversubscribed = oversubscribed});
  choice.note_read(bytes, for_each_byte);
  int direct = 0;
  for (int message = 0; message < 1000; ++message)
    direct += choice.prefers_direct(bytes, copier, &copier) ? 1 : 0;
  CHECK((for_each_byte < 1ns ? direct > 900 : direct > 0 && direct < 10));

  choice.note_failure(bytes);
  direct = 0;
  for (int message = 0; message < 1000; ++message)
    direct += choice.prefers_direct(bytes, copier, &copier) ? 1 : 0;
  CHECK(direct < 10);
}

TEST_CASE("ranks that exchange bear slower direct copies, so as to choose alike", "[copies]") {
  constexpr Count bytes = 1 << 20;
  const auto [slowdown, exchange, direct_of_20] = GENERATE(table<float, bool, int>({
      {5, false, 1},
      {5, true, 5},
      {2.5F, true, 5},
  }));
  std::vector<std::byte> from(32768);
  std::vector<std::byte> to(from.size());
  Copier copier(false);
  copier.copy(to.data(), raw_bytes(from.data(), std::ssize(from)), 0, std::ssize(from));

  SingleCopyChoice choice({});
  CHECK_FALSE(choice.prefers_direct(4 * bytes, copier, nullptr));  // warms the pool
  choice.note_read(bytes, slowdown * 2 * copier.cost() * 1ns);
  int direct = 0;
  for (int message = 0; message < 20; ++message)
    direct += choice.prefers_direct(bytes, copier, exchange ? &copier : nullptr) ? 1 : 0;
  CHECK(direct == direct_of_20);
}

TEST_CASE("a processor with a weak string move starts with vector stores", "[copies]") {
  const bool weak = GENERATE(false, true);
  CHECK(Copier(weak).chosen() == (weak ? Stores::vector : Stores::library));
  CHECK(Copier::past_caches(weak).chosen() == Copier(weak).chosen());
}

TEST_CASE("such a processor keeps slower direct copies where ranks share cores", "[copies]") {
  constexpr Count bytes = 1 << 20;
  const bool weak = GENERATE(false, true);
  std::vector<std::byte> from(32768);
  std::vector<std::byte> to(from.size());
  Copier copier(weak);
  copier.copy(to.data(), raw_bytes(from.data(), std::ssize(from)), 0, std::ssize(from));

  SingleCopyChoice choice({.oversubscribed = true, .weak_string_move = weak});
  choice.note_read(bytes, 3 * 2 * copier.cost() * 1ns);
  int direct = 0;
  for (int message = 0; message < 100; ++message)
    direct += choice.prefers_direct(bytes, copier, nullptr) ? 1 : 0;
  CHECK((weak ? direct > 90 : direct < 10));
}

TEST_CASE("such a processor streams what would trap the kernel's string move", "[copies]") {
  constexpr Count bytes = 8 << 20;
  const bool weak = GENERATE(false, true);
  const PeerAddress lead = GENERATE(0, 16, 64);
  const ProcessCard own = ProcessCard::of_this_process();
  Presence sender{};
  LongCopies copies({.weak_string_move = weak}, sender);
  copies.allow_single_copies(std::make_unique<ProcessMemory>(own, own, 0));
  const std::byte to{};
  copies.receivers_share(&to, address_for_peer(&to), bytes, Busy::no);  // warms the pool
  const auto share = copies.receivers_share(&to, address_for_peer(&to) - lead, bytes, Busy::no);
  CHECK(share == (weak && lead == 16 ? std::nullopt : std::optional(bytes / 2)));
}

TEST_CASE("the side that is inside MPI copies all of a long message", "[copies]") {
  constexpr Count bytes = 1 << 20;
  const ProcessCard own = ProcessCard::of_this_process();
  Presence sender{};
  LongCopies copies({}, sender);
  copies.allow_single_copies(std::make_unique<ProcessMemory>(own, own, 0));
  CHECK(copies.receivers_share(nullptr, 0, bytes, Busy::computing) == 0);
  sender.away = true;
  CHECK(copies.receivers_share(nullptr, 0, bytes, Busy::no) == bytes);
  copies.summon();
  CHECK((sender.summoned && !sender.is_away()));
}

}  // namespace
}  // namespace weft::shm
